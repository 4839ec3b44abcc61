"""Other people's projects: each build system, native dependencies, and a first start."""

import subprocess
import sys

import pytest
from harness import ANSWER, REPOSITORY, Project, environment
from uv import find_uv_bin

FOUR = "matrix: {bits: [64, 32], include: [{arch: s390x}, {os: windows}]}\n"
EXTENSION = (
    (REPOSITORY / "examples/python/widths/native.c")
    .read_text()
    .replace("sizeof(long)", "SIZEOF_SIZE_T + BONUS")
)
CHECK = "import struct, _native\ndef test_width(): assert _native.long_bits() == 8 * struct.calcsize('P') + 5"
BACKENDS = {
    "cython": {
        "pyproject.toml": '[build-system]\nrequires = ["setuptools", "Cython"]',
        "setup.py": "from setuptools import setup\nfrom Cython.Build import cythonize\nsetup(name='demo', ext_modules=cythonize('_native.pyx'))",
        "_native.pyx": "cdef extern from *:\n    int BONUS\ndef long_bits(): return 8 * sizeof(size_t) + BONUS",
    },
    "scikit-build-core": {
        "pyproject.toml": '[build-system]\nrequires = ["scikit-build-core"]\nbuild-backend = "scikit_build_core.build"\n[project]\nname = "demo"\nversion = "1"',
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
            Python_add_library(_native MODULE native.c WITH_SOABI)
            install(TARGETS _native DESTINATION .)
            """,
        "native.c": EXTENSION,
    },
    "meson-python": {
        "pyproject.toml": '[build-system]\nrequires = ["meson-python"]\nbuild-backend = "mesonpy"\n[project]\nname = "demo"\nversion = "1"',
        "meson.build": "project('demo', 'c')\nimport('python').find_installation(pure: false).extension_module('_native', 'native.c', install: true)",
        "native.c": EXTENSION,
    },
}


@pytest.mark.parametrize("name", ["cmake", "meson", "command", "python"])
def test_the_examples(tmp_path, name):
    project = Project.copy_of(f"examples/{name}", tmp_path).commit()
    ran = project.run()
    assert ran.statuses == {"linux-64-gcc": "passed", "windows-64-mingw": "passed"}, ran
    assert {cell["tools"]["build system"] for cell in ran.cells.values()} == {name}
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("backend", BACKENDS)
def test_python_backends_on_four_targets(tmp_path, backend):
    matrix = FOUR + "build: {cflags: -DBONUS=5}"
    ran = Project(tmp_path, matrix, BACKENDS[backend] | {"tests/test_a.py": CHECK}).run()
    assert list(ran.statuses.values()) == ["passed"] * 4, ran


def test_a_version_from_git_extras_and_tests_inside_the_package(tmp_path):
    project = Project.copy_of("examples/python", tmp_path)
    project.edit("pyproject.toml", '["setuptools>=74.1"]', '["setuptools>=74.1", "setuptools-scm"]')
    more = 'dynamic = ["version"]\ndependencies = ["six"]\noptional-dependencies = {test = ["widths[more]"], more = ["idna"], other = ["no-such-thing"]}\n[tool.setuptools_scm]'
    project.edit("pyproject.toml", 'version = "1.0"', more)
    test = """
        import importlib.metadata, subprocess, sys
        import idna, six, widths
        def test_installed():
            assert importlib.metadata.version("widths") == "2.5"
            assert "site-packages" in widths.__file__
            subprocess.run([sys.executable, "-c", "import widths"], check=True)
        """
    matrix = "matrix: {os: [linux, windows]}\nbuild: {extras: test}\nsuites: {a: widths/tests}"
    project.write(
        {"widths/tests/__init__.py": "", "widths/tests/test_a.py": test, "matrix.yaml": matrix}
    )
    project.commit().git("tag", "v2.5")
    ran = project.run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran


def test_a_wheel_without_native_code_fails_unless_allowed(tmp_path):
    setup = "from setuptools import *\nsetup(name='a', ext_modules=[Extension('a', ['a.c'], optional=True)])"
    project = Project(
        tmp_path,
        "matrix:",
        {"setup.py": setup, "a.c": "nonsense", "test_a.py": "def test_a(): assert 1"},
    )
    assert "no native code" in project.run().cell["reason"]
    assert project.write({"matrix.yaml": "build: {allow_pure: true}"}).run().code == 0


def test_numpy_comes_from_debian_where_pypi_has_no_wheel(tmp_path):
    test = "import numpy\ndef test_lapack(): assert numpy.linalg.inv([[2.0]]) == 0.5"
    project = Project(tmp_path, FOUR + "deps: [numpy]", {"test_a.py": test})
    ran = project.run()
    assert list(ran.statuses.values()) == ["passed"] * 4, ran
    matrix = "matrix: {bits: 32, python: [default, 3.13]}\ndeps: [numpy>=2]"
    ran = project.write({"matrix.yaml": matrix}).run()
    assert ran.statuses == {"linux-32-gcc": "failed", "linux-32-gcc-py3.13": "passed"}, ran
    reason = ran.cells["linux-32-gcc"]["reason"]
    assert "no fitting wheel of numpy for linux-i686" in reason and "`python: 3.13`" in reason


def test_a_build_that_fails_with_debians_numpy_says_that_it_is_too_old(tmp_path):
    files = {
        "pyproject.toml": "[build-system]\nrequires = ['setuptools', 'numpy>=2']",
        "setup.py": "from setuptools import *\nsetup(name='a', ext_modules=[Extension('a', ['a.c'])])",
        "a.c": "#error this needs NumPy 2",
    }
    reason = Project(tmp_path, "matrix: {bits: 32}", files).run().cell["reason"]
    assert "no fitting wheel of numpy" in reason and "a.c:1" in reason


def test_a_package_is_built_where_debians_is_too_old(tmp_path):
    test = """
        import importlib.metadata, markupsafe._speedups
        def test_version():
            assert [each.version for each in importlib.metadata.distributions(name="markupsafe")] == ["3.0.3"]
    """
    matrix = "matrix: {bits: 32}\ndeps: [markupsafe==3.0.3]"
    ran = Project(tmp_path, matrix, {"test_a.py": test}).run()
    assert ran.outcomes() == {"test_version": "passed"}, ran


def test_a_wheel_built_with_rust_loads_under_wine(tmp_path):
    test = "import rpds\ndef test_hashing(): assert rpds.HashTrieMap({1: 2})[1] == 2"
    ran = Project(tmp_path, "matrix: {os: windows}\ndeps: [rpds-py]", {"test_a.py": test}).run()
    assert ran.outcomes() == {"test_hashing": "passed"}, ran


def test_a_program_that_windows_lacks_is_named(tmp_path):
    test = "import subprocess\ndef test_diff(): subprocess.run(['diff', 'a', 'b'])"
    ran = Project(tmp_path, "matrix: {os: windows}", {"test_a.py": test}).run()
    assert ran.tests()["test_diff"]["message"].endswith("'diff'"), ran


def test_native_dependencies(tmp_path):
    cmake = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        find_package(ZLIB REQUIRED)
        list(APPEND CMAKE_FIND_LIBRARY_SUFFIXES .dll)
        find_package(LAPACK REQUIRED)
        find_package(Threads REQUIRED)
        add_library(demo SHARED demo.c)
        target_link_libraries(demo ZLIB::ZLIB LAPACK::LAPACK Threads::Threads)
        """
    source = """
        #include <pthread.h>
        #include <zlib.h>
        void dgesv_(int *, int *, double *, int *, int *, double *, int *, int *);
        static void *solve(void *b) {
            int one = 1, pivot, info;
            double a = 2;
            dgesv_(&one, &one, &a, &one, &pivot, b, &one, &info);
            return 0;
        }
        int answer(void) {
            pthread_t thread;
            double b = 84;
            pthread_create(&thread, 0, solve, &b);
            pthread_join(thread, 0);
            return crc32(0, (const Bytef *)"a", 1) == 0xe8b7be43 ? b : 0;
        }
        """
    matrix = """
        matrix: {os: [linux, windows], include: [{bits: 32}]}
        overrides:
          - {when: {os: linux, bits: 64}, native_deps: {conda: [zlib, "liblapack=*=*openblas"]}}
          - {when: {os: windows}, native_deps: {conda: [zlib, libopenblas]}}
          - {when: {bits: 32}, native_deps: {debian: [zlib1g-dev, liblapack-dev]}}
        """
    ran = Project(tmp_path, matrix, ANSWER | {"CMakeLists.txt": cmake, "demo.c": source}).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


def test_a_makefile_gets_the_cells_compiler_whatever_it_says(tmp_path):
    files = ANSWER | {
        "Makefile": "CC = gcc\nlibdemo.so: demo.c\n\t$(CC) -shared $(CFLAGS) -o $@ $<\n"
    }
    files["demo.c"] = "int answer(void) { return __clang__ ? 42 : 0; }"
    project = Project(tmp_path, "matrix: {compiler: clang}\nbuild: {system: command}", files)
    subprocess.run(["make", "CFLAGS=-D__clang__=0"], cwd=tmp_path, check=True)
    assert project.run().code == 0


def test_command_suites(tmp_path):
    script = """
        import sys
        cases = '<testcase classname="c" name="a"/><testcase name="b"><failure message="no"/></testcase>'
        open(sys.argv[1], "w").write(f"<testsuite>{cases}</testsuite>")
        sys.exit(1)
        """
    matrix = """
        suites:
          imported: {command: [python, write.py, "{junit}"]}
          stale: {command: "true", junit: old.xml}
          plain: {command: sh -c "exit 0"}
          slow: {command: sleep 600, timeout: 1}
        """
    files = {"write.py": script, "old.xml": '<testsuite><testcase name="old"/></testsuite>'}
    ran = Project(tmp_path, matrix, files).run()
    assert ran.outcomes() == {
        "a": "passed",
        "b": "failed",
        "stale": "error",
        "plain": "passed",
        "slow": "timeout",
    }, ran


@pytest.mark.parametrize("how", ["wheel", "git"])
def test_installed_elsewhere_init_works_at_once(tmp_path, how):
    def uv(*arguments):
        subprocess.run(
            [find_uv_bin(), "-q", *map(str, arguments)],
            check=True,
            env=environment(UV_SYSTEM_CERTS=1),
        )

    source = Project.copy_of("runner", tmp_path / "source/runner").root.parent
    Project(
        source,
        files={name: (REPOSITORY / name).read_text() for name in ("pyproject.toml", "README.md")},
    ).commit()
    if how == "wheel":
        uv("build", "--wheel", source, "-o", tmp_path)
    uv("venv", "-p", sys.executable, tmp_path / "venv")
    uv(
        "pip",
        "install",
        "-p",
        tmp_path / "venv",
        next(tmp_path.glob("*.whl"), f"git+{source.as_uri()}"),
    )
    project = Project.copy_of(
        "examples/python" if how == "git" else "examples/cmake", tmp_path / "project"
    )
    (project.root / "matrix.yaml").unlink()

    def call(name, *arguments):
        return project.finish(
            project.start(*arguments, program=[str(tmp_path / "venv/bin" / name)])
        )

    assert call("manycell", "init").out.count("Wrote") == 2
    words, count = ([], 12) if how == "wheel" else (["-s", "cell(linux-32-gcc)"], 1)
    ran = call("nox", *words)
    assert (ran.code, list(ran.statuses.values())) == (0, ["passed"] * count), ran
    project.write({"noxfile.py": "mine"})
    assert call("manycell", "init").out.count("Kept") == 2
    assert (project.root / "noxfile.py").read_text() == "mine"
