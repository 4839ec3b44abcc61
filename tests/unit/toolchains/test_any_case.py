"""Headers that a project includes under a spelling which only Windows accepts."""

from pathlib import Path

import pytest
from samples import plan_in, write

from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.process import Launcher
from manycell.toolchains import any_case
from manycell.toolchains.base import Compilers

# It prints what `gcc -M` does, where a space in a path is escaped.
COMPILER = """#!/bin/sh
printf '%s\\n' "null.o: /dev/null ${0%/*}/mingw\\\\ w64/winapifamily.h"
"""
SYSTEM_HEADERS = ("winapifamily.h", "windows.h", "shlobj.h", "GL/gl.h")
ALWAYS_ADDED = {"Windows.h": "#include <windows.h>\n", "python.h": "#include <Python.h>\n"}


@pytest.fixture
def make_variables(tmp_path):
    """A function that returns the variables for a project with these files."""

    def make(files, env):
        write(tmp_path / "mingw w64", dict.fromkeys(SYSTEM_HEADERS, ""))
        write(tmp_path, {"gcc": COMPILER})
        (tmp_path / "gcc").chmod(0o755)
        compilers = Compilers({"c": tmp_path / "gcc"}, "host")
        plan = plan_in(write(tmp_path / "project", files))
        provisioner = Provisioner(Store(tmp_path / "cache"), Launcher())
        return any_case.make_any_case_variables(compilers, plan.folders, env, provisioner)

    return make


def read_headers(variables):
    """Return the text of each generated header, by the name that includes it."""
    folder = Path(variables["C_INCLUDE_PATH"])
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*.h")}


@pytest.mark.parametrize(
    ("files", "added"),
    [
        ({"a.c": "#include <ShlObj.h>"}, {"ShlObj.h": "shlobj.h"}),
        ({"a.c": "#include <gl\\GL.h>"}, {"gl\\GL.h": "GL/gl.h"}),
        ({"CMakeLists.txt": "check_include_file(ShlObj.h HAS)"}, {"ShlObj.h": "shlobj.h"}),
        ({"a.pyx": 'cdef extern from "ShlObj.h":'}, {"ShlObj.h": "shlobj.h"}),
        ({"a.c": "#include <shlobj.h>\n#include <Unknown.h>"}, {}),
        ({"README.md": "#include <ShlObj.h>"}, {}),
        ({"a.c": '#include "ShlObj.h"', "ShlObj.h": ""}, {}),
        ({"a.c": '#include "shlobj.h"', "ShlObj.h": ""}, {}),
        ({"a.c": '#include "UTIL.h"', "x/util.h": "", "y/Util.h": ""}, {}),
    ],
)
def test_a_misspelt_system_header_leads_to_the_real_one(make_variables, files, added):
    expected = {spelling: f"#include <{name}>\n" for spelling, name in added.items()}
    assert read_headers(make_variables(files, {})) == ALWAYS_ADDED | expected


def test_a_misspelt_header_of_the_project_leads_to_the_cells_copy(make_variables, tmp_path):
    files = {"a.c": '#include "X/UTIL.h"', "x/util.h": "", "y/util.h": ""}
    headers = read_headers(make_variables(files, {}))
    copy = plan_in(tmp_path / "project").folders.project / "x/util.h"
    assert headers == ALWAYS_ADDED | {"X/UTIL.h": f'#include "{copy}"\n'}


def test_the_folder_comes_before_the_users_own(make_variables):
    variables = make_variables({"a.c": ""}, {"CPLUS_INCLUDE_PATH": "/mine", "OTHER": "1"})
    folder = variables["C_INCLUDE_PATH"]
    assert variables == {"C_INCLUDE_PATH": folder, "CPLUS_INCLUDE_PATH": f"{folder}:/mine"}
