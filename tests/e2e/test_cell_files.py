"""A cell works in files of its own, and in a home of its own."""

import json
import os
import subprocess
import sys

import pytest
from harness import ANSWER, CMAKE, Project
from snippets import CMAKE_START, NO_BUILD, TWO_CELLS

from manycell.host import machine

pytestmark = pytest.mark.no_cover


@pytest.mark.bits32
def test_a_scripts_program_is_the_cells_and_not_the_hosts(tmp_path):
    files = {
        "t.c": "int main(void) { return sizeof(long) != 8; }",
        "Makefile": "t: t.c",
        "go.sh": "./t",
    }
    project = Project(tmp_path, "matrix: {bits: [64, 32]}\nsuites: {c: {command: sh go.sh}}", files)
    subprocess.run(["make"], cwd=tmp_path, check=True)
    ran = project.run()
    assert ran.statuses == {"linux-64-gcc": "passed", "linux-32-gcc": "failed"}
    assert "copies lack" not in ran.out


def test_a_file_that_was_left_out_is_named_and_can_be_included(tmp_path):
    tests = """
        import glob, pytest
        def test_reads(): open("data/one.bin")
        @pytest.mark.parametrize("case", glob.glob("cases/*.json"))
        def test_cases(case): pass
        """
    project = Project(tmp_path, NO_BUILD, {"test_a.py": tests}).commit()
    project.write(
        {".gitignore": "reports\ndata\n*.json\n*.o", "data/one.bin": "", "cases/a.json": ""}
    )
    ran = project.write({"a.o": ""}).run()
    test = ran.tests()["test_reads"]
    assert (
        "lacks data/one.bin, since git ignores it; name it in `build: include`" in test["message"]
    )
    assert (test["location"], test["failure"]["kind"]) == ("test_a.py:2", "left_out")
    assert "copies lack cases/a.json, data/one.bin, which" in ran.out
    ran = project.write({"matrix.yaml": "build: {system: none, include: [data, cases]}"}).run()
    assert (ran.code, len(ran.tests()), "copies lack" in ran.out) == (0, 2, False)


def test_a_build_that_reaches_out_of_the_root_is_told_to_set_it(tmp_path):
    Project(
        tmp_path,
        files={
            "common/CMakeLists.txt": "add_library(demo SHARED demo.c)",
            "common/demo.c": "int a;",
        },
    )
    project = Project(
        tmp_path / "app",
        "{}",
        {"CMakeLists.txt": CMAKE_START + "add_subdirectory(../common common)"},
    )
    assert (
        "lacks ../common, since it lies outside `root`"
        in project.run("--build-only").cell["reason"]
    )
    assert project.write({"matrix.yaml": "root: .."}).run("--build-only").code == 0


@pytest.mark.wine
@pytest.mark.parametrize("system", ["linux", "windows"])
def test_ids_and_messages_have_the_users_paths_in_every_cell(tmp_path, system):
    tests = """
        import pytest
        @pytest.mark.parametrize("file", [__file__])
        def test_a(file): raise ValueError(file)
        """
    project = Project(tmp_path, f"matrix: {{os: {system}}}\n{NO_BUILD}", {"test_a.py": tests})
    (test,) = project.run().cell["tests"]
    assert ".manycell" not in json.dumps(test)
    assert f"{tmp_path}/test_a.py" in test["message"].replace("\\", "/")
    assert project.run("--test", test["id"]).cell["tests"][0]["outcome"] == "failed"


@pytest.mark.parametrize("above", [{"pytest.ini": "[pytest]\npythonpath = app"}, {"setup.py": ""}])
def test_pytest_is_not_led_to_the_users_files_from_above_the_root(tmp_path, above):
    Project(tmp_path, files=above)
    conftest = "import pathlib\npathlib.Path(__file__).with_name('loaded').touch()"
    files = {
        "conftest.py": conftest,
        "test_a.py": "import os\ndef test_a(): assert os.path.exists('loaded')",
    }
    project = Project(tmp_path / "app", NO_BUILD, files)
    assert (project.run().code, (project.root / "loaded").exists()) == (0, False)


@pytest.mark.wine
@pytest.mark.parametrize("system", ["linux", "windows"])
def test_tests_start_with_an_empty_home_and_their_packages_as_installed(tmp_path, system):
    tests = """
        import os, pathlib, pytest
        def test_a():
            for folder in (pathlib.Path.home(), os.environ.get("APPDATA", "."), pytest.__path__[0]):
                pathlib.Path(folder, f"mark-{len(str(folder))}").touch(exist_ok=False)
        """
    matrix = f"matrix: {{os: {system}}}\n{NO_BUILD}suites: {{a: ., b: .}}"
    project = Project(tmp_path, matrix, {"test_a.py": tests})
    assert [project.run().code for _ in range(2)] == [0, 0]


def test_builds_keep_the_users_home_and_tests_get_it_only_through_pass_env(tmp_path):
    (home := tmp_path / "home").mkdir()
    packages = f".local/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
    tool = f"#!{sys._base_executable}\nimport users_tool"
    Project(home, files={".local/bin/tool": tool, f"{packages}/users_tool.py": "", "mine": ""})
    (home / ".local/bin/tool").chmod(0o755)
    files = {"Makefile": "all:\n\ttest -e ~/mine\ncheck:\n\t@tool && echo $$HOME"}
    project = Project(tmp_path / "project", "suites: {a: {kind: make}}", files)
    env = {
        "HOME": home,
        "MANYCELL_CACHE": machine.get_cache_folder(),
        "PATH": f"{home}/.local/bin:{os.environ['PATH']}",
    }
    assert (
        project.run(**env).tests()["a"]["output"]
        == f"{project.root}/.manycell/cells/linux-64-gcc/home\n"
    )
    project.edit("matrix.yaml", "suites", "pass_env: HOME\nsuites")
    assert project.run(**env).tests()["a"]["output"] == f"{home}\n"


@pytest.mark.parametrize("line", ["./helper", "-e ./helper", "helper @ file://{}/helper"])
def test_a_local_package_is_built_in_the_copy(tmp_path, line):
    files = {
        "helper/pyproject.toml": "[project]\nname = 'helper'\nversion = '1'",
        "helper/value.py": "V = 1",
    }
    files["tests/test_a.py"] = "import value\ndef test_a(): assert value.V == 1"
    project = Project(tmp_path, f"{NO_BUILD}deps: ['{line.format(tmp_path)}']", files)
    assert project.run().code == 0
    assert project.write({"helper/value.py": "V = 2"}).run().outcomes() == {"test_a": "failed"}
    assert sorted(os.listdir(tmp_path / "helper")) == ["pyproject.toml", "value.py"]


def test_kept_files_reach_the_reports_through_the_cache_and_a_merge(tmp_path):
    script = "mkdir out; echo $1 $MANYCELL_AXIS_N > 'out/a b.png'; echo > out/other.txt"
    suites = "suites: {a: {command: sh go.sh a, keep: 'out/*.png'}, b: {command: sh go.sh b, keep: [out, none]}}"
    project = Project(tmp_path, TWO_CELLS + suites, {"go.sh": script}).commit()
    assert "'b' has left no file that matches none" in project.run().out
    cached = project.run("--changed")
    assert cached.cells["linux-64-gcc-n_2"]["cached"]
    assert project.git("status", "--short") == ""
    for ran in (cached, project.call("merge", "reports", "--reports", "all")):
        folder = ran.reports / "cells/linux-64-gcc-n_2/files"
        kept = {
            name: (folder / name).read_text() for name in ran.cells["linux-64-gcc-n_2"]["files"]
        }
        assert kept == {"out/a b.png": "a 2\n", "b/out/a b.png": "b 2\n", "out/other.txt": "\n"}


def test_a_write_to_shared_data_changes_no_other_cells_verdict(tmp_path):
    script = f"""
        touch {tmp_path}/$MANYCELL_AXIS_N
        while [ ! -e {tmp_path}/1 ] || [ ! -e {tmp_path}/2 ]; do sleep 0.05; done
        if [ $MANYCELL_AXIS_N = 1 ]; then echo x > large.bin; touch {tmp_path}/written; exit; fi
        while [ ! -e {tmp_path}/written ]; do sleep 0.05; done
        [ $(wc -c < large.bin) = 40000000 ]
        """
    files = {"go.sh": script, "large.bin": "", "other.bin": ""}
    project = Project(tmp_path / "project", TWO_CELLS + "suites: {a: {command: sh go.sh}}", files)
    for name in ("large.bin", "other.bin"):
        os.truncate(project.root / name, 40_000_000)
    first = project.run("-j2", "--fail-fast")
    second = project.run("-j2")
    assert (first.code, second.code, (project.root / "large.bin").stat().st_size) == (
        0,
        0,
        40_000_000,
    )
    assert ["a cell wrote to large.bin" in ran.out for ran in (first, second)] == [True, False]
    assert (
        len(
            {file.stat().st_ino for file in project.root.glob(".manycell/cells/*/src/**/other.bin")}
        )
        == 1
    )


def test_only_exec_works_in_the_users_folder(tmp_path):
    tests = "import os\ndef test_a():\n    open('out.txt', 'w').write(os.environ['MANYCELL_ID'])\n    assert 0"
    project = Project(
        tmp_path, "{}", {"CMakeLists.txt": CMAKE, "demo.c": ANSWER["demo.c"], "test_a.py": tests}
    )
    assert project.run().code == 1
    project.call("explain", "--max-seconds", "2")
    assert not (tmp_path / "out.txt").exists()
    project.call("exec", "linux-64-gcc", "--", "pytest", "-q", "test_a.py")
    assert (tmp_path / "out.txt").read_text() == "linux-64-gcc"


def test_an_ignored_path_in_a_flag_is_copied_with_a_warning(tmp_path):
    files = {"Makefile": "all:\n\ttest -e gen/config.h", ".git/info/exclude": "gen"}
    project = (
        Project(tmp_path, "build: {cflags: -Igen}").commit().write(files | {"gen/config.h": ""})
    )
    ran = project.run("--build-only")
    assert (ran.code, "the cells get your gen, which git ignores" in ran.out) == (0, True), ran
