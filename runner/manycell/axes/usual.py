"""Cells that resemble a given one, for suggesting or trying them when that cell has failed."""

from collections.abc import Iterator

from manycell.axes import AXES, PYTHON, resolve_cell
from manycell.axes.base import AxisValues
from manycell.axes.cell import Cell
from manycell.platforms.platform import DEBIAN_13_PYTHON, DEFAULT_PYTHON, REFERENCE_HOST

_PLATFORM_AXES = ("os", "bits", "compiler", "arch")
MACHINE_AXES = (*_PLATFORM_AXES, "cpu", "libc")
"""The axes that describe the machine and the compiler that a cell stands for."""

_CHEAP_PLATFORMS = (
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
)
"""The platforms that are cheap to add to a matrix, best first."""


def generate_similar_cells(first: AxisValues, second: AxisValues) -> Iterator[Cell]:
    """Yield cells on the cheap platforms whose other axes are those of one of two cells, or a mix.

    A mix has the values of `second`, except for one value of `first`.
    """
    first_options = _drop_platform_axes(first)
    second_options = _drop_platform_axes(second)
    all_options = [first_options, second_options]
    for name, text in first_options.items():
        all_options.append(second_options | {name: text})

    for platform in _CHEAP_PLATFORMS:
        for options in all_options:
            cell = resolve_cell(platform | options, REFERENCE_HOST, _select_user_axes(options))
            if not cell.pruned and _can_have_its_python(cell):
                yield cell


def _can_have_its_python(cell: Cell) -> bool:
    """Return False for a cell whose Python must come from Debian, and is not one of Debian's."""
    is_from_debian = bool(cell.platform.debian) and cell.platform != REFERENCE_HOST
    return not is_from_debian or cell[PYTHON] in (None, DEFAULT_PYTHON, DEBIAN_13_PYTHON)


def drop_sanitizer(cell: Cell) -> Cell:
    """Return a cell with the same id, but with no sanitizer."""
    return Cell(cell.id, _replace_values(cell, sanitizer="none").axes)


def find_sanitized_cell(cell: Cell) -> Cell | None:
    """Return a cell like this one with as many sanitizers as it can have.

    If its platform has none, the result is a Linux cell whose `long` is as wide, or else None.
    """
    long_bits = str(cell.platform.expected_facts["long_bits"])
    same_platform: dict[str, str] = {}
    similar_linux = {"os": "linux", "compiler": "gcc", "bits": long_bits}
    for platform_changes in (same_platform, similar_linux):
        for sanitizer in ("asan+ubsan", "ubsan"):
            candidate = _replace_values(cell, sanitizer=sanitizer, **platform_changes)
            if not candidate.pruned:
                return candidate
    return None


def _replace_values(cell: Cell, **changes: str) -> Cell:
    """Return a cell with other values on some axes. Its id names only the axes that need naming."""
    values = cell.axes | changes
    given = {name: text for name, text in values.items() if not _is_implied(name, text)}
    return resolve_cell(given, REFERENCE_HOST, _select_user_axes(values))


def _is_implied(axis_name: str, text: str) -> bool:
    """Return whether a value goes without saying: it is unset, or the reference host's `arch`."""
    if axis_name == "arch" and text == REFERENCE_HOST.arch:
        return True
    return axis_name in AXES and text == AXES[axis_name].unset_text


def _drop_platform_axes(values: AxisValues) -> dict[str, str]:
    return {name: text for name, text in values.items() if name not in _PLATFORM_AXES}


def _select_user_axes(values: AxisValues) -> dict[str, str]:
    return {name: text for name, text in values.items() if name not in AXES}
