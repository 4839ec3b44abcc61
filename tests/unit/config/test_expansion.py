"""Expanding the axes into cells, and selecting among the cells."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ids, matrix

from manycell.config.selectors import select_cells
from manycell.platforms.platform import PLATFORMS
from manycell.system.errors import UsageError

VALUES = {
    "os": ["linux", "windows", "macos"],
    "bits": ["32", "64"],
    "compiler": ["clang", "clang-20", "msvc"],
    "cuda": ["none", "12.9", "13.0"],
    "opt": ["a", "b"],
}
# For each axis, a strategy that draws some of its values, and one that draws a single value.
SOME_VALUES = {
    axis: st.lists(st.sampled_from(choices), min_size=1, unique=True)
    for axis, choices in VALUES.items()
}
ONE_VALUE = {axis: st.sampled_from(choices) for axis, choices in VALUES.items()}


def can_exist(cell):
    """Return whether a combination of VALUES can exist, without asking manycell."""
    if cell["compiler"] == "msvc" and cell["os"] != "windows":
        return False
    if cell["os"] == "macos" and cell["bits"] == "32":
        return False
    if cell["cuda"] == "none":
        return True
    if cell["os"] == "macos" or cell["bits"] == "32":
        return False
    if cell["os"] == "windows":
        return cell["compiler"] == "msvc"
    # CUDA 12.9 accepts clang only up to 19.
    return cell["compiler"] == "clang" or cell["cuda"] == "13.0"


def is_matched(cell, rule):
    """Return whether a rule matches a cell. `clang` also matches `clang-20`."""
    for axis, values in rule.items():
        without_version = cell[axis].partition("-")[0]
        if cell[axis] not in values and without_version not in values:
            return False
    return True


def expand_by_brute_force(axes, exclude, include):
    """Return the values of each cell that a matrix should have, in order."""
    cells = []
    for values in itertools.product(*axes.values()):
        cell = dict(zip(axes, values, strict=True))
        is_excluded = any(is_matched(cell, rule) for rule in exclude)
        if can_exist(cell) and not is_excluded:
            cells.append(cell)
    for cell in include:
        if cell not in cells:
            cells.append(cell)
    return cells


def get_varied_values(cell):
    """Return a cell's values on the axes of VALUES."""
    return {axis: cell.axes[axis] for axis in VALUES}


@given(
    values=st.fixed_dictionaries(SOME_VALUES),
    order=st.permutations(list(VALUES)),
    exclude=st.lists(st.fixed_dictionaries({}, optional=SOME_VALUES).filter(bool), max_size=3),
    candidates=st.lists(st.fixed_dictionaries(ONE_VALUE), max_size=3),
)
def test_the_cells_are_those_of_a_brute_force_model(values, order, exclude, candidates):
    axes = {axis: values[axis] for axis in order}
    include = [cell for cell in candidates if can_exist(cell)]
    text = json.dumps({"matrix": {**axes, "exclude": exclude, "include": include}})
    cells = matrix(text).cells
    expected = expand_by_brute_force(axes, exclude, include)
    assert [get_varied_values(cell) for cell in cells] == expected
    assert len({cell.id for cell in cells}) == len(cells)


def test_defaults_follow_the_host():
    text = "matrix: {os: [linux, windows, macos], include: [{os: linux, arch: i686}]}"
    cells = matrix(text, PLATFORMS["linux", "arm", 64]).cells
    assert [(cell.id, cell.axes["arch"]) for cell in cells] == [
        ("linux-64-gcc", "arm"),
        ("windows-64-mingw", "x86"),
        ("macos-64-clang", "arm"),
        ("linux-32-gcc-i686", "x86"),
    ]


def test_cells_that_come_out_the_same_are_one():
    assert ids("matrix: {os: windows, compiler: [gcc, mingw]}") == ["windows-64-mingw"]


MATRIX_TO_SELECT_FROM = "matrix: {os: [linux, windows], bits: [32, 64], compiler: [gcc, msvc]}"


def test_selectors_are_a_union_in_the_matrixs_order():
    selectors = ["*64-msvc", "os=linux,bits=32-bit", "windows-32-mingw"]
    chosen = select_cells(matrix(MATRIX_TO_SELECT_FROM), selectors)
    assert [cell.id for cell in chosen] == ["linux-32-gcc", "windows-32-mingw", "windows-64-msvc"]


@pytest.mark.parametrize(
    ("selector", "advice"),
    [
        ("linux-64-gc", "linux-64-gcc"),
        ("linux-64-msvc", "only for Windows"),
        ("bit=32", "bits"),
    ],
)
def test_a_selector_without_a_match_gets_advice(selector, advice):
    with pytest.raises(UsageError, match=advice):
        select_cells(matrix(MATRIX_TO_SELECT_FROM), [selector])
