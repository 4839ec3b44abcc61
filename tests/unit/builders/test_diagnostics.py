from textwrap import dedent

import pytest
from build_samples import read_recording

from manycell.builders.diagnostics import make_build_error
from manycell.builders.diagnostics.last_step import FailedCall
from manycell.diagnosis.symptoms import classify_record
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Stage
from manycell.system.process import ProcessResult


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("/p/src/a b.c:3:9: error: no x", "src/a b.c:3: no x"),
        ("/p/a.cu(7): error: no y", "a.cu:7: no y"),
        ("/p/a.c(7,2): fatal error C1083: no z", "a.c:7: no z"),
        ("/p/a.f90:4:2:\n\n    4 | x\n      | 1\nError: no w", "a.f90:4: no w"),
        ("CMake Error at CMakeLists.txt:5 (message):\n  no\n  v\n", "CMakeLists.txt:5: no v"),
        ("CMake Error at CMakeLists.txt:5 (message):\n  \n\n  no t\n", "CMakeLists.txt:5: no t"),
        ("/p/a.c:2: undefined reference to `f'", "a.c:2: undefined reference to `f'"),
        (
            "ld: /p/a.c:2:(.text+0x9): undefined reference to `f'",
            "a.c:2: undefined reference to `f'",
        ),
        (
            "ld.lld: error: undefined symbol: f\n>>> referenced by a.c:2 (/p/a.c:2)",
            "a.c:2: undefined symbol: f",
        ),
        ("meson.build:2:0: ERROR: no u", "meson.build:2: no u"),
        (
            "a.c:(.text+0x5): undefined reference to `f'\ncollect2: error: ld returned 1",
            "undefined reference to `f'",
        ),
    ],
)
def test_the_first_real_error_is_shown(line, message):
    output = (
        f"cc -Werror=format -c error.c\n/p/a.c:1:1: warning: error-prone\n{line}\n" + "noise\n" * 99
    )
    error = make_build_error(
        "failed", ProcessResult(1, output, 0), lambda name: name.removeprefix("/p/")
    )
    assert str(error) == f"failed: {message}"
    assert error.output.startswith(line.partition("\n")[0])


@pytest.mark.parametrize(
    ("line", "kind", "subject"),
    [
        ("/p/a.c:3:9: error: no x", FailureKind.COMPILE_ERROR, ""),
        (
            "/p/a.c:1:10: fatal error: sys/mman.h: No such file",
            FailureKind.MISSING_HEADER,
            "sys/mman.h",
        ),
        ("/p/a.c:1:10: fatal error: 'bit' file not found", FailureKind.MISSING_HEADER, "bit"),
        (
            "a.c(1): fatal error C1083: Cannot open include file: 'u.h': No such file or directory",
            FailureKind.MISSING_HEADER,
            "u.h",
        ),
        ("a.c:(.text+0x5): undefined reference to `f'", FailureKind.UNDEFINED_SYMBOL, "f"),
        ("ld: b.o: multiple definition of `f'", FailureKind.LINK_ERROR, ""),
        ("/bin/sh: 1: flex: not found", FailureKind.MISSING_TOOL, "flex"),
        ("CMake Error at CMakeLists.txt:5 (message):\n  no\n", FailureKind.CONFIGURE_ERROR, ""),
    ],
)
def test_the_error_has_a_kind(line, kind, subject):
    error = make_build_error(
        "failed", ProcessResult(1, line, 0), lambda name: name.removeprefix("/p/")
    )
    stage = Stage("build", "failed", 0, str(error), error.output, failure=error.failure)
    assert classify_record(stage).failure == Failure(kind, subject)


def explain_recording(name):
    result = ProcessResult(2, read_recording(name), 0)
    return make_build_error("failed", result, lambda name: name.removeprefix("/p/"))


@pytest.mark.parametrize(
    ("recording", "kind", "message"),
    [
        (
            "gcc-error",
            FailureKind.COMPILE_ERROR,
            "bad.c:4: \u2018y\u2019 undeclared (first use in this function)",
        ),
        (
            "gcc-no-header",
            FailureKind.COMPILE_ERROR,
            "header.c:1: absent.h: No such file or directory",
        ),
        ("clang-error", FailureKind.COMPILE_ERROR, "bad.c:4: use of undeclared identifier 'y'"),
        (
            "gfortran-error",
            FailureKind.COMPILE_ERROR,
            "bad.f90:3: Symbol 'x' at (1) has no IMPLICIT type",
        ),
        ("ld-undefined-with-line", FailureKind.LINK_ERROR, "main.c:3: undefined reference to `f'"),
        ("ld-undefined", FailureKind.LINK_ERROR, "undefined reference to `f'"),
        (
            "ld-duplicate",
            FailureKind.LINK_ERROR,
            "multiple definition of `main'; one.o:one.c:(.text+0x0): first defined here",
        ),
        (
            "ld-no-library",
            FailureKind.LINK_ERROR,
            "cannot find -labsent: No such file or directory",
        ),
        ("lld-undefined-with-line", FailureKind.LINK_ERROR, "main.c:3: undefined symbol: f"),
        ("lld-undefined", FailureKind.LINK_ERROR, "undefined symbol: f"),
        ("lld-no-library", FailureKind.LINK_ERROR, "unable to find library -labsent"),
        ("make-no-program", FailureKind.OTHER, "flexx: No such file or directory"),
        ("sh-no-program", FailureKind.OTHER, "bisonn: not found"),
        (
            "cmake-message",
            FailureKind.CONFIGURE_ERROR,
            "CMakeLists.txt:3: This project needs a compiler that supports atomic operations on sixteen bytes, and this one does not",
        ),
        (
            "cmake-no-package",
            FailureKind.CONFIGURE_ERROR,
            'Could NOT find BISON (missing: BISON_EXECUTABLE) (Required is at least version "99")',
        ),
        (
            "cmake-broken-compiler",
            FailureKind.LINK_ERROR,
            "cannot find -labsent: No such file or directory",
        ),
        (
            "meson-no-program",
            FailureKind.CONFIGURE_ERROR,
            "meson.build:2: Program 'flexx' not found or not executable",
        ),
    ],
)
def test_the_error_of_a_real_tool_is_found(recording, kind, message):
    error = explain_recording(recording)
    assert str(error) == f"failed: {message}"
    assert error.failure == Failure(kind)


@pytest.mark.parametrize(
    ("recording", "location", "first_line"),
    [
        ("clang-error", "bad.c:4", "bad.c:4:14: error: use of undeclared identifier 'y'"),
        ("gfortran-error", "bad.f90:3", "bad.f90:3:3:"),
        ("lld-undefined-with-line", "main.c:3", "ld.lld: error: undefined symbol: f"),
        ("make-no-program", "", "make: flexx: No such file or directory"),
    ],
)
def test_the_excerpt_starts_where_the_error_does(recording, location, first_line):
    error = explain_recording(recording)
    assert error.location == location
    assert error.output.splitlines()[0] == first_line


def test_without_a_known_error_the_end_of_the_output_is_shown():
    error = explain_recording("make-no-reason")
    assert str(error) == (
        "failed: Makefile:8: the command for 'quiet' ended with exit code 3 after printing: checking"
    )
    assert error.output == "checking\nmake: *** [Makefile:8: quiet] Error 3"


def describe(output, *calls, code=2):
    result = ProcessResult(code, dedent(output).lstrip("\n"), 0)
    return str(make_build_error("failed", result, lambda name: name, calls)).removeprefix(
        "failed: "
    )


def test_a_probe_that_configure_has_survived_is_not_the_error():
    output = """
        checking for epoll... probe.c:1:10: fatal error: sys/epoll2.h: No such file or directory
        no
        ./configure: line 9: git: command not found
        checking for zlib... no
        configure: error: zlib is needed
    """
    assert describe(output, code=1) == "configure: error: zlib is needed"


def test_a_make_that_a_script_has_survived_is_not_the_error():
    output = """
        make: *** No rule to make target 'clean'.  Stop.
        gen: error: no input
    """
    assert describe(output, code=1) == "gen: error: no input"


def test_the_first_failure_of_a_parallel_make_is_the_error():
    output = """
        p.y:3.1-4: error: syntax error
        make[1]: *** [Makefile:4: p.c] Error 1
        make[1]: *** Waiting for unfinished jobs....
        b.c:9:1: error: later
        make[1]: *** [Makefile:7: b.o] Error 1
        make: *** [Makefile:2: all] Error 2
    """
    assert describe(output) == "p.y:3: syntax error"


def test_only_ninjas_failed_step_is_searched():
    output = """
        [1/3] Generating a.h
        gen: error: harmless
        [2/3] Generating b.h
        FAILED: b.h
        cd /p && gen b.h
        the table is full
        ninja: build stopped: subcommand failed.
    """
    assert describe(output) == "the command for 'b.h' failed after printing: the table is full"


def test_a_compiler_that_setuptools_blames_is_the_error_although_others_have_gone_on():
    messages = "a.c:1:1: error: no x\n"
    output = f"{messages}gcc -c b.c\nerror: command '/bin/gcc' failed with exit code 1\n"
    assert describe(output, FailedCall(1, "", "a.o", messages, True), code=1) == "a.c:1: no x"


def test_a_probe_of_setup_py_is_not_the_error():
    messages = "omp.c:1:1: fatal error: omp.h: No such file or directory\n"
    output = f"{messages}Traceback (most recent call last):\nRuntimeError: needs libfoo\n"
    call = FailedCall(1, "", "omp.o", messages, False)
    assert describe(output, call, code=1) == "RuntimeError: needs libfoo"


def test_an_unrelated_missing_program_is_not_blamed_for_a_missing_header():
    output = """
        git describe > version.txt
        /bin/sh: 1: git: not found
        a.c:1:10: fatal error: zlib.h: No such file or directory
        make: *** [Makefile:3: a.o] Error 1
    """
    assert describe(output) == "a.c:1: zlib.h: No such file or directory"


@pytest.mark.parametrize(
    ("last_words", "message"),
    [
        ("the table is odd", "exit code 127 after printing: the table is odd"),
        ("WARNING: 'gen' is missing on your system.", "gen: not found"),
    ],
)
def test_a_missing_program_ends_a_script_only_if_the_script_says_no_more_of_other_things(
    last_words, message
):
    output = f"/bin/sh: 1: gen: not found\n{last_words}\nmake: *** [Makefile:3: all] Error 127\n"
    assert describe(output).endswith(message)


@pytest.mark.parametrize(
    ("recipe", "printed", "ending"),
    [
        ("$(CC) t.c && false", "gcc t.c && false", "and gave no reason"),
        ("true && \\\n\t./check $@", "true && \\\n./check all", "and gave no reason"),
        ("./check $@", "./check all\nit is odd", "after printing: it is odd"),
        ("$(CHECK)", "it is odd", "after printing: it is odd"),
    ],
)
def test_makes_echo_of_a_command_is_not_what_the_command_printed(tmp_path, recipe, printed, ending):
    (tmp_path / "Makefile").write_text(f"all:\n\t{recipe}\n")
    result = ProcessResult(2, f"{printed}\nmake: *** [Makefile:2: all] Error 1\n", 0)
    assert str(make_build_error("failed", result, str, cwd=tmp_path)).endswith(ending)
