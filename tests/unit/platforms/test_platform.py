import struct

import pytest

from manycell.artifacts.headers import is_binary_for, read_object_arch
from manycell.platforms.platform import PLATFORMS


def elf(bits, order, machine):
    start = b"\x7fELF" + bytes([bits // 32, 1 if order == "<" else 2])
    return start.ljust(18, b"\0") + struct.pack(f"{order}H", machine) + bytes(44)


def test_names_that_locks_and_mirrors_depend_on():
    arm = PLATFORMS["linux", "arm", 32]
    assert (str(arm), arm.triple, arm.debian) == ("linux-armv7l", "arm-linux-gnueabihf", "armhf")
    assert PLATFORMS["linux", "x86", 32].multiarch == "i386-linux-gnu"
    assert PLATFORMS["macos", "arm", 64].conda == "osx-arm64"
    assert PLATFORMS["windows", "x86", 64].debian == ""


@pytest.mark.parametrize(
    ("data", "arch"),
    [
        (elf(64, "<", 62), "x86"),
        (elf(64, ">", 22), "s390x"),
        (elf(32, "<", 40), "arm"),
        (elf(32, ">", 2), None),
        (b"\x64\x86\x05\0", "x86"),
        (b"\xcf\xfa\xed\xfe\x0c\0\0\x01", "arm"),
    ],
)
def test_an_object_file_names_its_processor(data, arch):
    assert read_object_arch(data) == arch


@pytest.mark.parametrize(
    ("data", "fitting"),
    [
        (elf(64, "<", 183), ["linux-aarch64"]),
        (elf(32, "<", 3), ["linux-i686"]),
        (elf(64, ">", 22), ["linux-s390x"]),
        (b"\x7fELF\x02", []),
        (b"#!/bin/sh\n", []),
    ],
)
def test_a_program_is_for_one_platform(tmp_path, data, fitting):
    (file := tmp_path / "program").write_bytes(data)
    assert [str(row) for row in PLATFORMS.values() if is_binary_for(file, row)] == fitting
