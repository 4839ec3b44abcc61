import pytest

from manycell.builders.diagnostics import explain
from manycell.diagnosis.symptoms import classified
from manycell.model.failures import Failure, Kind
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
    error = explain("failed", ProcessResult(1, output, 0), lambda name: name.removeprefix("/p/"))
    assert str(error) == f"failed: {message}"
    assert error.output.startswith(line.partition("\n")[0])


@pytest.mark.parametrize(
    ("line", "kind", "subject"),
    [
        ("/p/a.c:3:9: error: no x", Kind.COMPILE_ERROR, ""),
        ("/p/a.c:1:10: fatal error: sys/mman.h: No such file", Kind.MISSING_HEADER, "sys/mman.h"),
        ("/p/a.c:1:10: fatal error: 'bit' file not found", Kind.MISSING_HEADER, "bit"),
        (
            "a.c(1): fatal error C1083: Cannot open include file: 'u.h': No such file or directory",
            Kind.MISSING_HEADER,
            "u.h",
        ),
        ("a.c:(.text+0x5): undefined reference to `f'", Kind.UNDEFINED_SYMBOL, "f"),
        ("ld: b.o: multiple definition of `f'", Kind.LINK_ERROR, ""),
        ("/bin/sh: 1: flex: not found", Kind.MISSING_TOOL, "flex"),
        ("CMake Error at CMakeLists.txt:5 (message):\n  no\n", Kind.CONFIGURE_ERROR, ""),
    ],
)
def test_the_error_has_a_kind(line, kind, subject):
    error = explain("failed", ProcessResult(1, line, 0), lambda name: name.removeprefix("/p/"))
    stage = Stage("build", "failed", 0, str(error), error.output, failure=error.failure)
    assert classified(stage).failure == Failure(kind, subject)
