"""Tests for naming the left-out file that made a cell fail, and the setting that would help."""

import os

import pytest
from samples import commit, plan_in, updated_copy, write

from manycell.workspace.left_out import MissingFileFinder, list_missing_data


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Return the folders of a cell whose copy lacks files for many different reasons."""
    top = tmp_path_factory.mktemp("with space")
    project = commit(
        top / "app", {".gitignore": "data\ngen*\nt\n*.a", "huge.h5": "", "src/a.c": ""}
    )
    write(project, {"data/my file.bin": "", "data/x.bin": "", "src/gen.h": "", "gen.c": ""})
    write(project, {"t": "\x7fELF", "vendor/libv.a": "!<arch>\n", "gen_version.py": ""})
    write(top, {"spec.txt": "", "common/u.c": ""})
    (project / "out").mkdir()
    (project / "current").symlink_to("data/x.bin")
    return updated_copy(plan_in(project, "build: {exclude: '*.h5'}")).folders


@pytest.mark.parametrize(
    ("output", "name", "setting"),
    [
        ("data/x.bin: No such file or directory", "data/x.bin", "build: include"),
        (
            "[Errno 2] No such file or directory: '{copy}/data/my file.bin'",
            "data/my file.bin",
            "include",
        ),
        ("No such file or directory: 'Z:{windows}\\\\data\\\\x.bin'", "data/x.bin", "include"),
        ("cat: current: No such file or directory", "data/x.bin", "include"),
        ("src/a.c:1:10: fatal error: gen.h: No such file or directory", "src/gen.h", "include"),
        ("make: *** No rule to make target 'gen.o', needed by 't'.  Stop.", "gen.c", "include"),
        ("CMake Error at x:3:\n  Cannot find source file:\n\n    gen.c", "gen.c", "include"),
        ("/usr/bin/ld: cannot find -lv: No such file", "vendor/libv.a", "include"),
        ("ModuleNotFoundError: No module named 'gen_version'", "gen_version.py", "include"),
        ("run.sh: 1: ./t: not found", "t", "let the build make it"),
        ("sh: 1: cannot create out/x: Directory nonexistent", "out", "empty folder"),
        ("cannot open huge.h5", "huge.h5", "build: exclude"),
        ("cat: ../spec.txt: No such file or directory", "../spec.txt", "`root`"),
        ("make: *** No rule to make target '../common/u.o'.  Stop.", "../common/u.c", "`root`"),
        ("cat: data: No such file or directory", "data", "include"),
        ("FAIL while loading data/x.bin", "data/x.bin", "include"),
    ],
)
def test_the_missing_file_is_named(folders, output, name, setting):
    windows_copy = str(folders.copy).replace("/", "\\\\")
    text = output.format(copy=folders.copy, windows=windows_copy)
    missing = MissingFileFinder(folders).find(text, is_of_test=True)
    assert missing.name == name
    assert setting in missing.describe()


@pytest.mark.parametrize(
    "output",
    [
        "make: *** [Makefile:2: t] Error 1",
        "data/never.bin: No such file or directory",
        "../never.txt: No such file or directory",
        "/usr/bin/env: 'python9': No such file or directory",
        "cannot open src/a.c: Permission denied",
        "--- want.txt\n+++ data/x.bin",
        "could not open data/x.bin, using defaults",
        "key not found in the data of the test",
        "sh: 1: nasm: not found\nmake: *** [Makefile:2: t] Error 127",
        "src/a.c:1:10: fatal error: zlib.h: No such file or directory\nmake: *** [Makefile:2: t] Error 1",
    ],
)
def test_nothing_is_blamed_that_would_not_have_helped(folders, output):
    assert MissingFileFinder(folders).find(output, is_of_test=True) is None


def test_what_the_cell_has_made_itself_is_not_listed(tmp_path):
    commit(tmp_path, {".gitignore": "config.h\nCTestTestfile.cmake\n*.csv"})
    write(tmp_path, {"config.h": "", "CTestTestfile.cmake": "", "cases.csv": ""})
    folders = updated_copy(plan_in(tmp_path)).folders
    write(folders.project, {"config.h": ""})
    write(folders.build_tree, {"CTestTestfile.cmake": ""})
    assert list_missing_data(folders) == ["cases.csv"]


def test_a_name_that_is_no_utf_8_is_spelt_out(tmp_path):
    commit(tmp_path, {".gitignore": "*.dat"})
    write(tmp_path, {os.fsdecode(b"x\xe9.dat"): ""})
    folders = updated_copy(plan_in(tmp_path)).folders
    assert list_missing_data(folders) == ["x\\udce9.dat"]
