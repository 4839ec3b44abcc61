"""What a cell's compiler really produces, measured without running anything."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from manycell.artifacts.headers import read_object_arch
from manycell.axes import COMPILER, LIBC, Cell
from manycell.model.results import Fact
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.keys import compute_sha256
from manycell.system.process import Argv
from manycell.toolchains.base import Compilers

PROBE = Path(__file__).with_name("probe.c")
OBJECT = "probe.o"
_SIZES = ("pointer_bits", "long_bits", "wchar_bits", "long_double_bits")
# Flags that can change a fact. With -flto the object file would hold no data.
_RELEVANT = re.compile(r"-m.*|-f(?!lto|plugin|profile).*|-Ofast|[-/](arch:.*|fp:.*|J)")


def measure(
    compilers: Compilers,
    cflags: Iterable[str],
    provisioner: Provisioner,
    compile_in: Callable[[Argv, Path], object],
) -> dict[str, Fact]:
    """`compile_in` runs a command, to which it adds that the output is OBJECT, in a folder."""
    flags = [flag for flag in cflags if _RELEVANT.fullmatch(flag) and flag != "-mllvm"]
    make = partial(compile_in, [compilers.c, *flags, "-c", PROBE])
    inputs = compilers.key, *flags, compute_sha256(PROBE)

    def look(_: Provisioner) -> dict[str, Fact]:
        return read(
            (provisioner.derive_folder("facts", inputs, make, version=1) / OBJECT).read_bytes()
        )

    return dict(provisioner.compute_once(inputs, look))


def read(data: bytes) -> dict[str, Fact]:
    numbers = re.search(rb"MCNUM\[([\d ]+)\]", data)
    words = re.search(rb"MCTXT\[(.*?)\]", data)
    if not (numbers and words):
        raise StageError("the compiler's object files cannot be read. Check the `cflags`")
    *sizes, signed = map(int, numbers[1].split())
    texts = dict(entry.split("=") for entry in words[1].decode().split(";"))
    return {
        **dict(zip(_SIZES, sizes, strict=True)),
        "char_signed": bool(signed),
        "byte_order": "big" if b"MCBIGEND" in data else "little",
        **texts,
        "arch": read_object_arch(data) or "other",
        "fast_math": bool(texts["fast_math"]),
        "cpu_features": texts["cpu_features"].split(),
    }


def check(facts: Mapping[str, Fact], cell: Cell) -> None:
    """A cell must be what its id says."""
    platform = cell.platform
    compiler = cell[COMPILER]
    measured = str(facts["compiler"])
    found = f"{facts['pointer_bits']}-bit {facts['arch']} {facts['os']}"
    if found != (wanted := f"{platform.bits}-bit {platform.arch} {platform.os}"):
        raise StageError(
            f"the compiler builds for {found}, and the cell is {wanted}. Check `cflags` for -m32 "
            "or -m64, and `compilers:`"
        )
    if cell[LIBC] and facts["c_runtime"] != str(cell[LIBC]):
        raise StageError(
            f"the compiler builds for {facts['c_runtime']}, and the cell is {cell[LIBC]}. Check "
            "`cflags` for --sysroot"
        )
    if compiler.family != "msvc" and not compiler.accepts_version(measured.split()[1]):
        raise Unavailable(
            f"the nearest compiler to be had is {measured}; install {cell.get_text(COMPILER)}"
        )
