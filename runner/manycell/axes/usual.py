"""Cells that are cheap to add to a matrix, best first."""

from collections.abc import Iterator

from manycell.axes import AXES, resolve
from manycell.axes.base import Texts
from manycell.axes.cell import Cell
from manycell.platforms.platform import REFERENCE

_NAMES = ("os", "bits", "compiler", "arch")
OF_THE_MACHINE = (*_NAMES, "cpu", "libc")
_USUAL = """linux-64-gcc linux-32-gcc windows-64-mingw linux-64-clang linux-32-clang
windows-64-clang linux-64-gcc-aarch64 linux-64-gcc-s390x linux-32-gcc-arm windows-32-mingw"""


def cells_like(first: Texts, second: Texts) -> Iterator[Cell]:
    """The usual platforms, with the other axes of one of two cells, or a mix of them."""
    rests = [{k: v for k, v in axes.items() if k not in _NAMES} for axes in (first, second)]
    rests += [rests[1] | {name: text} for name, text in rests[0].items()]
    for name in _USUAL.split():
        for rest in rests:
            given = dict(zip(_NAMES, name.split("-"), strict=False)) | rest
            cell = resolve(given, REFERENCE, {k: v for k, v in rest.items() if k not in AXES})
            if not cell.pruned:
                yield cell


def changed(cell: Cell, **values: str) -> Cell:
    """With other values of some axes. Its id names only the axes that need naming."""
    axes = cell.axes | values
    given = {
        name: text for name, text in axes.items() if name not in AXES or text != AXES[name].unset
    }
    given = {name: text for name, text in given.items() if (name, text) != ("arch", REFERENCE.arch)}
    return resolve(given, REFERENCE, {name: axes[name] for name in axes if name not in AXES})


def with_compiler(cell: Cell, compiler: str) -> Cell:
    """With the same id, and no sanitizer."""
    return Cell(cell.id, changed(cell, compiler=compiler, sanitizer="none").axes)


def sanitized(cell: Cell) -> Cell | None:
    """With as many sanitizers as it can have; or else a Linux cell whose `long` is as wide."""
    bits = str(cell.platform.expected_facts["long_bits"])
    for platform in ({}, {"os": "linux", "compiler": "gcc", "bits": bits}):
        for names in ("asan+ubsan", "ubsan"):
            if not (found := changed(cell, sanitizer=names, **platform)).pruned:
                return found
    return None
