"""Which of today's files the old versions of `manycell compare` get."""

import subprocess

import pytest
from samples import write

from manycell.commands.compare.revision import BaseCommit
from manycell.commands.planning import plan_selected_cells
from manycell.config.file import load_matrix
from manycell.pipeline.options import CellOptions
from manycell.platforms.platform import REFERENCE_HOST
from manycell.system.console import Console
from manycell.system.process import Launcher

PYTEST = "{kind: benchmark, path: checks}"
PROGRAM = "{kind: benchmark, command: own}"
FILES = {
    "CMakeLists.txt": "",
    "conftest.py": "",
    "src/sum.c": "",
    "src/speed.cc": "BENCHMARK(sum);",
    "include/benchmark/sum.h": "",
    "own.c": "int main() {}",
    "src/own.c": "int own() {}",
    "bench/data.h": "",
    "checks/test_speed.py": "def test_a(benchmark): pass",
    "checks/kernels.py": "",
}


def git(folder, *arguments):
    settings = ["user.name=T", "user.email=t@example.invalid", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder):
    for arguments in (["init"], ["add", "-A"], ["commit", "-m", "a state"]):
        git(folder, *arguments)
    return folder


def list_versions(root, suite):
    write(root, {"matrix.yaml": f"suites: {{s: {suite}}}"})
    matrix = load_matrix(root / "matrix.yaml", REFERENCE_HOST)
    (plan,) = plan_selected_cells(matrix, [], CellOptions(), Console(print, print))
    revision = BaseCommit("HEAD", matrix, [plan], Launcher())
    return plan, revision.list_versions(plan, own_benchmarks=False)


@pytest.mark.parametrize(
    ("suite", "expected"),
    [
        (PYTEST, [{"checks/test_speed.py", "conftest.py"}, set()]),
        (
            PROGRAM,
            [
                {"bench/data.h", "own.c", "src/speed.cc"},
                {"bench/data.h", "own.c", "src/speed.cc", "CMakeLists.txt"},
                set(),
            ],
        ),
    ],
)
def test_the_code_under_test_is_never_todays(tmp_path, suite, expected):
    commit(write(tmp_path, FILES))
    write(tmp_path, {name: f"{text}\n// today" for name, text in FILES.items()})
    plan, versions = list_versions(tmp_path, suite)
    folders = [version.make_plan(plan).matrix_folder for version in versions]
    todays = [{name for name in FILES if "today" in (each / name).read_text()} for each in folders]
    assert todays == expected


def test_a_program_that_is_the_whole_project_stays_old(tmp_path):
    commit(write(tmp_path, {"own.c": "main(old)"}))
    _, (only,) = list_versions(write(tmp_path, {"own.c": "main(new)"}), PROGRAM)
    assert not only.todays_files


def test_no_file_is_written_through_a_link_of_the_commit(tmp_path):
    outside = write(tmp_path / "outside", {"data.h": "the user's"})
    root = write(tmp_path / "project", {"sum.c": ""})
    (root / "bench").symlink_to(outside)
    commit(root)
    (root / "bench").unlink()
    plan, versions = list_versions(write(root, {"bench/data.h": "today"}), PROGRAM)
    assert (versions[0].make_plan(plan).matrix_folder / "bench/data.h").read_text() == "today"
    assert (outside / "data.h").read_text() == "the user's"


def test_a_submodule_is_at_the_revisions_commit(tmp_path):
    library = commit(write(tmp_path / "library", {"a.h": "old"}))
    root = commit(write(tmp_path / "project", {"sum.c": ""}))
    git(root, "submodule", "add", library, "third_party/a")
    commit(root)
    commit(write(root / "third_party/a", {"a.h": "new"}))
    plan, (version,) = list_versions(root, PROGRAM)
    assert (version.make_plan(plan).matrix_folder / "third_party/a/a.h").read_text() == "old"


@pytest.mark.parametrize(
    ("changed", "expected"),
    [("own.c", True), ("bench/new.c", False), ("checks/test_speed.py", True)],
)
def test_only_a_replaced_file_calls_for_a_second_comparison(tmp_path, changed, expected):
    commit(write(tmp_path, FILES))
    write(tmp_path, {changed: FILES.get(changed, "") + "\n"})
    _, versions = list_versions(tmp_path, f"{PROGRAM}, other: {PYTEST}")
    assert versions[0].todays_files and versions[0].replaces_files == expected
