"""Files that the host's compiler really makes. The other formats are read in tests/e2e."""

import struct
import subprocess

import lief
import pytest

from manycell.artifacts import binaries, elf, marks
from manycell.artifacts.code_hash import hash_code
from manycell.host import machine

SOURCE = """
#include <math.h>
__attribute__((noinline)) static double inner(double x) { return cos(x); }
__attribute__((visibility("hidden"))) int hidden(void) { return 1; }
double outer(double x) { return inner(x) + 1; }
int main(void) { return 0; }
"""
AS_LIBRARY = ("-shared", "-fPIC")

# These are fields in the header of a 64-bit ELF file.
MACHINE = slice(18, 20)
SECTION_TABLE_OFFSET = slice(40, 48)
SECTION_COUNT_AND_NAMES_INDEX = slice(60, 64)

PTX = 1
MACHINE_CODE = 2


@pytest.fixture
def compile_c(tmp_path):
    def compile_c(name, *options, source=SOURCE):
        command = ["cc", "-xc", "-", "-o", tmp_path / name, *options, "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        return tmp_path / name

    return compile_c


def test_a_library_is_described(compile_c):
    file = compile_c(
        "liba.so.1.2.3", *AS_LIBRARY, "-Wl,-soname,liba.so.1", "-Wl,-rpath,$ORIGIN/more"
    )
    binary = binaries.describe_binary(file)
    assert binary.kind == "library"
    assert binary.format == "ELF"
    assert binary.arch == machine.detect_host().arch
    assert binary.bits == machine.detect_host().bits
    assert binary.soname == "liba.so.1"
    assert binary.version == "1.2.3"
    assert binary.exports == ["main", "outer"]
    assert "libm.so.6" in binary.dependencies
    assert binary.search_paths == ["$ORIGIN/more"]
    assert binary.minimum_os.startswith("glibc 2.")


@pytest.mark.parametrize("options", [["-pie", "-fPIE"], ["-no-pie"]])
def test_a_program_is_no_library_even_if_position_independent(compile_c, options):
    assert binaries.describe_binary(compile_c("a", *options)).kind == "executable"


def test_what_is_not_linked_is_no_binary(compile_c, tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "truncated").write_bytes(b"\x7fELF")
    assert binaries.describe_binary(compile_c("a.o", "-c")) is None
    assert binaries.describe_binary(tmp_path / "script") is None
    assert binaries.describe_binary(tmp_path / "truncated") is None


@pytest.mark.parametrize(("number", "arch"), [(183, "arm"), (8, "mips")])
def test_the_processor_comes_from_the_header(compile_c, number, arch):
    file = compile_c("a.so", *AS_LIBRARY)
    data = bytearray(file.read_bytes())
    data[MACHINE] = struct.pack("<H", number)
    file.write_bytes(data)
    assert binaries.describe_binary(file).arch == arch


def test_an_address_is_named_by_its_function_even_a_static_one(compile_c):
    file = compile_c("a.so", *AS_LIBRARY)
    parsed = lief.parse(file)
    start = parsed.get_symbol("inner").value
    assert binaries.find_function_at(file, start) == "inner"
    assert binaries.find_function_at(file, start + 4) == "inner"
    assert binaries.find_function_at(file, 1) is None


def make_fatbin_entry(kind, architecture):
    code = bytes(8)
    return struct.pack("<H2xIQ12xI", kind, 32, len(code), architecture) + code


def test_sm_targets_come_from_the_fat_binary(compile_c):
    entries = (
        make_fatbin_entry(MACHINE_CODE, 90)
        + make_fatbin_entry(PTX, 75)
        + make_fatbin_entry(MACHINE_CODE, 75)
    )
    fat_binary = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    numbers = ", ".join(str(byte) for byte in fat_binary)
    source = '__attribute__((section(".nv_fatbin"))) unsigned char fat[] = {' + numbers + "};"
    binary = binaries.describe_binary(compile_c("k.so", "-shared", source=source))
    assert binary.sm_targets == ["compute_75", "sm_75", "sm_90"]


def test_a_binary_names_its_sources_and_the_compiler_that_made_them(compile_c):
    source = '__asm__(".ident \\"Debian clang version 99.1.7 (3)\\"");'
    content = compile_c("a.so", *AS_LIBRARY, source=source).read_bytes()
    comment = elf.read_section(content, b".comment").decode()
    assert "GCC" in comment and marks.find_compiler_marks(comment) == [("clang", "99.1.7")]
    assert "crtstuff.c" in elf.list_source_names(content)


@pytest.mark.parametrize("options", [AS_LIBRARY, ["-c"]])
def test_the_code_hash_changes_with_the_code_and_not_with_its_lines(compile_c, options):
    original = compile_c("original", "-g", *options)
    moved = compile_c("moved", "-g", *options, source="\n" * 300 + SOURCE)
    changed = compile_c("changed", "-g", *options, source=SOURCE.replace("+ 1", "+ 2"))
    assert moved.read_bytes() != original.read_bytes()
    assert hash_code(moved) == hash_code(original)
    assert hash_code(changed) != hash_code(original)


def test_a_file_without_sections_is_hashed_whole(compile_c, tmp_path):
    file = compile_c("a.so", *AS_LIBRARY)
    parsed = lief.parse(file)
    data = bytearray(file.read_bytes())
    data[SECTION_TABLE_OFFSET] = bytes(8)
    data[SECTION_COUNT_AND_NAMES_INDEX] = bytes(4)
    (tmp_path / "original").write_bytes(data)
    data[parsed.get_symbol("inner").value] ^= 1
    (tmp_path / "changed").write_bytes(data)
    assert hash_code(tmp_path / "original") != hash_code(tmp_path / "changed")
