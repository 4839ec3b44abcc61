"""A cell: its axes once the defaults are filled in, and its id."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from manycell.platforms.axes import ARCHES, UNSET, USUAL_COMPILER, split_compiler
from manycell.platforms.existence import why_impossible
from manycell.platforms.platform import Platform
from manycell.system.files import digest

MAX_ID = 100
_UNSAFE = re.compile(r"[^A-Za-z0-9_.+-]|\.$")


@dataclass(frozen=True, slots=True)
class Cell:
    id: str
    axes: dict[str, str]
    pruned: str | None = None
    """Why the cell is not run, if it was excluded or cannot exist."""


def resolve(given: Mapping[str, str], host: Platform, user_defaults: Mapping[str, str]) -> Cell:
    """The cell for the axes that the file sets."""
    system = given.get("os", host.os)
    usual_arch = host.arch if system == host.os else "arm" if system == "macos" else "x86"
    arch, implied_bits = ARCHES[given.get("arch", usual_arch)]
    compiler = given.get("compiler", USUAL_COMPILER[system])
    if system == "windows" and split_compiler(compiler)[0] == "gcc":
        compiler = "mingw" + compiler.removeprefix("gcc")
    axes = {
        "os": system,
        "bits": given.get("bits") or implied_bits or "64",
        "compiler": compiler,
        "cuda": given.get("cuda", "none"),
        "arch": arch,
    }
    for name in ("python", "cpu"):
        if given.get(name, UNSET) != UNSET:
            axes[name] = given[name]
    for name, default in user_defaults.items():
        axes[name] = given.get(name, default)
    return Cell(_name(axes, given), axes, why_impossible(axes, given.get("arch")))


def _name(axes: Mapping[str, str], given: Mapping[str, str]) -> str:
    parts = [axes["os"], axes["bits"], axes["compiler"]]
    if axes["cuda"] != "none":
        parts.append(f"cuda{axes['cuda']}")
    for name, value in given.items():
        if name in ("os", "bits", "compiler", "cuda") or name not in axes:
            continue
        if name in ("arch", "cpu"):
            parts.append(value.lower())
        else:
            parts.append(f"py{value}" if name == "python" else f"{name}_{value}")
    name = _UNSAFE.sub("_", "-".join(parts))
    return name if len(name) <= MAX_ID else with_suffix(name, axes)


def with_suffix(name: str, axes: Mapping[str, str]) -> str:
    """An id that no cell with other axes has."""
    return f"{name[: MAX_ID - 9]}-{digest(axes)[:8]}"
