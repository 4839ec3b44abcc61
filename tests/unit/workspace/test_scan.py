"""Tests for which files a cell's copy holds."""

import os

import pytest
from samples import LINUX, commit, git, plan_in, write

from manycell.config import file
from manycell.pipeline import planner
from manycell.pipeline.options import CellOptions
from manycell.system.errors import UsageError
from manycell.workspace import scan

ELF = "\x7fELF..."
TOO_MANY_BYTES = 11 * 10**9


def list_copied(folder, matrix_text=None):
    """Return the names of the files that a cell gets, without the matrix file and .gitignore."""
    files = plan_in(folder, matrix_text).snapshot.files
    return sorted(name for name in files if not name.endswith(("matrix.yaml", ".gitignore")))


def test_the_copy_is_a_fresh_clone_with_the_users_edits(tmp_path):
    commit(tmp_path / "inner", {"i.c": "", ".gitignore": "*.inner"})
    files = {".gitignore": "*.out\nout/", "app/a.c": "", "gone.c": "", "tracked": ELF}
    top = commit(tmp_path / "top", files)
    git(top, "submodule", "add", "-q", "../inner", "ext")
    write(top, {"forced.out": ""})
    git(top, "add", "-f", "forced.out")
    (top / "gone.c").unlink()
    (top / "empty").mkdir()
    write(top, {"new.c": "", "a.out": "", "out/x": "", "tool": ELF, "ext/x.inner": "", "ext/n": ""})
    assert list_copied(top / "app") == [
        ".gitmodules",
        "app/a.c",
        "ext/i.c",
        "ext/n",
        "forced.out",
        "new.c",
        "tracked",
    ]
    snapshot = plan_in(top / "app").snapshot
    assert snapshot.folders == ["app", "ext"]
    assert list(snapshot.repositories) == [".git", "ext/.git"]


@pytest.mark.parametrize("in_git", [False, True])
@pytest.mark.parametrize(
    "left_over",
    [
        ".manycell/cells/a",
        "tests/__pycache__/a.pyc",
        "any-name/pyvenv.cfg",
        "out/CMakeCache.txt",
        "out/meson-private/a",
        "public/manycell-files.txt",
        "build/lib.linux-x86_64/a.py",
    ],
)
def test_what_tools_leave_behind_is_not_the_projects(tmp_path, left_over, in_git):
    write(tmp_path, {"a.c": "", "src/c.c": ""})
    if in_git:
        commit(tmp_path)
    write(tmp_path, {left_over: ""})
    assert list_copied(tmp_path) == ["a.c", "src/c.c"]


def test_folders_that_only_look_like_output_are_kept(tmp_path):
    files = ["CMakeCache.txt", "build/lib.c", "sub/CMakeCache.txt", "sub/CMakeLists.txt"]
    write(tmp_path, dict.fromkeys(files, ""))
    assert list_copied(tmp_path) == files


def test_headers_of_a_cmake_run_in_place_stay_out_though_git_does_not_ignore_them(tmp_path):
    tracked = ["CMakeLists.txt", "cmake/a.h.in", "cmake/b.h.cmake", "kept.h", "kept.h.in"]
    commit(tmp_path, dict.fromkeys(tracked, "") | {".gitignore": "CMakeCache.txt"})
    write(tmp_path, {"a.h": "", "src/b.h": "", "new.h": ""})
    assert list_copied(tmp_path) == sorted([*tracked, "a.h", "src/b.h", "new.h"])
    write(tmp_path, {"CMakeCache.txt": ""})
    assert list_copied(tmp_path) == [*tracked, "new.h"]
    assert list_copied(tmp_path, "build: {include: a.h}") == sorted([*tracked, "a.h", "new.h"])


def test_what_git_tracks_is_kept_wherever_it_lies(tmp_path):
    files = [".benchmarks/a", "build/mine.cmake", "fixture/pyvenv.cfg", "fixture/x"]
    commit(tmp_path, dict.fromkeys(files, ""))
    write(tmp_path, {"build/CMakeCache.txt": "", "build/config.h": "", ".benchmarks/b": ""})
    assert list_copied(tmp_path) == files


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("{}", []),
        ("build: {include: ['data/*.bin']}", ["data/a.bin", "data/deep/b.bin"]),
        ("build: {include: ['data/**/b.*']}", ["data/deep/b.bin"]),
        ("build: {include: ['*.txt', tool]}", ["data/c.txt", "tool"]),
        ("build: {include: data, exclude: '*.bin'}", ["data/c.txt"]),
        ("build: {include: data/c.txt, exclude: data}", ["data/c.txt"]),
        ("suites: {a: data/deep}", ["data/deep/b.bin"]),
        ("suites: {a: 'data/*.txt::test'}", ["data/c.txt"]),
        ("deps: [-r data/c.txt]", ["data/c.txt"]),
        ("suites: {a: {command: [sh, data/c.txt]}}", ["data/c.txt"]),
        ("env: {ASAN_OPTIONS: 'a=1:suppressions=data/c.txt'}", ["data/c.txt"]),
        ("build: {cflags: -Idata/deep, ldflags: ./tool}", ["data/deep/b.bin", "tool"]),
        ("build: {cflags: -Idata/deep, exclude: deep}", []),
        ("suites: {a: {command: [./tool, data]}}", []),
        ("suites: {a: {kind: make, args: [data/c.txt]}}", []),
    ],
)
def test_what_the_matrix_asks_for_is_copied_although_git_ignores_it(tmp_path, settings, expected):
    commit(tmp_path, {".gitignore": "data\ntool"})
    write(tmp_path, {"data/a.bin": "", "data/deep/b.bin": "", "data/c.txt": "", "tool": ELF})
    assert list_copied(tmp_path, settings) == expected


@pytest.mark.parametrize(
    ("exclude", "kept"),
    [
        ("data/", ["a.bin"]),
        ("*.bin", ["data/c", "src/data/d"]),
        ("./src/data", ["a.bin", "data/b.bin", "data/c"]),
    ],
)
def test_exclusions_go_by_name_or_by_path(tmp_path, exclude, kept):
    folder = tmp_path / "a [b]"
    write(folder, dict.fromkeys(("a.bin", "data/b.bin", "data/c", "src/data/d"), ""))
    assert list_copied(folder, f"build: {{exclude: '{exclude}'}}") == kept


def test_paths_outside_the_root_are_copied_only_if_the_matrix_names_them(tmp_path):
    write(tmp_path, {"lib/a.c": "", "inc/a.h": "", "more/t.py": "", "other/x": ""})
    settings = "build: {source: ../lib, cflags: -I../inc -I..}\nsuites: {a: ../more/t.py}"
    assert list_copied(tmp_path / "app", settings) == ["inc/a.h", "lib/a.c", "more/t.py"]


@pytest.mark.parametrize("ignored", ["release", "release/*"])
def test_a_folder_that_git_ignores_whole_is_a_project_without_git(tmp_path, ignored):
    commit(tmp_path, {".gitignore": ignored, "other.c": ""})
    folder = write(tmp_path / "release", {"a.c": "", "a.o": ELF, "libv.a": "!<arch>\n"})
    write(folder, {"vendor/libw.so": ELF, "vendor/w.h": "", "bin/tool": ELF})
    snapshot = plan_in(folder).snapshot
    assert list_copied(folder) == ["a.c", "vendor/libw.so", "vendor/w.h"]
    assert snapshot.repositories == {}
    assert snapshot.left_out_data == ["bin/tool", "libv.a"]
    assert snapshot.vendored == ["vendor/libw.so"]


def test_only_ignored_files_that_no_tool_has_made_are_listed(tmp_path):
    commit(tmp_path, {".gitignore": "*\n!.gitignore"})
    outputs = [
        "a.o",
        "a.lo",
        "t.log",
        "t.trs",
        ".deps/a.Po",
        "build/CMakeCache.txt",
        "env/pyvenv.cfg",
        "env/lib/x.py",
        "obj/a.o",
        "obj/made.h",
        "pkg.egg-info/PKG-INFO",
        "Makefile.in",
        "config/config.sub",
        "config.h",
        "config.h.in",
        "t",
        ".libs/t",
    ]
    data = [
        "a.csv",
        "case.log",
        "few/a.bin",
        "few/text.o",
        *(f"many/{number}.png" for number in range(9)),
    ]
    write(tmp_path, dict.fromkeys(outputs + data, "") | {"tool": ELF, "obj/a.o": ELF})
    assert plan_in(tmp_path).snapshot.left_out_data == ["a.csv", "case.log", "few/a.bin", "many/"]


def test_no_link_leads_out_of_the_copy(tmp_path):
    write(tmp_path, {"project/z/own.c": "", "outside/far.c": "", "outside/one": ""})
    project = tmp_path / "project"
    (tmp_path / "outside/back").symlink_to(project / "z")
    links = {
        "a": "z/",
        "absolute": project / "z/own.c",
        "far": "../outside",
        "z/up": "../..",
        "file": "../outside/one",
        "gone": "absent",
        "loop": "loop",
        "null": os.devnull,
        "around": f"../../{tmp_path.name}/project/z",
        "nowhere": tmp_path / "absent",
    }
    for name, target in links.items():
        os.symlink(target, project / name)
    assert list_copied(project) == ["far/far.c", "far/one", "z/own.c"]
    assert plan_in(project).snapshot.links == {
        "a": "z/",
        "absolute": "z/own.c",
        "around": "z",
        "far/back": "../z",
        "file": "far/one",
        "gone": "absent",
        "loop": "loop",
        "nowhere": "outside-root/absent",
        "null": os.devnull,
        "z/up": "../..",
    }


def test_all_cells_share_one_scan(tmp_path, monkeypatch):
    listed_folders = []
    real_scandir = os.scandir

    def record_scandir(path):
        listed_folders.append(str(path))
        return real_scandir(path)

    monkeypatch.setattr(os, "scandir", record_scandir)
    text = "matrix: {n: [1, 2, 3]}\noverrides: [{when: {n: 3}, build: {exclude: a}}]"
    write(tmp_path, {"matrix.yaml": text, "Makefile": "", "src/a": ""})
    matrix = file.load_matrix(tmp_path / "matrix.yaml", LINUX)
    first, second, third = planner.make_plans(matrix, matrix.cells, CellOptions(), print)
    assert first.snapshot is second.snapshot
    assert "src/a" not in third.snapshot.files
    assert listed_folders == [str(tmp_path), str(tmp_path / "src")]


@pytest.mark.parametrize("why", ["is your home folder", "more than 3 files", "more than 10 GB"])
def test_a_default_root_falls_back_to_the_matrix_files_folder(tmp_path, monkeypatch, why):
    commit(tmp_path, {"app/a.c": "", "b": "", "c": "", ".gitignore": "*.x"})
    write(tmp_path, {"app/a.x": ""})
    if "home" in why:
        monkeypatch.setenv("HOME", str(tmp_path))
    elif "files" in why:
        monkeypatch.setattr(scan, "MAX_FILES", 3)
    else:
        os.truncate(tmp_path / "b", TOO_MANY_BYTES)
    warnings = []
    snapshot = plan_in(tmp_path / "app", "build: {system: none}", warnings.append).snapshot
    assert list(snapshot.files) == ["app/a.c", "app/matrix.yaml"]
    assert list(snapshot.repositories) == [".git"]
    (warning,) = warnings
    assert why in warning


@pytest.mark.parametrize(
    ("root", "message"),
    [("..", "holds more than 10 GB"), ("inner", "does not hold"), ("../absent", "does not hold")],
)
def test_a_root_that_cannot_serve_is_refused(tmp_path, root, message):
    write(tmp_path, {"large": "", "app/inner/a": ""})
    os.truncate(tmp_path / "large", TOO_MANY_BYTES)
    with pytest.raises(UsageError, match=message):
        plan_in(tmp_path / "app", f"root: {root}")


def test_reading_a_repository_runs_none_of_its_programs(tmp_path):
    commit(tmp_path, {"a.c": ""})
    git(tmp_path, "config", "core.fsmonitor", f"touch {tmp_path}/started #")
    assert list_copied(tmp_path) == ["a.c"]
    assert not (tmp_path / "started").exists()


def test_a_hosts_link_goes_with_its_library(tmp_path):
    write(tmp_path, {"u.c": "", "libu.so.1": ELF})
    (tmp_path / "libu.so").symlink_to("libu.so.1")
    assert plan_in(tmp_path).snapshot.links == {}
