"""Tests for the table of platforms, and for telling a binary's platform from its header."""

import struct

import pytest

from manycell.artifacts.headers import is_binary_for, read_object_arch
from manycell.platforms.platform import PLATFORMS

MACHINE_OFFSET = 18
HEADER_SIZE = 64


def make_elf_header(bits, byte_order, machine):
    """Return the header of an ELF file. `byte_order` is `<` or `>`, as for `struct`."""
    elf_class = 1 if bits == 32 else 2
    data_encoding = 1 if byte_order == "<" else 2
    identification = b"\x7fELF" + bytes([elf_class, data_encoding])
    header = identification.ljust(MACHINE_OFFSET, b"\0") + struct.pack(f"{byte_order}H", machine)
    return header.ljust(HEADER_SIZE, b"\0")


def test_names_that_locks_and_mirrors_depend_on():
    arm = PLATFORMS["linux", "arm", 32]
    assert str(arm) == "linux-armv7l"
    assert arm.triple == "arm-linux-gnueabihf"
    assert arm.debian == "armhf"
    assert PLATFORMS["linux", "x86", 32].multiarch == "i386-linux-gnu"
    assert PLATFORMS["macos", "arm", 64].conda == "osx-arm64"
    assert PLATFORMS["windows", "x86", 64].debian == ""


@pytest.mark.parametrize(
    ("data", "arch"),
    [
        (make_elf_header(64, "<", 62), "x86"),
        (make_elf_header(64, ">", 22), "s390x"),
        (make_elf_header(32, "<", 40), "arm"),
        (make_elf_header(32, ">", 2), None),
        (b"\x64\x86\x05\0", "x86"),
        (b"\xcf\xfa\xed\xfe\x0c\0\0\x01", "arm"),
    ],
)
def test_an_object_file_names_its_processor(data, arch):
    assert read_object_arch(data) == arch


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (make_elf_header(64, "<", 183), ["linux-aarch64"]),
        (make_elf_header(32, "<", 3), ["linux-i686"]),
        (make_elf_header(64, ">", 22), ["linux-s390x"]),
        (b"\x7fELF\x02", []),
        (b"#!/bin/sh\n", []),
    ],
)
def test_a_program_is_for_one_platform(tmp_path, data, expected):
    program = tmp_path / "program"
    program.write_bytes(data)
    platforms = [platform for platform in PLATFORMS.values() if is_binary_for(program, platform)]
    assert [str(platform) for platform in platforms] == expected
