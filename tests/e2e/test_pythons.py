"""The axis `python` and the setting `interpreter`."""

import hashlib
import shutil
from pathlib import Path

import pytest
from harness import ANSWER, Project, provisioner

from manycell.axes.libc import Libc
from manycell.platforms.platform import PLATFORMS
from manycell.pyenv import sources


@pytest.mark.wine
def test_other_pythons(tmp_path):
    test = "import platform\ndef test_version(cell): assert platform.python_version().startswith(cell.axes['python']) and platform.platform()"
    matrix = "matrix: {include: [{python: 3.8}, {os: windows, python: 3.13}]}"
    ran = Project(tmp_path, matrix, {"test_a.py": test}).run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran


WIN32_TESTS = """
    import ctypes, struct, sys
    def test_width():
        assert (sys.platform, struct.calcsize("P")) == ("win32", 4)
    def test_callback():
        assert ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int)(lambda number: number / 2)(3) == 1.5
    def test_modules():
        import _asyncio, _decimal, _elementtree, _multiprocessing, socket, unicodedata, zlib
        assert zlib.decompress(zlib.compress(b"text")) == b"text"
    """


@pytest.mark.wine
@pytest.mark.xdist_group("win32-python")
def test_a_32_bit_windows_cell_has_a_python_for_which_pypis_wheels_work(tmp_path):
    test = """
        import cmath, numpy, pytest
        import psutil  # Its wheel is for the stable ABI, and so needs python3.dll.
        @pytest.mark.parametrize("name", "exp log sqrt sin cos tan sinh cosh tanh".split())
        def test_complex(name):
            for z in (0.5 + 2j, -3 - 0.25j, -4 + 0j, 30 + 1j):
                assert getattr(numpy, name)(z) == pytest.approx(getattr(cmath, name)(z), rel=1e-14)
                assert getattr(numpy, name)(numpy.complex64(z)) == pytest.approx(getattr(cmath, name)(z), rel=1e-5)
        def test_special_values():
            for z in (complex(1, cmath.inf), complex(5e-324, 0), complex(-cmath.inf, 1)):
                assert numpy.sqrt(z) == cmath.sqrt(z)
            assert numpy.exp(complex(-cmath.inf, cmath.inf)) == 0
        def test_power():
            assert numpy.power(1 + 2j, 0.5j) == pytest.approx((1 + 2j) ** 0.5j)
        """
    matrix = "matrix: {os: windows, bits: 32}\ndeps: [numpy, psutil==7.0.0]"
    files = ANSWER | {"tests/test_b.py": WIN32_TESTS, "tests/test_c.py": test}
    ran = Project(tmp_path, matrix, files).run()
    assert (ran.cell["status"], list(ran.outcomes().values())) == ("passed", ["passed"] * 15), ran


@pytest.mark.wine
def test_python_3_13_for_32_bit_windows(tmp_path):
    matrix = "matrix: {os: windows, bits: 32, python: 3.13}"
    ran = Project(tmp_path, matrix, ANSWER | {"tests/test_b.py": WIN32_TESTS}).run()
    assert (ran.cell["status"], ran.cell["facts"]["python"][:4]) == ("passed", "3.13"), ran


@pytest.mark.wine
@pytest.mark.xdist_group("win32-python")
def test_an_embeddable_package_serves_as_the_interpreter(tmp_path):
    source = sources.choose_default_python(PLATFORMS["windows", "x86", 32], None, True, Libc())
    built = source.locate(provisioner()).parent
    package = tmp_path / "package"
    unwanted = shutil.ignore_patterns("venv", "__pycache__")
    shutil.copytree(built / "Lib", tmp_path / "library", ignore=unwanted)
    shutil.copytree(built / "DLLs", package)
    shutil.make_archive(package / "python311", "zip", tmp_path / "library")
    for name in ("python.exe", "python3.dll", "python311.dll"):
        shutil.copy(built / name, package)
    (package / "python311._pth").write_text("python311.zip\n.\n")
    archive = Path(shutil.make_archive(tmp_path / "python", "zip", package))

    given = f"{{archive: '{archive}', sha256: {hashlib.sha256(archive.read_bytes()).hexdigest()}}}"
    matrix = f"matrix: {{os: windows, bits: 32}}\ninterpreter: {given}"
    ran = Project(tmp_path / "project", matrix, ANSWER | {"tests/test_b.py": WIN32_TESTS}).run()
    assert list(ran.outcomes().values()) == ["passed"] * 4, ran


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
