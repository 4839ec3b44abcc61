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
# DWARF's DW_LNE_set_address, with an address of 64 or 32 bits.
_SET_ADDRESS_TO_ZERO = re.compile(rb"\x00\x09\x02\x00{8}|\x00\x05\x02\x00{4}")
_OPCODE_BYTES = 3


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
        content = _rewrite_for_addr2line(binary)
        if content:
            readable = Path(folder, binary.name)
            readable.write_bytes(content)
        return query_program([program, "-f", "-i", "-C", "-e", readable, address]) or ""


def _rewrite_for_addr2line(binary: Path) -> bytes | None:
    """Return the content that addr2line must get in the place of a binary, if that will not do.

    With --gc-sections, GNU ld leaves the lines of each discarded function at address 0. They
    overlap position-independent code there, so they are moved out of the way.
    """
    launched = magic.read_launched_program(binary)
    place = binaries.find_line_table(binary)
    if not place:
        return launched
    content = launched or binary.read_bytes()
    table = content[place.start : place.stop]
    mended_table = _SET_ADDRESS_TO_ZERO.sub(_move_far_away, table)
    if mended_table == table:
        return launched
    return content[: place.start] + mended_table + content[place.stop :]


def _move_far_away(instruction: re.Match[bytes]) -> bytes:
    opcode = instruction[0][:_OPCODE_BYTES]
    return opcode.ljust(len(instruction[0]), b"\x7f")
