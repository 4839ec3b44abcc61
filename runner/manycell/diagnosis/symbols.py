"""The function, the file and the line of an address."""

import re
from pathlib import Path
from typing import NamedTuple

from manycell.artifacts import binaries, magic
from manycell.host import machine
from manycell.system.process import probe


class Call(NamedTuple):
    function: str
    file: str = ""
    line: int = 0


def calls_at(file: Path, offset: int, addr2line: Path | None) -> list[Call]:
    """Innermost first: inlining puts several at one address. `offset` is from the file's start."""
    import tempfile

    tool = addr2line or machine.program("llvm-addr2line", "addr2line")
    with tempfile.TemporaryDirectory() as folder:
        readable = file
        if program := magic.read_launched_program(str(file)):
            (readable := Path(folder, file.name)).write_bytes(program)
        address = hex(binaries.image_base(file) + offset)
        answer = tool and probe([tool, "-f", "-i", "-C", "-e", readable, address])
    calls = [
        Call(binaries.CLONE.sub("", function), name, int(line))
        for function, name, line in re.findall(r"(?m)^(.+)\n(.+):([1-9]\d*)\b.*$", answer or "")
    ]
    # Without lines, addr2line takes the nearest symbol before the address, however far that is.
    return calls or [Call(binaries.function_at(file, offset) or "")]
