"""Every binary knows its lines, and moving them changes nothing."""

import pytest
from harness import CMAKE, Project

from manycell.artifacts.code_hash import hash_code

pytestmark = pytest.mark.no_cover

CELLS = (
    "matrix: {include: [{bits: 64}, {bits: 32}, {compiler: clang}, {arch: s390x}, {os: windows}]}\n"
)
CRASHING = """
    static inline int unpack(volatile int *at) {
        return *at + 1;
    }
    int work(int *at) {
        return unpack(at) * 2;
    }
"""
MAKEFILE = """
    CFLAGS = -O2 -fPIC
    all:
    \t$(CC) $(CFLAGS) -c src/demo.c
    \t$(AR) rcD libdemo.a demo.o
    \t$(CC) -shared -s demo.o -o libdemo$(MANYCELL_LIB_SUFFIX) $(LDFLAGS)
    \tstrip libdemo$(MANYCELL_LIB_SUFFIX)
"""


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
def test_a_crash_has_its_line_though_the_makefile_drops_flags_and_strips(tmp_path):
    test = "import sys\ndef test_work(cell):\n    cell.load('demo').work(None)"
    files = {"src/demo.c": CRASHING, "Makefile": MAKEFILE, "test_a.py": test}
    project = Project(tmp_path, CELLS, files)
    ran = project.run()
    for cell in ran.cells:
        (test,) = ran.tests(cell).values()
        assert (test["native_location"], test["location"]) == ("src/demo.c:2", "test_a.py:3"), ran
        assert "work (libdemo" in test["details"] and ") at src/demo.c:5" in test["details"]
    assert ran.out.count("CRASHED") == 1 and "at: src/demo.c:2" in ran.out

    def hashes(old, new):
        project.edit("src/demo.c", old, new)
        assert project.run("--build-only").code == 0
        files = sorted(tmp_path.glob(".manycell/cells/*/lib/libdemo.*"))
        assert len(files) == 10
        return [(hash_code(file), file.read_bytes()) for file in files]

    first = hashes("* 2", "* 2")
    moved = hashes("int work", "\n" * 300 + "int work")
    for before, after, changed in zip(first, moved, hashes("* 2", "* 4"), strict=True):
        assert before[0] == after[0] != changed[0] and before[1] != after[1]
    for file in tmp_path.glob(".manycell/cells/*/lib/libdemo.[sd]*"):
        (longer := tmp_path / f"{file.parts[-3]}.bin").write_bytes(file.read_bytes() + b"payload")
        assert hash_code(longer) != hash_code(file)


@pytest.mark.wine
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_function_that_windows_lacks_is_named_with_its_caller(tmp_path, compiler):
    source = "long sysconf(int);\nlong page_size(void) { return sysconf(30); }"
    matrix = f"matrix: {{os: [linux, windows], compiler: {compiler}}}"
    ran = Project(tmp_path, matrix, {"CMakeLists.txt": CMAKE, "demo.c": source}).run("--build-only")
    assert "Windows has no sysconf, which demo.c:2 calls" in ran.findings, ran
    assert "long" not in ran.findings


def test_strip_still_removes_what_it_is_told_to(tmp_path):
    files = {
        "app.c": "int twice(int n) { return 2 * n; }\nint main(void) { return 1; }",
        "t.c": "int twice(int);\nint main(void) { return twice(2) - 4; }",
        "Makefile": "t: app.o\n\tstrip -N main app.o\n\t$(CC) t.c app.o -o t\ncheck: t\n\t./t",
    }
    assert Project(tmp_path, "suites: {native: {kind: make}}", files).run().code == 0


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
def test_a_call_of_a_null_pointer_and_endless_recursion_have_their_lines(tmp_path):
    source = """
        int work(int (*step)(void)) {
            return step() + 1;
        }
        int deep(volatile char *old) { volatile char new[99] = {1}; return deep(new) + *new; }
    """
    test = "def test_{0}(cell):\n    cell.load('demo').{0}(None)\n"
    files = {"CMakeLists.txt": CMAKE, "demo.c": source}
    files["test_a.py"] = test.format("work") + test.format("deep")
    cells = "{bits: 64}, {bits: 32}, {arch: s390x}, {os: windows}"
    ran = Project(tmp_path, f"matrix: {{include: [{cells}]}}", files).run()
    for name, place in {"test_work": "demo.c:2", "test_deep": "demo.c:4"}.items():
        tests = [ran.tests(cell)[name] for cell in ran.cells]
        assert [test.get("native_location") for test in tests] == [place] * 4, ran


def test_clang_links_with_lto_and_writes_lines_that_an_old_valgrind_reads(tmp_path):
    files = {
        "t.c": "int main(void) { return 0; }",
        "Makefile": "t:\n\t$(CC) -Werror -flto -c t.c\n\t$(CC) -flto t.o -o t\n"
        "check: t\n\t./t && readelf -wi t | grep -B9 'clang version' | grep 'Version: *4'",
    }
    matrix = "matrix: {compiler: clang}\nsuites: {native: {kind: make}}"
    ran = Project(tmp_path, matrix, files).run()
    assert ran.code == 0, ran
