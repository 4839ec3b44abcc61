"""A cell's compilers with one thing changed, whatever flags the project's build passes on."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import COMPILER, Cell
from manycell.host import machine
from manycell.provision.provisioner import Provisioner
from manycell.system.files import read_text, write_atomic
from manycell.system.folders import ensure_folder
from manycell.system.keys import digest
from manycell.system.scripts import wrapper
from manycell.toolchains import helpers
from manycell.toolchains.base import Compilers
from manycell.toolchains.variant_driver import COMPILED, Orders

TRACE = "trace.bin"
STARTS = "starts"
"""Names in the variant's folder."""
_STARTER = """import sys
sys.path.append({root!a})
from manycell.toolchains.variant_driver import Orders, main
main({orders!a})
"""


class Variant(Struct, frozen=True):
    flags: tuple[str, ...] = ()
    """The last words of each call of a compiler."""
    only: tuple[str, ...] | None = None
    """The sources that get the flags, as `compiled` names them; by default all."""
    is_traced: bool = False
    precision: str = ""
    """For a traced build, one of the models in tracing/precision.py."""
    notes_starts: bool = False
    names_crashes: bool = False
    """Whether a test that crashes runs once more, for its stack."""
    purpose: str = "explain"
    """The folder under .manycell that has such variants."""


def are_possible(cell: Cell) -> bool:
    """The wrappers are shell scripts that take gcc's options."""
    return machine.host().system.has_posix_tools and cell[COMPILER].family != "msvc"


def applied(
    variant: Variant,
    compilers: Compilers,
    work: Path,
    spelt: Callable[[Path], str],
    provisioner: Provisioner,
) -> Compilers:
    """`work` is the variant's folder. `spelt` gives a path as the target has it."""
    here = Path(__file__).parent
    linked = ""
    if variant.is_traced or variant.notes_starts:
        source = here.with_name("tracing") / "tracer.c" if variant.is_traced else here / "starts.c"
        defines = {"PATH": spelt(work / (TRACE if variant.is_traced else STARTS))}
        linked = str(
            helpers.compile_into(work / "linked.o", source, defines, compilers, provisioner)
        )
    settings = variant.flags, variant.only, variant.is_traced, variant.precision
    orders = Orders(str(work), *settings, linked)
    folder = work / "variant"
    starter = _STARTER.format(root=str(here.parents[2]), orders=orders)
    roles = [role for role in ("c", "cxx", "fortran") if role in compilers.tools]
    scripts = {compilers.tools[role].read_bytes() for role in roles}

    def make(_: Path) -> None:
        write_atomic(folder / ".driver.py", starter)
        for path in (path for path in compilers.c.parent.iterdir() if path.name[0] != "."):
            python: list[str | Path] = [sys.executable, "-IS", folder / ".driver.py"]
            command = [*python * (path.read_bytes() in scripts), path]
            write_atomic(folder / path.name, wrapper(command), executable=True)

    ensure_folder(folder, digest(starter, compilers.key), make)
    tools = {role: folder / path.name for role, path in compilers.tools.items()}
    return replace(compilers, tools=tools, inner=compilers.plain)


def compiled(work: Path) -> dict[str, list[str]]:
    """The sources that a variant's build has compiled, relative to its folder, with their flags."""
    lines = read_text(work / COMPILED).splitlines() if (work / COMPILED).exists() else []
    return dict(sorted(map(json.loads, lines)))
