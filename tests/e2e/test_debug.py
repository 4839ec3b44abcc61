"""`manycell debug`, with a real gdb."""

import pytest
from harness import CMAKE, Project

FILES = {
    "CMakeLists.txt": CMAKE
    + """
        enable_testing()
        add_executable(check check.c)
        target_link_libraries(check demo)
        add_test(NAME crash COMMAND sh -c "$<TARGET_FILE:check> && $<TARGET_FILE:check> 'a b'")
    """,
    "demo.c": "int unpack(volatile int *at) {\n    return *at + 1;\n}",
    "check.c": "int unpack(int *);\nint main(int n, char **w) { return n > 1 && w[1][1] == ' ' && unpack(0); }",
    "test_a.py": "def test_good(): pass\ndef test_null(cell):\n    cell.load('demo').unpack(None)",
}
MATRIX = """
    matrix: {include: [{bits: 32}, {arch: s390x}, {cpu: Nehalem}, {os: windows}]}
    suites: {native: {kind: ctest}, tests: test_a.py}
"""


@pytest.mark.parametrize(
    ("cell", "test"),
    [
        ("linux-32-gcc", "crash"),
        ("linux-32-gcc", "test_a.py"),
        ("linux-64-gcc-s390x", "crash"),
        ("linux-64-gcc-s390x", "*null"),
        ("linux-64-gcc-nehalem", "crash"),
    ],
)
def test_gdb_stops_at_the_crash_with_its_source(tmp_path, cell, test):
    project = Project(tmp_path, MATRIX, FILES)
    done = project.call("debug", cell, "--test", test, "--", "-batch", "-ex", "print at")
    assert "2\t    return *at + 1;" in done.out and "(volatile int *) 0x0" in done.out, done
    assert f"at {tmp_path}/demo.c:2" in done.out, done
    assert not project.processes() and not (tmp_path / ".manycell/cells").exists()


def test_the_users_own_commands_can_come_first(tmp_path):
    project = Project(tmp_path, MATRIX, FILES)
    words = ["-batch", "-ex", "break main", "-ex", "run"]
    done = project.call("debug", "linux-64-gcc-s390x", "--test", "crash", "--", *words)
    assert "Breakpoint 1, main" in done.out and "SIGSEGV" not in done.out, done
    assert project.call("debug", "linux-32-gcc").code == 2
    assert "matches none" in project.call("debug", "linux-32-gcc", "--test", "none").out


def test_under_wine_it_shows_the_stack_and_says_what_it_cannot(tmp_path):
    done = Project(tmp_path, MATRIX, FILES).call("debug", "windows-64-mingw", "--test", "*null")
    assert done.code == 3 and "at demo.c:2" in done.out and "cannot follow" in done.out, done
