"""What a second build does after each kind of edit, with the host's CMake, Ninja and gcc."""

import re
import shutil
from pathlib import Path

import pytest
from build_samples import steps_in
from msgspec.structs import replace
from samples import write

from manycell.builders.cmake import get_inner_build_variables
from manycell.builders.cmake.system import CMake
from manycell.builders.tools import CMAKE, NINJA
from manycell.system.errors import StageError
from manycell.toolchains.base import Compilers

GCC = shutil.which("gcc")
# The first two lines spare CMake its slow checks of the compiler.
LISTS = """
    set(CMAKE_C_COMPILER_FORCED TRUE)
    set(CMAKE_C_COMPILER_ID_RUN TRUE)
    cmake_minimum_required(VERSION 3.21)
    project(demo C)
    set(CMAKE_DEPFILE_FLAGS_C "-MD -MT <DEP_TARGET> -MF <DEP_FILE>")
    add_custom_command(OUTPUT table.h COMMAND cp ${CMAKE_SOURCE_DIR}/table.py table.h)
    add_library(demo STATIC a.c b.c table.h)
    target_include_directories(demo PRIVATE ${CMAKE_BINARY_DIR})
"""
FILES = {
    "CMakeLists.txt": LISTS,
    "a.c": '#warning "look here"',
    "b.c": '#include "table.h"',
    "table.py": "",
}


@pytest.fixture(autouse=True)
def host_tools():
    if not (GCC and CMAKE.host_program and NINJA.host_program):
        pytest.skip("this needs gcc, CMake and Ninja on PATH")


class Build:
    """One build of the project in a folder, after these files have been written."""

    def __init__(self, folder: Path, files, matrix="{}"):
        steps = steps_in(folder, matrix, files, keeps_times=False)
        build = replace(steps.build, compilers=Compilers({"c": Path(GCC)}, "host"))
        self.tree = build.folders.build_tree
        try:
            self.output = CMake().run(build, replace(steps, build=build))
        finally:
            steps.copy.save()
        self.log = steps.provisioner.launcher.log.get_text()
        self.compiled_names = sorted(
            re.findall(r"(?m)^\[\d+/\d+\] Building .*/(\w+\.c)\.o", self.log)
        )

    @property
    def configuring(self):
        if "-DCMAKE_TOOLCHAIN_FILE" in self.log:
            return "afresh"
        return "in place" if "-GNinja" in self.log else "not at all"


def test_the_first_build_reports_its_binaries_and_inputs(tmp_path):
    build = Build(tmp_path, FILES)
    assert build.output.files == [build.tree / "libdemo.a"]
    assert {"a.c", "b.c", "table.h"} <= {file.name for file in build.output.compiler_inputs}
    inner_toolchain = Path(
        get_inner_build_variables(build.tree)["CMAKE_TOOLCHAIN_FILE"]
    ).read_text()
    assert inner_toolchain.startswith(f'include("{build.tree}/manycell-toolchain.cmake")\n')


@pytest.mark.parametrize(
    ("changes", "configuring", "compiled_names"),
    [
        ({}, "not at all", []),
        ({"b.c": "int b;"}, "in place", ["b.c"]),
        ({"table.py": "int table;"}, "in place", ["b.c"]),
        ({"data.txt": ""}, "afresh", ["b.c"]),
        ({"new.h": ""}, "afresh", ["a.c", "b.c"]),
    ],
)
def test_an_edit_causes_only_the_work_that_it_may_need(
    tmp_path, changes, configuring, compiled_names
):
    Build(tmp_path, FILES)
    build = Build(tmp_path, changes)
    assert build.configuring == configuring
    assert build.compiled_names == compiled_names
    assert "look here" in build.log


def test_a_generator_that_writes_the_same_again_causes_no_compiling(tmp_path):
    Build(tmp_path, FILES)
    build = Build(tmp_path, {"a.c": "int a;"})
    assert "Generating table.h" in build.log
    assert build.compiled_names == ["a.c"]
    assert "look here" not in build.log


def test_nothing_is_kept_after_a_header_outside_the_project_has_changed(tmp_path):
    write(tmp_path, {"outside.h": ""})
    Build(tmp_path, FILES | {"b.c": f'#include "{tmp_path}/outside.h"'})
    write(tmp_path, {"outside.h": "int outside;"})
    assert Build(tmp_path, {}).compiled_names == ["a.c", "b.c"]


def test_a_build_that_writes_to_its_sources_is_configured_afresh(tmp_path):
    Build(
        tmp_path, FILES | {"CMakeLists.txt": f"{LISTS}    file(TOUCH ${{CMAKE_SOURCE_DIR}}/stamp)"}
    )
    assert Build(tmp_path, {"b.c": "int b;"}).configuring == "afresh"


def test_a_failed_build_is_not_taken_for_up_to_date(tmp_path):
    for files in (FILES | {"b.c": "#error wrong"}, {}):
        with pytest.raises(StageError, match=r"build failed: b\.c:1: #error wrong"):
            Build(tmp_path, files)
