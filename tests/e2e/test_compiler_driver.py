"""Every compilation reaches the cell's compiler, with the cell's flags."""

import os
import subprocess
import tarfile

import pytest
from harness import ANSWER, Project, from_conda
from snippets import FAILS_UNDER_CLANG

pytestmark = pytest.mark.no_cover

WHO = """
    #include <stdio.h>
    int main(void) {
    #ifdef __clang__
        return !printf("clang\\n");
    #endif
        return !printf("gcc\\n");
    }
    """


def test_every_name_of_a_compiler_reaches_the_cells(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gcc-99").symlink_to("/usr/bin/gcc")
    names = ["gcc", "cc", "g++", "c++", "clang", "gcc-99"]
    files = {
        "who.c": WHO,
        "Makefile": "all:\n" + "".join(f"\t{name} -xc who.c -o by-{name}\n" for name in names),
        "all.sh": 'gcc who.c -o "$TMPDIR/in-suite"; for who in "$MANYCELL_LIB_DIR"/* "$TMPDIR/in-suite"; do "$who"; done',
    }
    project = Project(
        tmp_path / "project",
        "matrix: {compiler: [gcc, clang]}\nsuites: {a: {command: sh all.sh}}",
        files,
    )
    ran = project.run(PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    for family in ("gcc", "clang"):
        assert ran.tests(f"linux-64-{family}")["a"]["output"].split() == [family] * 7, ran


def test_a_compiler_that_calls_gcc_by_name_does_not_call_itself(tmp_path):
    project = Project(
        tmp_path,
        "matrix: {compiler: mine}\ncompilers: {mine: ./mpicc}\nbuild: {timeout: 60}",
        ANSWER | {"mpicc": '#!/bin/sh\nexec gcc "$@"'},
    )
    (tmp_path / "mpicc").chmod(0o755)
    assert project.run().code == 0


@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("host_tools", ["1", "0"])
def test_the_build_machines_compiler_is_named_by_its_path(tmp_path, host_tools):
    makefile = """
        HOSTCC = gcc
        all:
        \t$(HOSTCC) who.c -o first && ./first && "$$CC_FOR_BUILD" who.c -o second && ./second && rm first second
        \tcase "$$CC_FOR_BUILD" in /*) gcc who.c -o who;; esac
        """
    matrix = "matrix: {include: [{arch: s390x}, {os: windows}, {compiler: clang}]}\nsuites: {a: {command: who}}"
    ran = Project(tmp_path, matrix, {"who.c": WHO, "Makefile": makefile}).run(
        MANYCELL_HOST_TOOLS=host_tools
    )
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


@pytest.mark.parametrize("form", ["archive", "folder"])
def test_deps_from_source_are_built_with_the_cells_compiler(tmp_path, form):
    files = {
        "who/setup.py": "from setuptools import *\nsetup(name='who', version='1', ext_modules=[Extension('who', ['who.c'])])",
        "who/who.c": f"/* {tmp_path} */\n#ifdef __clang__\nint is_clang = 1;\n#else\nint is_clang;\n#endif",
        "test_a.py": """
            import ctypes, importlib.util
            def test_a(cell):
                library = ctypes.CDLL(importlib.util.find_spec("who").origin)
                assert ctypes.c_int.in_dll(library, "is_clang").value == (cell.axes["compiler"] == "clang")
            """,
    }
    dep = f"who @ {(tmp_path / 'who-1.tar.gz').as_uri()}" if form == "archive" else "./who"
    project = Project(
        tmp_path,
        f"matrix: {{compiler: [gcc, clang]}}\ndeps: ['{dep}']\nsuites: {{a: test_a.py}}",
        files,
    )
    with tarfile.open(tmp_path / "who-1.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "who", "who-1")
    for words in (["-j1"], ["--recreate", "compiler=clang"], ["compiler=gcc"]):
        ran = project.run(*words)
        assert set(ran.statuses.values()) == {"passed"}, ran


def test_a_makefile_gets_the_cells_compiler_whatever_it_says(tmp_path):
    files = ANSWER | {
        "Makefile": "CC = gcc\nlibdemo.so: demo.c\n\t$(CC) -shared $(CFLAGS) -o $@ $<\n"
    }
    files["demo.c"] = "int answer(void) { return __clang__ ? 42 : 0; }"
    project = Project(tmp_path, "matrix: {compiler: clang}\nbuild: {system: command}", files)
    subprocess.run(["make", "CFLAGS=-D__clang__=0"], cwd=tmp_path, check=True)
    assert project.run().code == 0


def test_the_users_flags_come_after_the_build_types(tmp_path):
    source = "int answer(void) {\n#if defined __OPTIMIZE__ || !defined NDEBUG\nreturn 0;\n#endif\nreturn sizeof WORDS + 38; }"
    project = Project(
        tmp_path, """build: {cflags: [-O0, '-DWORDS="a b"']}""", ANSWER | {"demo.c": source}
    )
    assert project.run().code == 0


def test_ccache_is_used_where_present(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ccache").symlink_to(from_conda("ccache") / "bin/ccache")
    project = Project(tmp_path / "project", f"env: {{CCACHE_DIR: '{tmp_path}/kept'}}", ANSWER)
    for _ in range(2):
        assert (
            project.run(
                "--build-only", "--recreate", PATH=f"{tmp_path}/bin:{os.environ['PATH']}"
            ).code
            == 0
        )
    counts = subprocess.check_output(
        [tmp_path / "bin/ccache", "-d", tmp_path / "kept", "--print-stats"], text=True
    )
    assert "direct_cache_hit\t1" in counts


def kinds(ran):
    return [stage["failure"]["kind"] for stage in ran.cell["stages"] if stage["status"] == "failed"]


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        ("/usr/bin/gcc t.c -o t", ["wrong_compiler"]),
        ("/usr/bin/gcc t.c -o helper && $(CC) t.c -o t", []),
        ("@$(CC) -fno-ident t.c -o t", []),
    ],
)
def test_a_compiler_named_by_its_path(tmp_path, recipe, expected):
    files = {"t.c": FAILS_UNDER_CLANG, "Makefile": f"all:\n\t{recipe}"}
    assert (
        kinds(Project(tmp_path, "matrix: {compiler: clang}", files).run("--build-only")) == expected
    )


@pytest.mark.parametrize("folder", ["12:30", "my project"])
def test_the_cells_compiler_is_found_whatever_the_projects_path(tmp_path, folder):
    makefile = "FOUND := $(shell command -v cc)\ncheck:\n\t$(FOUND) who.c -o who\n\t@./who"
    matrix = (
        "matrix: {compiler: clang}\nbuild: {system: none}\nsuites: {a: {command: make -s check}}"
    )
    ran = Project(tmp_path / folder, matrix, {"who.c": WHO, "Makefile": makefile}).run()
    assert (ran.code, ran.tests()["a"]["output"]) == (0, "clang\n"), ran
