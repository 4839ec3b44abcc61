"""Axes of the user's own, and the typos that look like them."""

import pytest
from samples import ids, matrix

from manycell.config.selectors import select_cells
from manycell.system.errors import UsageError


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cpp", "17"),
        ("cython", "3.0"),
        ("march", "native"),
        ("bins", "8"),
        ("fs", "ext4"),
        ("compiled", "no"),
        ("includes", "system"),
        ("lib", "static"),
    ],
)
def test_a_name_near_a_built_in_one_is_an_axis_if_its_values_are_its_own(name, value):
    expected = [f"linux-64-gcc-{name}_{value}"]
    assert ids(f"matrix: {{{name}: {value}}}") == expected
    assert ids(f"matrix: {{include: [{{{name}: {value}}}]}}") == expected


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("{bit: [32, 64]}", "bits"),
        ("{oss: [linux, windoze]}", "os"),
        ("{cpus: Nehalem}", "cpu"),
        ("{compilers: gcc}", "compiler"),
        ("{OS: beos}", "os"),
        ("{pyton: 3.7}", "python"),
        ("{cdua: none}", "cuda"),
        ("{includes: [{os: linux}]}", "include"),
        ("{exlude: }", "exclude"),
        ("{include: [{bit: 32}]}", "bits"),
        ("{include: [{sanitiser: asan}]}", "sanitizer"),
        ("{include: [{platform: windows}]}", "os"),
        ("{include: [{python-version: 3.12}]}", "python"),
        ("{include: [{py: 3.12}]}", "python"),
        ("{opt: O2, include: [{otp: O3}]}", "opt"),
        ("{include: [{blas: mkl}], exclude: [{bals: mkl}]}", "blas"),
    ],
)
def test_a_typo_is_refused(text, meant):
    with pytest.raises(UsageError, match=f"Did you mean '{meant}'"):
        matrix(f"matrix: {text}")


@pytest.mark.parametrize("grid", ["{march: x86_64}", "{include: [{march: x86_64}]}"])
def test_a_name_that_a_setting_uses_is_no_typo(grid):
    with pytest.raises(UsageError, match=r"use \{march\} in a setting"):
        matrix(f"matrix: {grid}")
    assert ids(f"matrix: {grid}\nenv: {{A: '{{march}}'}}") == ["linux-64-gcc-march_x86_64"]


def test_only_the_included_cell_has_an_axis_that_only_include_names():
    loaded = matrix("""
        matrix: {os: linux, include: [{blas: x}, {extra: x}]}
        env: {BLAS: "<{blas}>"}
        deps: ["{blas}"]
        overrides: [{when: {extra: x}, allow_failure: true}]
        """)
    assert [cell.id for cell in loaded.cells] == [
        "linux-64-gcc",
        "linux-64-gcc-blas_x",
        "linux-64-gcc-extra_x",
    ]
    assert loaded.cells[0].axes == matrix("matrix: {os: linux}").cells[0].axes
    settings = [loaded.resolve_settings(cell) for cell in loaded.cells]
    assert [one.env["BLAS"] for one in settings] == ["<>", "<x>", "<>"]
    assert [list(one.deps) for one in settings] == [[], ["x"], []]
    assert [one.allow_failure for one in settings] == [False, False, True]
    assert select_cells(loaded, ["blas=x"]) == [loaded.cells[1]]
