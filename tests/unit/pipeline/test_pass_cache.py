import os

import pytest
from msgspec.structs import replace
from samples import matrix, write

from manycell.build.base import BuildOutput
from manycell.model import events
from manycell.model.results import Stage, Test
from manycell.pipeline.pass_cache import FILE, PassCache
from manycell.pipeline.plan import Options, Plan

WORK = ".manycell/cells/linux-64-gcc"


def happened(outcome="passed", status="passed"):
    test, stage = Test("s", "t", outcome, 0, ""), Stage("test:s", status, 0)
    return [events.TestsRecorded("c", [test]), events.StageEnded("c", stage)]


@pytest.fixture
def cache(tmp_path):
    root = write(tmp_path / "project", {"a.c": "int a;", "tests/t.py": "", f"{WORK}/lib/a.so": "1"})

    def cache(text="suites: {s: [tests, ../more]}", surroundings="same", **options):
        read = matrix(text)
        write(root, {"matrix.yaml": text})
        plan = Plan(
            read.cells[0], read.settings(read.cells[0]), str(root / "matrix.yaml"), Options()
        )
        return PassCache(
            replace(plan, options=Options(**options)),
            BuildOutput([], compiled=[root / "compiled.c"]),
            surroundings,
        )

    cache.root = root
    return cache


def test_a_pass_is_recalled_without_its_logs_whatever_only_looks_different(cache):
    tests, ended = happened()
    cache().keep([events.Doing("c", "test:s"), tests, replace(ended, log="long")])
    os.utime(cache.root / "a.c", (5, 5))
    write(cache.root, {".git/index": "", "tests/__pycache__/t.pyc": ""})
    assert cache("suites: {s: [tests, ../more]}  # a comment", changed=True).recall() == happened()


@pytest.mark.parametrize(
    "change",
    [
        {"a.c": "int b;"},
        {"data.bin": ""},
        {f"{WORK}/lib/a.so": "22"},
        {"../more/t.py": ""},
        {f"{WORK}/{FILE}": "{"},
    ],
)
def test_a_changed_file_ends_a_pass(cache, change):
    cache().keep(happened())
    assert cache().recall()
    write(cache.root, change)
    assert cache().recall() is None


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"pytest_args": ("-k", "a")},
        {"surroundings": "other"},
        {"text": "suites: {s: [tests, ../more]}\nenv: {A: 1}"},
    ],
)
def test_another_way_of_running_ends_a_pass(cache, change):
    cache().keep(happened())
    assert (cache(**change).recall(), cache().recall()) == (None, happened())


@pytest.mark.parametrize("result", [happened("flaky"), happened("failed", "failed")])
def test_only_a_clean_pass_is_kept(cache, result):
    cache().keep(result)
    assert cache().recall() is None


def test_a_file_that_changed_during_the_tests_leaves_no_pass(cache):
    before = cache()
    write(cache.root, {"a.c": "int other;"})
    before.keep(happened())
    write(cache.root, {"a.c": "int a;"})
    assert cache().recall() is None


@pytest.mark.parametrize(("script", "recalled"), [("", True), ("open('compiled.c')", False)])
def test_a_compiled_source_stands_behind_its_binary_unless_a_test_names_it(cache, script, recalled):
    write(cache.root, {"compiled.c": "int a;", "tests/t.py": script})
    cache().keep(happened())
    write(cache.root, {"compiled.c": "int a; /* a comment */"})
    assert bool(cache().recall()) == recalled


def test_another_manycell_trusts_no_pass(cache, monkeypatch):
    cache().keep(happened())
    monkeypatch.setattr("manycell.pipeline.pass_cache.code_key", lambda: "another")
    assert cache().recall() is None
