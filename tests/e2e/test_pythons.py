"""The axis `python` and the setting `interpreter`."""

import hashlib

import pytest
from harness import ANSWER, Project
from python32 import make_archive


@pytest.mark.wine
def test_other_pythons(tmp_path):
    test = "import platform\ndef test_version(cell): assert platform.python_version().startswith(cell.axes['python']) and platform.platform()"
    matrix = "matrix: {include: [{python: 3.8}, {os: windows, python: 3.13}]}"
    ran = Project(tmp_path, matrix, {"test_a.py": test}).run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran


@pytest.mark.wine
def test_pytest_in_a_32_bit_windows_python(tmp_path):
    test = "import struct, sys\ndef test_width(): assert (sys.platform, struct.calcsize('P')) == ('win32', 4)"
    project = Project(
        tmp_path / "project", "matrix: {os: windows, bits: 32}", ANSWER | {"tests/test_b.py": test}
    )
    assert "python.org" in project.run().cell["reason"]
    archive = make_archive(tmp_path)
    given = f"{{archive: '{archive}', sha256: {hashlib.sha256(archive.read_bytes()).hexdigest()}}}"
    ran = project.write(
        {"matrix.yaml": f"matrix: {{os: windows, bits: 32}}\ninterpreter: {given}"}
    ).run()
    assert ran.outcomes() == {"test_answer": "passed", "test_width": "passed"}, ran


@pytest.mark.bits32
def test_an_interpreter_of_the_wrong_width_is_refused(tmp_path):
    ran = Project(tmp_path, "matrix: {bits: 32}\ninterpreter: /usr/bin/python3", ANSWER).run()
    assert "is a 64-bit Python" in ran.cell["reason"]


EXTENSION = """
    #include <Python.h>
    static PyModuleDef_Slot slots[] = {
    #ifdef IS_READY
        {Py_mod_gil, Py_MOD_GIL_NOT_USED},
    #endif
        {0, NULL}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "demo", NULL, 0, NULL, slots};
    PyMODINIT_FUNC PyInit_demo(void) { return PyModuleDef_Init(&module); }
    """


@pytest.mark.wine
def test_an_extension_that_turns_the_gil_on_gets_a_warning(tmp_path):
    matrix = """
        matrix:
          include: [{python: 3.13t}, {python: 3.14t}, {python: 3.14t, os: windows}, {libc: musl}]
        overrides: [{when: {python: 3.14t}, build: {cflags: -DIS_READY}}]
        """
    files = {
        "demo.c": EXTENSION,
        "setup.py": "from setuptools import *\nsetup(name='demo', ext_modules=[Extension('demo', ['demo.c'])])",
        "tests/test_a.py": "import sys, demo\ndef test_a(): print(sys._is_gil_enabled(), end='')",
    }
    ran = Project(tmp_path, matrix, files).run("--strict")
    assert ran.code == 0, ran
    assert [ran.tests(cell)["test_a"]["output"] for cell in ran.cells] == [
        "True",
        "False",
        "False",
        "True",
    ]
    assert [cell["facts"].get("free_threaded") for cell in ran.cells.values()] == [
        True,
        True,
        True,
        None,
    ]
    assert ran.out.count("importing demo turned the GIL back on") == 1
    assert "3.13t" in next(line for line in ran.out.splitlines() if "turned the GIL" in line)
