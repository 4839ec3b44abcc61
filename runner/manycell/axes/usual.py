"""Cells that are cheap to add to a matrix, best first."""

from collections.abc import Iterator

from manycell.axes import AXES, resolve
from manycell.axes.base import Texts
from manycell.axes.cell import Cell
from manycell.platforms.platform import REFERENCE

_NAMES = ("os", "bits", "compiler", "arch")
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
