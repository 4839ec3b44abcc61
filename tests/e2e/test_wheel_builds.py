"""The usual ways of writing an extension, and wheels that were made elsewhere."""

import shutil

import pytest
from harness import REPOSITORY, Project
from snippets import FOREIGN_TARGETS

TEST = {
    "tests/test_answer.py": "import answer\n\ndef test_value():\n    assert answer.value() == 42\n"
}

BY_HAND = """
    #include <Python.h>
    %s
    static PyObject *value(PyObject *self, PyObject *none) { %s }
    static PyMethodDef methods[] = {{"value", value, METH_NOARGS}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "answer", NULL, -1, methods};
    PyMODINIT_FUNC PyInit_answer(void) { %s return PyModule_Create(&module); }
"""

PLAIN = BY_HAND % ("", "return PyLong_FromLong(42);", "")


def package(requires, imports, arguments, backend="setuptools.build_meta"):
    return {
        "pyproject.toml": f"[build-system]\nrequires = {requires}\nbuild-backend = '{backend}'\n[project]\nname = 'answer'\nversion = '1'\n",
        "setup.py": f"import sys\nfrom setuptools import Extension, setup\n{imports}\nsetup(py_modules=[], {arguments})\n",
    }


BINDINGS = {
    "pybind11": package(
        ["setuptools", "pybind11"],
        "from pybind11.setup_helpers import Pybind11Extension",
        "ext_modules=[Pybind11Extension('answer', ['answer.cpp'], cxx_std=17)]",
    )
    | {
        "answer.cpp": '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(answer, m) { m.def("value", [] { return 42; }); }\n'
    },
    "nanobind": package(["scikit-build-core", "nanobind"], "", "", "scikit_build_core.build")
    | {
        "answer.cpp": '#include <nanobind/nanobind.h>\nNB_MODULE(answer, m) { m.def("value", [] { return 42; }); }\n',
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(answer CXX)
            find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
            find_package(nanobind CONFIG REQUIRED)
            nanobind_add_module(answer answer.cpp)
            install(TARGETS answer LIBRARY DESTINATION .)
        """,
    },
    "cffi": package(["setuptools", "cffi"], "", "cffi_modules=['build_ffi.py:ffi']")
    | {
        "build_ffi.py": "import cffi\nffi = cffi.FFI()\nffi.cdef('int value(void);')\nffi.set_source('answer', 'int value(void) { return 42; }')\n",
        "tests/test_answer.py": "from answer import lib\n\ndef test_value():\n    assert lib.value() == 42\n",
        "matrix.yaml": "deps: [cffi]\n",
    },
    "numpy": package(
        ["setuptools", "numpy"],
        "import numpy",
        "ext_modules=[Extension('answer', ['answer.c'], include_dirs=[numpy.get_include()])]",
    )
    | {
        "answer.c": BY_HAND
        % (
            "#include <numpy/arrayobject.h>",
            "return PyArray_Arange(42, 43, 1, NPY_INT);",
            "import_array();",
        ),
        "matrix.yaml": "deps: [numpy]\n",
    },
}


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("pybind11", "{os: windows}"),
        ("cffi", "{bits: 32}"),
        ("nanobind", "{arch: s390x}"),
        ("numpy", "{arch: s390x}"),
    ],
)
def test_it_builds_and_imports_in_a_foreign_cell(tmp_path, name, cell):
    """The backends that these use are tested on every kind of target below."""
    files = TEST | BINDINGS[name]
    settings = files.pop("matrix.yaml", "")
    ran = Project(tmp_path, f"matrix: {cell}\n{settings}", files).run()
    assert ran.cell["status"] == "passed", ran


@pytest.mark.bits32
def test_the_numpy_of_debians_next_release_has_its_headers(tmp_path):
    """There they are behind a link."""
    matrix = {"matrix.yaml": "matrix: {bits: 32, python: 3.13}\ndeps: [numpy>=2]"}
    ran = Project(tmp_path, FOREIGN_TARGETS, TEST | BINDINGS["numpy"] | matrix).run()
    assert ran.statuses == {"linux-32-gcc-py3.13": "passed"}, ran


@pytest.mark.parametrize(
    ("shipped", "deps"),
    [(["space.pkg"], []), (["space.pkg", "space.pkg.tests"], []), (["space.pkg"], ["./older"])],
)
def test_tests_inside_a_namespace_package_get_the_built_one(tmp_path, shipped, deps):
    extension = "Extension('space.pkg.native', ['a.c'])"
    files = {
        "a.c": '#include <Python.h>\nstatic PyModuleDef module = {PyModuleDef_HEAD_INIT, "native"};\n'
        "PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&module); }",
        "setup.py": "from setuptools import *\nsetup(name='a', package_dir={'': 'src'}, "
        f"packages={shipped}, ext_modules=[{extension}])",
        "older/setup.py": "from setuptools import setup\nsetup(name='older', packages=['space'])",
        "older/space/__init__.py": "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)",
        "src/space/pkg/__init__.py": "from . import native",
        "src/space/pkg/tests/__init__.py": "",
        "src/space/pkg/tests/test_a.py": """
            from .. import native
            def test_name(): assert __name__ == "space.pkg.tests.test_a"
            def test_values(): assert len(native.__name__) == 0
            """,
    }
    ran = Project(tmp_path, f"suites: {{a: src/space/pkg/tests}}\ndeps: {deps}", files).run()
    assert ran.outcomes() == {"test_name": "passed", "test_values": "failed"}, ran
    assert "assert 16 == 0" in ran.out


@pytest.mark.wine
def test_msvcs_flags_and_spellings_serve_mingw_and_clang(tmp_path):
    flags = ["/O2", "/EHsc", "/std:c++17", "/DANSWER=42", "/bigobj", "/wd4996", "/Zc:__cplusplus"]
    arguments = f"extra_compile_args={flags}, extra_link_args=['/LTCG', 'ShLwApi.lib'], libraries=['Ws2_32'], include_dirs=[__import__('os').path.abspath('INCLUDE')]"
    files = package(
        ["setuptools"],
        "__import__('subprocess').check_call(['make', 'plain.c'])",
        f"ext_modules=[Extension('answer', ['answer.cpp', 'plain.c'], {arguments})]",
    )
    headers = "#include <Windows.h>\n#include <Shlwapi.h>\n#include <own.h>\nstatic_assert(__cplusplus == 201703);"
    body = 'return PyLong_FromLong(ANSWER + htons(ZERO) + StrToIntA("0"));'
    files |= {
        "answer.cpp": BY_HAND % (headers, body, ""),
        "Makefile": "plain.c:\n\techo 'int plain;' > $@\n",
        "include/own.h": "#define ZERO 0\n",
    }
    project = Project(tmp_path, "matrix: {os: [windows], compiler: [mingw, clang]}", files | TEST)
    for _ in range(2):
        ran = project.run()
        assert list(ran.statuses.values()) == ["passed"] * 2, ran
        assert "MSVC's /wd4996 /Zc:__cplusplus /LTCG; dropped" in ran.out


def test_build_requirements_are_added_and_replaced(tmp_path):
    checks = "import six, idna\nassert six.__version__ == '1.16.0'"
    files = package(
        ["setuptools", "Six>=1.17"], checks, "ext_modules=[Extension('answer', ['answer.c'])]"
    )
    project = Project(
        tmp_path, "build: {requires: [six==1.16.0]}", files | TEST | {"answer.c": PLAIN}
    )
    assert "No module named 'idna'" in project.run().cell["reason"]
    project.edit("matrix.yaml", "]", ", idna]")
    assert (ran := project.run()).code == 0, ran


def test_what_cannot_be_built_here_is_skipped_with_its_reason(tmp_path):
    ran = Project(
        tmp_path / "rust", FOREIGN_TARGETS, package(["maturin>=1"], "", "", "maturin")
    ).run()
    assert ran.code == 3 and all(
        "a Rust extension" in cell["reason"] and cell["status"] == "skipped"
        for cell in ran.cells.values()
    ), ran
    files = package(["setuptools"], "", "")
    files["pyproject.toml"] += "requires-python = '>=3.12'\n"
    ran = Project(tmp_path / "new", "matrix: {bits: [32]}", files).run()
    assert (
        ran.cell["status"] == "skipped"
        and "needs Python >=3.12, and this cell has 3.11" in ran.cell["reason"]
    )


@pytest.mark.qemu
@pytest.mark.wine
def test_ready_made_wheels_are_tested_in_the_cells_that_they_claim(tmp_path):
    source = BY_HAND % (
        "",
        '__asm__ volatile("vpaddd %ymm0, %ymm0, %ymm0"); return PyLong_FromLong(42);',
        "",
    )
    files = package(["setuptools"], "", "ext_modules=[Extension('answer', ['answer.c'])]") | {
        "answer.c": source
    }
    maker = Project(
        tmp_path / "maker", "matrix: {os: [linux, windows], python: [3.11]}", files | TEST
    )
    assert maker.run("--build-only").code == 0
    (folder := tmp_path / "wheel house").mkdir()
    for wheel in maker.root.glob(".manycell/cells/*/build/**/*.whl"):
        shutil.copy(wheel, folder / wheel.name.replace("-linux_", "-manylinux_2_17_"))
    cells = "{cpu: Haswell}, {cpu: Nehalem}, {os: windows}, {bits: 32}"
    matrix = f"matrix: {{include: [{cells.replace('}', ', python: 3.11}')}, {{python: 3.13}}]}}\nsuites: {{tests: tests, native: {{kind: ctest}}}}"
    project = Project(
        tmp_path / "tester", matrix, TEST | {"setup.py": "raise SystemExit('built')\n"}
    )
    ran = project.run("--wheels", folder)
    assert list(ran.statuses.values()) == ["passed", "failed", "passed", "skipped", "skipped"], ran
    _, old_cpu, _, narrow, newer = ran.cells.values()
    assert old_cpu["tests"][0]["message"].startswith("SIGILL in value")
    assert old_cpu["rerun"][2:4] == ["--wheels", str(folder)]
    assert "no wheel in wheel house is for linux-i686" in narrow["reason"]
    assert "no wheel fits this cell's Python 3.13" in newer["reason"]
    empty = project.run("--wheels", "tests")
    assert empty.code == 2 and "there is no .whl file" in empty.out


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


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("backend", BACKENDS)
def test_python_backends_on_three_foreign_targets(tmp_path, backend):
    matrix = FOREIGN_TARGETS + "build: {cflags: -DBONUS=5}"
    ran = Project(tmp_path, matrix, BACKENDS[backend] | {"tests/test_a.py": CHECK}).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


@pytest.mark.wine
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
