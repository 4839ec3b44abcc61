"""What an installed program says of itself, kept until the program changes."""

import os
from contextlib import suppress
from pathlib import Path

from manycell.artifacts import magic
from manycell.host import machine
from manycell.system.files import write_atomic
from manycell.system.keys import digest, stamp
from manycell.system.process import probe


def ask(program: Path, *words: str) -> str | None:
    note = None
    with suppress(OSError):
        real = program.resolve()
        if _is_itself(program.name, real):
            note = machine.cache_folder() / "index/answers" / digest(program, stamp(real), words)
            return os.fsdecode(note.read_bytes())
    if (answer := probe([program, *words])) and note and note.parents[2].is_dir():
        with suppress(OSError):
            write_atomic(note, answer)
    return answer


def _is_itself(name: str, real: Path) -> bool:
    """A script, a link to ccache or a shim of Xcode may stand for another program each day."""
    is_no_launcher = f"-{name}-" in f"-{real.name}-" and real.stat().st_nlink == 1
    return machine.host().os == "linux" and is_no_launcher and magic.is_compiled(real)
