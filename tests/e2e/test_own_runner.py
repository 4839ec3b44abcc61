"""A suite's verdict is that of the project's own `make check`, `meson test` or ctest."""

import pytest
from harness import Project

CONFIGURE = """
    AC_INIT([demo], [1])
    AM_INIT_AUTOMAKE([foreign])
    AC_PROG_CC
    AC_CONFIG_FILES([Makefile old/Makefile])
    AC_OUTPUT
"""
SERVER = {
    "start": "sleep 100 > /dev/null 2>&1 < /dev/null & echo $! > server.pid",
    "use": "kill -0 $(cat server.pid)",
}
OVERRUNS = "#include <stdlib.h>\nint main(int n, char **w) { volatile char *p = malloc(n); return p[1] & 0; }"


def list_outcomes(ran, cell=None):
    return {
        test["id"]: test["outcome"] for test in (ran.cells[cell] if cell else ran.cell)["tests"]
    }


def test_automake_runs_its_tests_and_its_rules_in_its_own_order(tmp_path):
    files = SERVER | {
        "configure.ac": CONFIGURE,
        "Makefile.am": """
            SUBDIRS = . old
            LOG_COMPILER = sh
            check_PROGRAMS = overrun
            TESTS = start use loud hidden writes
            check-local: check-TESTS
            \tgrep -x right written
        """,
        "overrun.c": OVERRUNS,
        "loud": "yes | head -c 40000000",
        "hidden": "./overrun || true",
        "writes": "echo ${WORD-right} > written",
        "old/Makefile.am": "AUTOMAKE_OPTIONS = serial-tests\nTESTS_ENVIRONMENT = sh\nTESTS = hangs uses\n",
        "old/hangs": "test -z $WORD || sleep 100",
        "old/uses": "cd .. && sh use",
    }
    matrix = """
        matrix: {include: [{bits: 64}, {sanitizer: asan}]}
        pass_env: [WORD]
        suites: {check: {kind: make, timeout: 4}}
    """
    project = Project(tmp_path, matrix, files)
    ran = project.run()
    names = ["start", "use", "loud", "hidden", "writes", "old/hangs", "old/uses", "check"]
    passed = dict.fromkeys(names, "passed")
    assert list_outcomes(ran, "linux-64-gcc") == passed, ran
    assert list_outcomes(ran, "linux-64-gcc-asan") == passed | {"hidden": "failed"}, ran
    assert max(log.stat().st_size for log in project.in_copies("loud.log")) < 20_000_000

    project.edit("matrix.yaml", "timeout: 4", "timeout: 4, expect_fail: [old/hangs]")
    ran = project.run("sanitizer=none", WORD="bad")
    assert list_outcomes(ran) == passed | {"old/hangs": "xfailed", "check": "failed"}, ran


def test_automake_goes_on_after_a_test_that_does_not_compile(tmp_path):
    files = {
        "configure.ac": CONFIGURE,
        "Makefile.am": "SUBDIRS = . old\ncheck_PROGRAMS = broken good\nTESTS = broken good\n",
        "broken.c": "int 1;",
        "good.c": "int main(void) { return 0; }",
        "old/Makefile.am": "LOG_COMPILER = sh\nTESTS = known\ncheck-local: check-TESTS\n\tfalse\n",
        "old/known": "exit 1",
    }
    matrix = "suites: {check: {kind: make, expect_fail: [old/known]}}"
    project = Project(tmp_path, matrix, files)
    ran = project.run()
    expected = {"broken": "error", "good": "passed", "old/known": "xfailed", "check": "failed"}
    assert list_outcomes(ran) == expected and ran.tests()["check"]["location"] == "broken.c:1", ran
    project.write({"broken.c": files["good.c"]})
    ran = project.run()
    assert ran.cell["status"] == "partial" and "left out check-local" in ran.cell["reason"], ran


def test_meson_keeps_each_failure_of_a_repeat_and_a_server_under_a_sanitizer(tmp_path):
    files = SERVER | {
        "meson.build": """
            project('demo', 'c')
            executable('t', 't.c')
            sh = find_program('sh')
            test('start', sh, args: files('start'))
            test('use', sh, args: files('use'))
            test('second', sh, args: ['-c', 'mkdir seen'], suite: 'repeated')
        """,
        "t.c": "int main(void) { return 0; }",
    }
    matrix = """
        matrix: {sanitizer: asan}
        suites:
          once: {kind: meson, args: [--no-suite=repeated]}
          thrice: {kind: meson, args: [--suite=repeated, --repeat=3]}
    """
    ran = Project(tmp_path, matrix, files).run()
    assert ran.outcomes() == {"start": "passed", "use": "passed", "second": "failed"}, ran


def test_ctest_keeps_the_projects_time_limit_and_leaves_no_long_log(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo NONE)
        set(DART_TESTING_TIMEOUT 1 CACHE STRING "")
        include(CTest)
        add_test(NAME slow COMMAND sleep 20)
        add_test(NAME loud COMMAND sh -c "yes $(seq -s x 200) | head -c 40000000")
        set_tests_properties(loud PROPERTIES TIMEOUT 200)
    """
    ran = Project(tmp_path, "suites: {native: {kind: ctest}}", {"CMakeLists.txt": lists}).run()
    assert ran.outcomes() == {"slow": "timeout", "loud": "passed"}, ran
    sizes = [file.stat().st_size for file in tmp_path.glob(".manycell/**/*.log")]
    assert 1_000_000 < max(sizes) < 20_000_000


TARGETS = """
    all: t libl.so
    t: t.c ; $(CC) t.c -o t
    libl.so: t.c ; $(CC) -shared -fPIC t.c -o libl.so
    check: ; grep -r TODO . > /dev/null; nm t libl.so > /dev/null
    test: ; $(CC) t.c -L. -ll -o linked
    runtest: ; ./t one
    inner: ; $(MAKE) t
    deletes: ; $(CC) $(MOCKS) t.c -o gone && env -i PATH="$$PATH" ./gone && rm gone
    loads: ; LD_PRELOAD=./libl.so sh -c :
"""


@pytest.mark.qemu
@pytest.mark.wine
def test_a_make_target_must_run_or_load_the_cells_code(tmp_path):
    matrix = """
        matrix: {include: [{bits: 64}, {libc: musl}, {arch: s390x}, {os: windows}]}
        suites:
          usual: {kind: make}
          inner: {kind: make, args: inner}
          deletes: {kind: make, args: deletes}
        overrides:
          - {when: {os: linux, arch: x86, libc: default}, suites: {loads: {kind: make, args: loads}}, env: {MOCKS: -DMOCKS}}
          - {when: {os: windows}, suites: {usual: {enabled: false}}}
    """
    mocks = "#ifdef MOCKS\nlong syscall(long number, ...) { return *(long *)8; }\n#endif\n"
    files = {"Makefile": TARGETS, "t.c": mocks + "int main(int n, char **w) { return n != 1; }"}
    ran = Project(tmp_path, matrix, files).run()
    expected = {"usual": "failed", "inner": "partial", "deletes": "passed", "loads": "passed"}
    assert len(ran.cells) == 4, ran
    for cell in ran.cells.values():
        for stage in cell["stages"]:
            suite = stage["name"].removeprefix("test:")
            assert stage["status"] == expected.get(suite, "passed"), (cell["id"], stage, ran)
    tests = ran.tests("linux-64-gcc")
    assert "from `make runtest`" in tests["usual"]["message"] and "loads" in tests


def test_a_generator_does_not_make_a_lint_count_as_the_tests(tmp_path):
    files = {
        "Makefile": "all: t ; $(CC_FOR_BUILD) t.c -o generator\ncheck: ; wc t.c\ntest: ; ./t\n",
        "t.c": "int main(void) { return 1; }",
    }
    ran = Project(tmp_path, "suites: {native: {kind: make, retries: 1}}", files).run()
    assert ran.outcomes() == {"native": "failed"}, ran


def test_a_build_may_run_the_tests_itself(tmp_path):
    files = {
        "Makefile": "passed: t\n\t./t && touch passed\ncheck: passed\n\t@echo done\ntests: t\n",
        "t.c": "int main(void) { return 0; }",
    }
    project = Project(tmp_path, "suites: {native: {kind: make}}", files)
    assert [project.run().cell["status"] for _ in range(2)] == ["passed"] * 2


def test_a_make_target_is_judged_however_the_binaries_are_linked(tmp_path):
    makefile = """
        all:
        \t$(CC_FOR_BUILD) t.c -o generator && ./generator
        \t$(CC) -fPIC -c t.c && ld -shared t.o -o libdirect.so
        \t$(CC) -shared -nostdlib t.o -lc -o liblibtool.so
        \t/usr/bin/gcc t.c -o by-path
        lint: ; wc *.so by-path && ./generator
        direct: ; LD_PRELOAD=./libdirect.so sh -c :
        libtool: ; LD_PRELOAD=./liblibtool.so sh -c :
        runs: ; ./by-path
    """
    expected = {"lint": "partial", "direct": "passed", "libtool": "passed", "runs": "passed"}
    suites = {name: {"kind": "make", "args": name} for name in expected}
    files = {"Makefile": makefile, "t.c": "int main(void) { return 0; }"}
    ran = Project(tmp_path, f"suites: {suites}", files).run()
    stages = [stage for stage in ran.cell["stages"] if stage["name"].startswith("test:")]
    assert [stage["status"] for stage in stages] == list(expected.values()), ran


def test_a_lint_in_automakes_tests_does_not_stand_in_for_the_projects_others(tmp_path):
    files = {
        "configure.ac": CONFIGURE.replace(" old/Makefile", ""),
        "Makefile.am": "LOG_COMPILER = sh\nTESTS = lint\ncheck_PROGRAMS = t\n",
        "lint": "wc t.c",
        "t.c": "int main(void) { return 1; }",
    }
    project = Project(tmp_path, "suites: {check: {kind: make}}", files)
    assert project.run().cell["status"] == "partial"
    project.edit("Makefile.am", "check_PROGRAMS = t", "bin_PROGRAMS = t\ntest: ; ./t")
    assert project.run().cell["status"] == "partial"


@pytest.mark.qemu
def test_a_program_is_seen_to_run_on_each_processor(tmp_path):
    matrix = """
        matrix: {arch: [aarch64, armv7l, ppc64le, riscv64]}
        suites: {native: {kind: make}}
    """
    files = {"Makefile": "t:\ncheck: t ; ./t\n", "t.c": "int main(void) { return 0; }"}
    ran = Project(tmp_path, matrix, files).run()
    assert list(ran.statuses.values()) == ["passed"] * 4, ran
