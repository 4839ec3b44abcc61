import pytest
from samples import LINUX

from manycell import axes
from manycell.axes import BITS, COMPILER, CPU, CUDA, OS, PYTHON


def cell(**given):
    return axes.resolve({name: axes.parse(name, given[name]) for name in given}, LINUX, {})


def test_values_have_types_and_what_is_unset_is_none():
    full = cell(os="Win", compiler="GCC 13", arch="i386", python="py3.12")
    assert (full.id, full.platform.triple) == (
        "windows-32-mingw-13-i386-py3.12",
        "i686-w64-mingw32",
    )
    assert (full[OS].exe_suffix, full[BITS], full[COMPILER]) == (".exe", 32, ("mingw", "13"))
    assert (full[PYTHON], full[CUDA], full[CPU]) == ("3.12", None, None)


def test_an_unset_axis_adds_nothing_to_a_cell_or_its_id():
    assert cell(python="default", cpu="host", cuda="off") == cell()


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"os": "macos", "compiler": "msvc", "bits": "32"}, "MSVC builds only for Windows"),
        ({"os": "macos", "bits": "32"}, "macOS runs no 32-bit programs"),
        ({"arch": "aarch64", "bits": "32"}, "aarch64 is a 64-bit processor"),
        ({"arch": "s390x", "bits": "32"}, "s390x is a 64-bit processor"),
        ({"arch": "s390x", "os": "windows"}, "s390x runs only Linux"),
        ({"arch": "arm", "cpu": "nehalem"}, "Nehalem is an x86 processor"),
        ({"arch": "s390x", "cuda": "12.9"}, "there is no CUDA for s390x"),
        ({"os": "windows", "cuda": "12.9"}, "CUDA on Windows needs MSVC"),
        ({"compiler": "gcc-14", "cuda": "12.5"}, "CUDA 12.5 accepts no gcc newer than 13"),
        ({"compiler": "gcc-14", "cuda": "12.7"}, None),
    ],
)
def test_what_cannot_exist(given, reason):
    assert cell(**given).pruned == reason


def test_axes_give_variables_and_cuda_pins_native_deps():
    given = axes.contribution(axes.resolve({"cuda": "12.9"}, LINUX, {"my-opt": "O2"}))
    assert (given.env["MANYCELL_AXIS_MY_OPT"], given.env["MANYCELL_AXIS_BITS"]) == ("O2", "64")
    assert given.constraints == ("cuda-version=12.9",)
