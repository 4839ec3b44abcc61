"""Reading a compiler's facts out of the object file of probe.c, and checking them."""

import pytest
from samples import LINUX, matrix

from manycell.artifacts.headers import make_program_signature
from manycell.platforms.platform import PLATFORMS
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher
from manycell.toolchains import facts
from manycell.toolchains.base import Compilers

LINUX_OBJECT = (
    make_program_signature(LINUX)[0] + b"MCNUM[064 064 032 128 001 ]\0IBCMDNEG\0"
    b"MCTXT[compiler=gcc 12.2.0;os=linux;path_separator=/;c_runtime=glibc 2.36;fast_math=;"
    b"cpu_features=sse2 avx ]\0"
)
S390X_OBJECT = (
    make_program_signature(PLATFORMS["linux", "s390x", 64])[0]
    + b"MCNUM[064 064 032 128 000 ]\0MCBIGEND\0"
    b"MCTXT[compiler=clang 19.1.7;os=linux;path_separator=/;c_runtime=glibc 2.36;fast_math=1;"
    b"cpu_features=]\0"
)


def make_cell(axes):
    (cell,) = matrix(f"matrix: {{{axes}}}").cells
    return cell


def test_all_facts_are_read():
    assert facts.read_facts(LINUX_OBJECT) == {
        "pointer_bits": 64,
        "long_bits": 64,
        "wchar_bits": 32,
        "long_double_bits": 128,
        "char_signed": True,
        "byte_order": "little",
        "compiler": "gcc 12.2.0",
        "os": "linux",
        "path_separator": "/",
        "c_runtime": "glibc 2.36",
        "fast_math": False,
        "cpu_features": ["sse2", "avx"],
        "arch": "x86",
    }


def test_a_big_endian_target_with_unsigned_char_and_fast_math():
    measured = facts.read_facts(S390X_OBJECT)
    assert measured["arch"] == "s390x"
    assert measured["byte_order"] == "big"
    assert measured["char_signed"] is False
    assert measured["fast_math"] is True
    assert measured["cpu_features"] == []


def test_an_object_file_without_the_data_is_refused():
    with pytest.raises(StageError, match="object files cannot be read"):
        facts.read_facts(b"BC\xc0\xde")


def test_the_probe_is_compiled_once_with_only_the_flags_that_matter(tmp_path):
    (tmp_path / "cc").touch()
    compilers = Compilers({"c": tmp_path / "cc"}, "host")
    provisioner = Provisioner(Store(tmp_path / "cache"), Launcher())
    flags_of_calls = []

    def compile_in(command, folder):
        flags_of_calls.append(command[1:-2])
        (folder / facts.PROBE_OBJECT).write_bytes(LINUX_OBJECT)

    relevant = ["-mavx", "-funsigned-char", "-Ofast", "/arch:AVX2", "/J"]
    for others in (["-O2", "-flto=auto", "-mllvm"], ["-DA", "-fprofile-use", "-fplugin=a"]):
        measured = facts.measure_facts(compilers, others + relevant, provisioner, compile_in)
        assert measured["compiler"] == "gcc 12.2.0"
    assert flags_of_calls == [relevant]


@pytest.mark.parametrize("axes", ["compiler: gcc", "compiler: gcc-12", "compiler: gcc-12.2"])
def test_a_cell_that_is_what_its_id_says_passes(axes):
    facts.check_facts(facts.read_facts(LINUX_OBJECT), make_cell(axes))


@pytest.mark.parametrize(
    ("axes", "error", "message"),
    [
        ("bits: 32", StageError, "for 64-bit x86 linux, and the cell is 32-bit x86 linux"),
        ("libc: musl", StageError, "for glibc 2.36, and the cell is musl"),
        ("compiler: gcc-12.3", Unavailable, "to be had is gcc 12.2.0; install gcc-12.3"),
    ],
)
def test_any_other_cell_is_refused(axes, error, message):
    with pytest.raises(error, match=message):
        facts.check_facts(facts.read_facts(LINUX_OBJECT), make_cell(axes))
