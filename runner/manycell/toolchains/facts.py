"""Measuring what a cell's compiler really produces, such as the width of a pointer.

probe.c is compiled and the facts are read out of the object file, so nothing has to be run.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from manycell.artifacts.headers import read_object_arch
from manycell.axes import COMPILER, LIBC, Cell
from manycell.model.results import Fact
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.keys import compute_sha256
from manycell.system.process import Argv
from manycell.toolchains.base import Compilers

PROBE_OBJECT = "probe.o"
"""The name of the object file that probe.c is compiled to."""
_PROBE_SOURCE = Path(__file__).with_name("probe.c")
_SIZE_FACTS = ("pointer_bits", "long_bits", "wchar_bits", "long_double_bits")
# Matches the flags that can change a fact. With -flto the object file would hold no data.
_RELEVANT_FLAG = re.compile(r"-m.*|-f(?!lto|plugin|profile).*|-Ofast|[-/](arch:.*|fp:.*|J)")


def measure_facts(
    compilers: Compilers,
    cflags: Iterable[str],
    provisioner: Provisioner,
    compile_in: Callable[[Argv, Path], object],
) -> dict[str, Fact]:
    """Return the facts of a compiler with these flags. The cache keeps the object file.

    `compile_in` runs a command in a folder, and adds the flags that name the output file.
    """
    flags = [flag for flag in cflags if _can_change_facts(flag)]
    inputs = (compilers.key, *flags, compute_sha256(_PROBE_SOURCE))

    def compile_probe(folder: Path) -> None:
        compile_in([compilers.c, *flags, "-c", _PROBE_SOURCE], folder)

    def compile_and_read(provisioner: Provisioner) -> dict[str, Fact]:
        folder = provisioner.derive_folder("facts", inputs, compile_probe, version=1)
        return read_facts((folder / PROBE_OBJECT).read_bytes())

    return dict(provisioner.compute_once(inputs, compile_and_read))


def _can_change_facts(flag: str) -> bool:
    # -mllvm takes the next word as its value, and that word would be left out.
    return flag != "-mllvm" and _RELEVANT_FLAG.fullmatch(flag) is not None


def read_facts(object_file: bytes) -> dict[str, Fact]:
    """Return the facts that the object file of probe.c holds."""
    number_block = re.search(rb"MCNUM\[([\d ]+)\]", object_file)
    text_block = re.search(rb"MCTXT\[(.*?)\]", object_file)
    if not number_block or not text_block:
        raise StageError("the compiler's object files cannot be read. Check the `cflags`")

    *sizes, is_char_signed = map(int, number_block[1].split())
    facts: dict[str, Fact] = dict(zip(_SIZE_FACTS, sizes, strict=True))
    facts["char_signed"] = bool(is_char_signed)
    facts["byte_order"] = "big" if b"MCBIGEND" in object_file else "little"

    texts = dict(entry.split("=") for entry in text_block[1].decode().split(";"))
    facts.update(texts)
    facts["fast_math"] = bool(texts["fast_math"])
    facts["cpu_features"] = texts["cpu_features"].split()
    facts["arch"] = read_object_arch(object_file) or "other"
    return facts


def check_facts(facts: Mapping[str, Fact], cell: Cell) -> None:
    """Raise an error unless the facts show the platform, C library and version in a cell's id."""
    platform = cell.platform
    measured_target = f"{facts['pointer_bits']}-bit {facts['arch']} {facts['os']}"
    wanted_target = f"{platform.bits}-bit {platform.arch} {platform.os}"
    if measured_target != wanted_target:
        raise StageError(
            f"the compiler builds for {measured_target}, and the cell is {wanted_target}. Check "
            "`cflags` for -m32 or -m64, and `compilers:`"
        )
    if cell[LIBC] and facts["c_runtime"] != str(cell[LIBC]):
        raise StageError(
            f"the compiler builds for {facts['c_runtime']}, and the cell is {cell[LIBC]}. Check "
            "`cflags` for --sysroot"
        )

    wanted_compiler = cell[COMPILER]
    measured_compiler = str(facts["compiler"])
    measured_version = measured_compiler.split()[1]
    # An MSVC cell names a year of Visual Studio, which is not the version that cl reports.
    if wanted_compiler.family != "msvc" and not wanted_compiler.accepts_version(measured_version):
        raise Unavailable(
            f"the nearest compiler to be had is {measured_compiler}; "
            f"install {cell.get_text(COMPILER)}"
        )
