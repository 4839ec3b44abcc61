import os

import pytest
from msgspec.structs import replace
from samples import commit, git, plan_in, updated_copy, write

from manycell.builders.base import BuildOutput
from manycell.model import events
from manycell.model.results import Stage, Test
from manycell.pipeline.pass_cache import PASS_FILE, PassCache
from manycell.workspace.checkpoint import Checkpoint

WORK = ".manycell/cells/linux-64-gcc"
MATRIX = "suites: {s: [tests, ../more]}"


def happened(outcome="passed", status="passed"):
    test = Test("s", "t", outcome, 0, "")
    stage = Stage("test:s", status, 0)
    return [events.TestsRecorded("c", [test]), events.StageEnded("c", stage)]


class Cell:
    """Its build compiles compiled.c into a library that stays the same, and also copies it."""

    def __init__(self, root):
        self.root = root
        self.library = "code"

    def build(self, text=MATRIX, surroundings="same", **options):
        plan = plan_in(self.root, text, **options)
        copy = updated_copy(plan, keeps_times=False)
        self.folders = plan.folders
        source = self.folders.project / "compiled.c"
        write(self.folders.build_tree, {"copied.c": source.read_text()})
        write(self.folders.lib, {"a.so": self.library})
        copy.save()
        return PassCache(plan, copy, BuildOutput([], compiler_inputs=[source]), surroundings)

    def run(self, result=None, tests=lambda folders: None):
        cache = self.build()
        cache.watch_reads()
        tests(self.folders)
        cache.note_reads()
        cache.save_if_passed(result or happened())


@pytest.fixture
def cell(tmp_path):
    files = {"a.c": "int a;", "compiled.c": "int c;", "tests/t.py": ""}
    write(tmp_path, {"more/t.py": ""})
    return Cell(commit(tmp_path / "project", files))


def test_a_pass_is_recalled_without_its_logs_whatever_only_looks_different(cell):
    tests, ended = happened()
    cell.run([events.StageStarted("c", "test:s"), tests, replace(ended, log="long")])
    os.utime(cell.root / "a.c", (5, 5))
    write(cell.root, {"tests/__pycache__/t.pyc": ""})
    assert cell.build(f"{MATRIX}  # a comment", changed=True).load_valid_pass() == happened()


@pytest.mark.parametrize(
    "change",
    [{"a.c": "int b;"}, {"data.bin": ""}, {"../more/t.py": "1"}, {f"{WORK}/{PASS_FILE}": "{"}],
)
def test_a_changed_file_ends_a_pass(cell, change):
    cell.run()
    assert cell.build().load_valid_pass()
    write(cell.root, change)
    assert cell.build().load_valid_pass() is None


def test_another_binary_ends_a_pass(cell):
    cell.run()
    cell.library = "other code"
    assert cell.build().load_valid_pass() is None


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"pytest_args": ("-k", "a")},
        {"surroundings": "other"},
        {"text": f"{MATRIX}\nenv: {{A: 1}}"},
    ],
)
def test_another_way_of_running_ends_a_pass(cell, change):
    cell.run()
    assert (cell.build(**change).load_valid_pass(), cell.build().load_valid_pass()) == (
        None,
        happened(),
    )


@pytest.mark.parametrize("result", [happened("flaky"), happened("failed", "failed")])
def test_only_a_clean_pass_is_kept(cell, result):
    cell.run(result)
    assert cell.build().load_valid_pass() is None


def test_a_try_that_does_not_count_is_not_kept(cell):
    cell.run([happened("flaky")[0], events.SuiteReset("c", "s"), *happened()])
    assert cell.build().load_valid_pass() == happened()


@pytest.mark.parametrize(
    ("tests", "recalled"),
    [
        (lambda folders: (folders.project / "a.c").read_text(), True),
        (lambda folders: (folders.project / "compiled.c").read_text(), False),
        (lambda folders: (folders.project / "compiled.c").rename(folders.project / "x"), False),
        (lambda folders: (folders.build_tree / "copied.c").read_text(), False),
    ],
)
def test_a_compiled_source_stands_behind_its_binary_unless_a_test_opens_it(cell, tests, recalled):
    for _ in range(2):
        cell.run(tests=tests)
    assert cell.build().load_valid_pass()
    write(cell.root, {"compiled.c": "int c; /* a comment */"})
    assert bool(cell.build().load_valid_pass()) == recalled


def test_where_reads_cannot_be_seen_every_source_counts(cell, monkeypatch):
    monkeypatch.setattr(Checkpoint, "has_access_times", lambda self: False)
    cell.run()
    assert cell.build().load_valid_pass()
    write(cell.root, {"compiled.c": "int c; /* a comment */"})
    assert cell.build().load_valid_pass() is None


@pytest.mark.parametrize("asks_git", [False, True])
def test_a_tag_ends_a_pass_only_if_a_test_has_asked_git(cell, asks_git):
    cell.run(tests=lambda folders: asks_git and git(folders.project, "tag"))
    git(cell.root, "tag", "v1")
    assert bool(cell.build().load_valid_pass()) != asks_git


def test_another_manycell_trusts_no_pass(cell, monkeypatch):
    cell.run()
    monkeypatch.setattr("manycell.pipeline.pass_cache.hash_own_source", lambda: "another")
    assert cell.build().load_valid_pass() is None


def test_a_source_that_a_script_names_counts_although_nothing_opens_it(cell):
    write(cell.root, {"tests/t.py": "os.path.getsize('compiled.c')"})
    cell.run()
    write(cell.root, {"compiled.c": "int c; /* a comment */"})
    assert cell.build().load_valid_pass() is None


def test_data_that_env_names_by_its_absolute_path_counts(cell, tmp_path):
    text = f"{MATRIX}\nenv: {{DATA: {write(tmp_path / 'data', {'a': '1'})}}}"
    cell.build(text).save_if_passed(happened())
    assert cell.build(text).load_valid_pass()
    write(tmp_path, {"data/a": "22"})
    assert cell.build(text).load_valid_pass() is None
