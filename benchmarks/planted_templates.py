"""The files that planted.py puts around a bug's code to make a small project of it."""

from typing import NamedTuple

SUFFIX_PLACEHOLDER = ".C"
"""In a build file, this stands for the suffix of the bug's language, such as `.c` or `.cpp`."""

STANDARD_INCLUDES = """\
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
"""
PYTHON_INCLUDE = "#include <Python.h>\n"
PYTHON_MODULE_DEFINITION = """
static PyMethodDef methods[] = {{"parse", parse, METH_VARARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "lib", 0, -1, methods};
PyMODINIT_FUNC PyInit_lib(void) { return PyModule_Create(&module); }
"""
PYTEST_FILE_START = """\
import struct
from ctypes import *
def test_lib(cell):
"""

_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.21)
project(planted)
add_library(lib SHARED src/lib.C)
if(EXISTS ${CMAKE_SOURCE_DIR}/check.C)
  enable_testing()
  add_executable(check check.C)
  target_link_libraries(check lib)
  add_test(NAME check COMMAND check)
endif()
"""
_MESON_BUILD = """\
project('planted', 'c')
test('check', executable('check', 'check.C', link_with: static_library('lib', 'src/lib.C')))
"""
_MAKEFILE = """\
CFLAGS = -O2
t: check.C src/lib.C
\t$(CC) $(CFLAGS) -o $@ $^
check: t
\t./t
"""
_CONFIGURE_AC = """\
AC_INIT([planted], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
AC_PROG_CC
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""
_MAKEFILE_AM = """\
bin_PROGRAMS = t
t_SOURCES = check.C src/lib.C
TESTS = t
"""
_SETUP_PY = """\
from setuptools import Extension, setup
setup(name="lib", version="1", packages=[], ext_modules=[Extension("lib", ["src/lib.C"])])
"""


class BuildTemplate(NamedTuple):
    """The way in which one build system builds and tests a small project."""

    suite_kind: str
    """The kind of suite that runs a test which is written in C."""
    files: dict[str, str]


BUILD_TEMPLATES = {
    "cmake": BuildTemplate("ctest", {"CMakeLists.txt": _CMAKE_LISTS}),
    "meson": BuildTemplate("meson", {"meson.build": _MESON_BUILD}),
    "make": BuildTemplate("make", {"Makefile": _MAKEFILE}),
    "autotools": BuildTemplate(
        "make", {"configure.ac": _CONFIGURE_AC, "Makefile.am": _MAKEFILE_AM}
    ),
    "python": BuildTemplate("pytest", {"setup.py": _SETUP_PY}),
}
