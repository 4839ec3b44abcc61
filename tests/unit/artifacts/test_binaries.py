"""Files that the host's compiler really makes. The other formats are read in tests/e2e."""

import struct
import subprocess

import lief
import pytest

from manycell.artifacts import binaries
from manycell.artifacts.code_hash import code_hash
from manycell.host import machine

SOURCE = """
#include <math.h>
__attribute__((noinline)) static double inner(double x) { return cos(x); }
__attribute__((visibility("hidden"))) int hidden(void) { return 1; }
double outer(double x) { return inner(x) + 1; }
int main(void) { return 0; }
"""


@pytest.fixture
def compiled(tmp_path):
    def compile(name, *options, source=SOURCE):
        command = ["cc", "-xc", "-", "-o", tmp_path / name, *options, "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        return tmp_path / name

    return compile


def test_a_library(compiled):
    options = "-shared", "-fPIC", "-Wl,-soname,liba.so.1", "-Wl,-rpath,$ORIGIN/more"
    found = binaries.read(compiled("liba.so.1.2.3", *options))
    host = machine.host()
    assert (found.kind, found.format, found.arch, found.bits) == (
        "library",
        "ELF",
        host.arch,
        host.bits,
    )
    assert (found.soname, found.version, found.exports) == ("liba.so.1", "1.2.3", ["main", "outer"])
    assert ("libm.so.6" in found.dependencies, found.search_paths) == (True, ["$ORIGIN/more"])
    assert found.minimum_os.startswith("glibc 2.")


@pytest.mark.parametrize("options", [["-pie", "-fPIE"], ["-no-pie"]])
def test_a_program_is_no_library_even_if_position_independent(compiled, options):
    assert binaries.read(compiled("a", *options)).kind == "executable"


def test_what_is_not_linked_is_no_binary(compiled, tmp_path):
    (tmp_path / "text").write_text("#!/bin/sh\n")
    (tmp_path / "cut").write_bytes(b"\x7fELF")
    files = compiled("a.o", "-c"), tmp_path / "text", tmp_path / "cut"
    assert list(map(binaries.read, files)) == [None] * 3


@pytest.mark.parametrize(("number", "arch"), [(183, "arm"), (8, "mips")])
def test_the_processor_comes_from_the_header(compiled, number, arch):
    data = (file := compiled("a.so", "-shared", "-fPIC")).read_bytes()
    file.write_bytes(data[:18] + struct.pack("<H", number) + data[20:])
    assert binaries.read(file).arch == arch


def test_an_address_is_named_by_its_function_even_a_static_one(compiled):
    file = compiled("a.so", "-shared", "-fPIC")
    parsed = lief.parse(file)
    start = parsed.get_symbol("inner").value
    assert [binaries.function_at(file, at) for at in (start, start + 4, 1)] == [
        "inner",
        "inner",
        None,
    ]


def test_sm_targets_come_from_the_fat_binary(compiled):
    entries = b"".join(
        struct.pack("<H2xIQ12xI", kind, 32, 8, number) + bytes(8)
        for kind, number in ((2, 90), (1, 75), (2, 75))
    )
    fat = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    source = (
        f'__attribute__((section(".nv_fatbin"))) unsigned char fat[] = {{{str(list(fat))[1:-1]}}};'
    )
    found = binaries.read(compiled("k.so", "-shared", source=source))
    assert found.sm_targets == ["compute_75", "sm_75", "sm_90"]


def test_a_file_without_sections_is_hashed_whole(compiled, tmp_path):
    data = bytearray(compiled("a.so", "-shared", "-fPIC").read_bytes())
    data[40:48] = bytes(8)
    data[60:64] = bytes(4)
    (tmp_path / "first").write_bytes(data)
    data[lief.parse(tmp_path / "a.so").get_symbol("inner").value] ^= 1
    (tmp_path / "second").write_bytes(data)
    assert code_hash(tmp_path / "first") != code_hash(tmp_path / "second")
