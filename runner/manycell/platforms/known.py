"""What usual cells are known to measure. It only suggests cells: results never copy from it."""

from collections.abc import Mapping

USUAL_CELLS: list[dict[str, str]] = [
    {"os": "linux", "bits": "64", "compiler": "gcc"},
    {"os": "linux", "bits": "32", "compiler": "gcc"},
    {"os": "windows", "bits": "64", "compiler": "mingw"},
    {"os": "linux", "bits": "64", "compiler": "clang"},
    {"os": "linux", "bits": "32", "compiler": "clang"},
    {"os": "windows", "bits": "64", "compiler": "clang"},
    {"os": "linux", "bits": "64", "compiler": "gcc", "arch": "aarch64"},
    {"os": "linux", "bits": "64", "compiler": "gcc", "arch": "s390x"},
    {"os": "linux", "bits": "32", "compiler": "gcc", "arch": "arm"},
    {"os": "windows", "bits": "32", "compiler": "mingw"},
]


def expected_facts(axes: Mapping[str, str]) -> dict[str, str | int | bool]:
    windows, x86, bits = axes["os"] == "windows", axes["arch"] == "x86", int(axes["bits"])
    return {
        "pointer_bits": bits,
        "long_bits": 32 if windows else bits,
        "wchar_bits": 16 if windows else 32,
        "long_double_bits": 128 if bits == 64 else 96 if x86 else 64,
        "char_signed": x86,
        "byte_order": "big" if axes["arch"] == "s390x" else "little",
        "compiler": axes["compiler"].replace("mingw", "gcc"),
    }
