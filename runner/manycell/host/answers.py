"""What an installed program says of itself, kept until the program changes."""

import os
from contextlib import suppress
from pathlib import Path

from manycell.host import machine
from manycell.system import trees
from manycell.system.files import write_atomic
from manycell.system.keys import digest, stamp
from manycell.system.process import probe


def ask(program: Path, *words: str) -> str | None:
    """A script, or a link to a launcher such as ccache, may stand for another program each day."""
    note = None
    with suppress(OSError):
        real = program.resolve()
        if program.name in real.name and trees.is_compiled(real):
            note = machine.cache_folder() / "index/answers" / digest(program, stamp(real), words)
            return os.fsdecode(note.read_bytes())
    if (answer := probe([program, *words])) and note and note.parents[2].is_dir():
        with suppress(OSError):
            write_atomic(note, answer)
    return answer
