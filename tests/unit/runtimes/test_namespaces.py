"""The lines that register a cell's programs with binfmt_misc."""

from pathlib import Path

from manycell.platforms.platform import PLATFORMS
from manycell.runtimes import namespaces


def read_fields(line):
    """Return the fields of a line, whose first byte is the separator, as the kernel splits them."""
    separator = line[:1]
    return line[1:].split(separator)


def unescape(field):
    return bytes.fromhex(field.decode().replace("\\x", ""))


def test_windows_programs_are_known_by_mz_and_the_script_may_have_a_colon():
    line = namespaces.make_binfmt_rule(PLATFORMS["windows", "x86", 64], Path("/a:b/handler"))
    assert read_fields(line) == [b"manycell", b"M", b"", b"\\x4d\\x5a", b"", b"/a:b/handler", b"P"]


def test_elf_programs_are_known_by_width_byte_order_and_machine():
    line = namespaces.make_binfmt_rule(PLATFORMS["linux", "s390x", 64], Path("/handler"))
    signature, mask = read_fields(line)[3:5]
    assert unescape(signature) == b"\x7fELF\x02\x02" + bytes(10) + b"\x00\x02\x00\x16"
    assert unescape(mask) == b"\xff" * 6 + bytes(10) + b"\xff\xfe\xff\xff"
