"""Finding the function, the file and the line of an address in a binary."""

import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from manycell.artifacts import binaries, magic
from manycell.host import machine
from manycell.system.process import query_program

# addr2line answers with two lines for each call: "main" and "/src/a.c:12 (discriminator 1)".
_CALL = re.compile(r"(?m)^(.+)\n(.+):([1-9]\d*)\b.*$")


class StackFrame(NamedTuple):
    """One call in a native stack. Whatever is not known is empty."""

    function: str
    file: str = ""
    line: int = 0
    module: str = ""
    """The path of the program or the library."""


def symbolize(binary: Path, offset: int, addr2line: Path | None) -> list[StackFrame]:
    """Return the calls at an offset from where a binary was loaded, innermost first.

    Inlining puts several at one address.
    """
    frames = []
    for function, file, line in _CALL.findall(_ask_addr2line(binary, offset, addr2line)):
        frames.append(
            StackFrame(binaries.CLONE_SUFFIX.sub("", function), file, int(line), str(binary))
        )
    if frames:
        return frames
    # Without lines, addr2line takes the nearest symbol before the address, however far that is.
    return [StackFrame(binaries.find_function_at(binary, offset) or "", module=str(binary))]


def _ask_addr2line(binary: Path, offset: int, addr2line: Path | None) -> str:
    program = addr2line or machine.find_host_program("llvm-addr2line", "addr2line")
    if not program:
        return ""
    address = hex(binaries.read_image_base(binary) + offset)
    with tempfile.TemporaryDirectory() as folder:
        readable = binary
        launched = magic.read_launched_program(binary)
        if launched:
            readable = Path(folder, binary.name)
            readable.write_bytes(launched)
        return query_program([program, "-f", "-i", "-C", "-e", readable, address]) or ""
