"""The worked steps of CONTRIBUTING.md, applied to a copy of the source."""

import re
import shutil
import subprocess

import pytest
from harness import ANSWER, CMAKE, REPOSITORY, Project

pytestmark = pytest.mark.no_cover

WIDTH = {
    "CMakeLists.txt": CMAKE,
    "demo.c": "#include <time.h>\nint width(void) { return 8 * sizeof(time_t); }",
    "tests/test_a.py": "def test_a(cell): assert cell.load('demo').width() == 64",
}


@pytest.fixture
def follow(tmp_path):
    """Gives a project with the section's matrix, and the variables that select the changed copy."""

    def follow(title, files):
        section = (REPOSITORY / "CONTRIBUTING.md").read_text().partition(f"## {title}\n")[2]
        patch, matrix = re.findall(r"```(?:diff|yaml)\n(.*?)```", section, re.DOTALL)[:2]
        copy = shutil.copytree(REPOSITORY / "runner", tmp_path / "copy/runner")
        command = ["git", "apply", "--unidiff-zero"]
        subprocess.run(command, input=patch, text=True, cwd=copy.parent, check=True)
        env = {"PYTHONPATH": copy, "COVERAGE_PROCESS_CONFIG": ""}
        return Project(tmp_path / "project", matrix, files), env

    return follow


@pytest.mark.qemu
def test_a_platform_is_one_row(follow):
    tests = "add_executable(tool tool.c)\nenable_testing()\nadd_test(NAME tool COMMAND tool)"
    tool = "int main(void) { return __mips != 64; }"
    files = ANSWER | {"CMakeLists.txt": CMAKE + tests, "tool.c": tool}
    project, env = follow("Adding a platform", files)
    ran = project.run("--strict", **env)
    assert (ran.code, ran.cell["id"], ran.cell["runtime"]) == (
        0,
        "linux-64-gcc-mips64el",
        "qemu",
    ), ran
    assert ran.outcomes() == {"tool": "passed"}
    facts = ran.cell["facts"]
    (library, _) = ran.cell["binaries"]
    assert (facts["arch"], facts["char_signed"], library["arch"]) == ("mips64el", True, "mips64el")


@pytest.mark.bits32
def test_an_axis_is_one_module(follow):
    project, env = follow("Adding an axis", WIDTH)
    ran = project.run(**env)
    assert ran.statuses == {
        "linux-32-gcc": "failed",
        "linux-32-gcc-time64": "passed",
        "linux-64-gcc": "passed",
    }, ran
    assert "and abi is the default" in ran.findings
    assert "only 32-bit Linux" in project.call("list", "--all", "abi=TIME64", **env).out
    project.write({"matrix.yaml": "matrix: {api: [mine]}"})
    assert project.call("list", **env).out == "linux-64-gcc-api_mine\n"


def test_all_that_an_axis_gives_reaches_the_suites_and_ends_a_cached_pass(follow):
    check = "import os, shutil\ndef test_a(): assert os.environ['A'] + os.environ['B'] == '11' and 'tools' in shutil.which('nasm')"
    cmake = CMAKE + 'enable_testing()\nadd_test(NAME c COMMAND sh -c "test $A$B = 11")'
    project, env = follow(
        "Adding an axis", WIDTH | {"tests/test_a.py": check, "CMakeLists.txt": cmake}
    )
    suites = "{py: tests, native: {kind: ctest}, shell: {command: [sh, -c, 'test $A$B = 11']}}"
    project.write({"matrix.yaml": f"suites: {suites}"})
    source = Project(env["PYTHONPATH"])
    old = "flags=_FLAGS[cell[ABI]]"
    for a, b, outcome in (
        (1, 1, "passed"),
        (1, 22, "failed"),
        (1, 1, "passed"),
        (333, 1, "failed"),
    ):
        new = f"env={{'A': '{a}'}}, prefix=('env', 'B={b}'), tools=('nasm',)"
        source.edit("manycell/axes/abi.py", old, old := new)
        ran = project.run("--changed", **env)
        assert list(ran.outcomes().values()) == [outcome] * 3, ran


def test_a_kind_of_suite_is_one_module(follow):
    files = {"smoke/a.sh": 'test -e "$MANYCELL_LIB_DIR/libdemo.so"', "smoke/b.sh": "exit 3"}
    project, env = follow("Adding a kind of suite", ANSWER | files)
    ran = project.run(**env)
    assert (ran.code, ran.outcomes()) == (1, {"smoke/a.sh": "passed", "smoke/b.sh": "failed"}), ran


def test_an_instrument_is_one_folder(follow):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
            unsigned on_stack, *on_heap = malloc(4096);
            printf("%x %x", on_stack, *on_heap);
            return 1;
        }
        """
    makefile = "CFLAGS = -O0\nt: t.c\n\t$(CC) $(CFLAGS) t.c -o t\ncheck: t\n\t./t"
    project, env = follow("Adding an instrument", {"t.c": source, "Makefile": makefile})
    (test,) = project.run(**env).tests().values()
    assert "fefefefe 55555555" in test["output"]
    assert test["message"].count("unset memory was filled with a pattern") == 1
