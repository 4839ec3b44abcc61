import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ids, matrix

from manycell.config.selectors import select
from manycell.platforms.platform import PLATFORMS
from manycell.system.errors import UsageError

VALUES = {
    "os": ["linux", "windows", "macos"],
    "bits": ["32", "64"],
    "compiler": ["clang", "clang-20", "msvc"],
    "cuda": ["none", "12.9", "13.0"],
    "opt": ["a", "b"],
}
SUBSETS = {
    axis: st.lists(st.sampled_from(choices), min_size=1, unique=True)
    for axis, choices in VALUES.items()
}


def exists(cell):
    if (cell["compiler"] == "msvc" and cell["os"] != "windows") or (cell["os"], cell["bits"]) == (
        "macos",
        "32",
    ):
        return False
    fits = (cell["os"], cell["compiler"]) in {("linux", "clang"), ("windows", "msvc")}
    fits |= (cell["os"], cell["compiler"], cell["cuda"]) == ("linux", "clang-20", "13.0")
    return cell["cuda"] == "none" or (cell["bits"] == "64" and fits)


def matches(rule, cell):
    return all(
        {cell[axis], cell[axis].partition("-")[0]} & set(values) for axis, values in rule.items()
    )


@given(
    st.fixed_dictionaries(SUBSETS),
    st.permutations(list(VALUES)),
    st.lists(st.fixed_dictionaries({}, optional=SUBSETS).filter(bool), max_size=3),
    st.lists(
        st.fixed_dictionaries({axis: st.sampled_from(choices) for axis, choices in VALUES.items()}),
        max_size=3,
    ),
)
def test_against_a_brute_force_model(axes, order, exclude, include):
    axes = {axis: axes[axis] for axis in order}
    include = list(filter(exists, include))
    product = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    expected = [
        cell
        for cell in product
        if exists(cell) and not any(matches(rule, cell) for rule in exclude)
    ]
    for cell in include:
        expected += [] if cell in expected else [cell]
    cells = matrix(json.dumps({"matrix": axes | {"exclude": exclude, "include": include}})).cells
    assert [{axis: cell.axes[axis] for axis in VALUES} for cell in cells] == expected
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


def test_selectors_are_a_union_in_the_matrixs_order():
    read = matrix("matrix: {os: [linux, windows], bits: [32, 64], compiler: [gcc, msvc]}")
    chosen = select(read, ["*64-msvc", "os=linux,bits=32-bit", "windows-32-mingw"])
    assert [cell.id for cell in chosen] == ["linux-32-gcc", "windows-32-mingw", "windows-64-msvc"]
    for selector, advice in [
        ("linux-64-gc", "linux-64-gcc"),
        ("linux-64-msvc", "only for Windows"),
        ("bit=32", "bits"),
    ]:
        with pytest.raises(UsageError, match=advice):
            select(read, [selector])
