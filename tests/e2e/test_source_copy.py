"""A build in a cell's copy of the project goes as it would in the project, and changes nothing."""

import subprocess

import pytest
from harness import Project

from manycell.system import trees

START = "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\nenable_testing()\n"
PROGRAM = "add_executable(t t.c)\nadd_test(NAME t COMMAND t)\n"
CTEST = "suites: {a: {kind: ctest}}"
MAIN = "int main(void) { return 0; }"


def git_in(folder, words, variable="unused"):
    where = "WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/" + folder
    return f"execute_process(COMMAND git {words} {where} OUTPUT_VARIABLE {variable} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)\n"


@pytest.mark.parametrize(
    "build",
    [
        {
            "CMakeLists.txt": START
            + git_in("ext", "reset --hard")
            + git_in("ext", "apply ../fix.patch")
            + "add_executable(t ext/t.c)"
        },
        {
            "Makefile": "t:\n\tcd ext && git reset --hard && git apply ../fix.patch\n\t$(CC) ext/t.c -o t"
        },
    ],
    ids=["cmake", "make"],
)
def test_git_patches_the_copy_of_a_submodule_and_spares_the_users_work(tmp_path, build):
    inner = Project(tmp_path / "inner", files={"t.c": "int main(void) { return 1; }\n"}).commit()
    patch = inner.write({"t.c": f"{MAIN}\n"}).git("diff")
    files = {"fix.patch": patch, "mine.txt": "committed"} | build
    project = Project(tmp_path / "project", "suites: {a: {command: t}}", files).commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../inner", "ext")
    before = project.write({"mine.txt": "not committed"}).git("status", "--short")
    assert [project.run().code for _ in range(2)] == [0, 0]
    assert (project.git("status", "--short"), "mine.txt" in before) == (before, True)


@pytest.mark.parametrize("folder", [".", "inner", "worktree"])
def test_git_answers_in_the_copy_as_in_the_project(tmp_path, folder):
    lists = START + git_in(".", "describe --tags", "tag") + git_in(".", "ls-files *.c", "files")
    lists += 'add_test(NAME "${tag}-${files}" COMMAND true)'
    top = Project(tmp_path / "top")
    project = Project(
        top.root / folder.replace("worktree", "."), CTEST, {"CMakeLists.txt": lists, "t.c": MAIN}
    )
    top.commit().git("tag", "v1")
    if folder == "worktree":
        top.git("worktree", "add", "-q", "../other")
        project = Project(tmp_path / "other")
    assert project.run().outcomes() == {"v1-t.c": "passed"}
    top.git("tag", "-d", "v1")
    top.git("tag", "v2")
    assert project.run().outcomes() == {"v2-t.c": "passed"}


LAYOUTS = {
    "sources in the reports folder": {
        "app/CMakeLists.txt": START + PROGRAM.replace("t.c", "reports/t.c"),
        "app/reports/t.c": MAIN,
    },
    "scripts in a used build folder": {
        "app/CMakeLists.txt": START + "include(build/mine.cmake)",
        "app/build/mine.cmake": PROGRAM,
        "app/build/CMakeCache.txt": "",
        "app/t.c": MAIN,
    },
    "a search above": {
        "app/CMakeLists.txt": START
        + "file(GLOB_RECURSE all ${CMAKE_SOURCE_DIR}/../*.cc)\nenable_language(CXX)\n"
        + PROGRAM.replace("t.c", "${all}"),
        "code/deep/t.cc": MAIN,
    },
    "a neighbour that writes and includes": {
        "app/CMakeLists.txt": START
        + 'file(WRITE ${CMAKE_SOURCE_DIR}/made.h "")\nadd_subdirectory(../lib lib)',
        "lib/CMakeLists.txt": 'file(WRITE ${CMAKE_CURRENT_SOURCE_DIR}/own.h "")\n' + PROGRAM,
        "lib/t.c": f'#include "../app/made.h"\n#include "own.h"\n{MAIN}',
    },
    "data named in a data file": {
        "app/CMakeLists.txt": START
        + "add_test(NAME t COMMAND xargs -a list.cfg cat WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})",
        "app/list.cfg": "../data/x.txt",
        "data/x.txt": "",
    },
    "a link whose sources go up": {
        "app/CMakeLists.txt": START + PROGRAM.replace("t.c", "link/t.c"),
        "shared/src/t.c": f'#include "../inc/i.h"\n{MAIN}',
        "shared/inc/i.h": "",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_builds_twice_and_stays_clean(tmp_path, layout):
    Project(tmp_path, files=LAYOUTS[layout])
    project = Project(tmp_path / "app", f"{CTEST}\nroot: ..\nbuild: {{include: build/mine.cmake}}")
    if "link" in layout:
        (project.root / "link").symlink_to("../shared/src")

    def list_sources():
        return [file for file in trees.walk_files(tmp_path) if "reports" not in file.parts]

    before = list_sources()
    assert [project.run().outcomes() for _ in range(2)] == [{"t": "passed"}] * 2
    assert list_sources() == before


def test_a_folder_in_a_links_place_leaves_the_links_target_alone(tmp_path):
    upwards = '#if 0\n#include "../i.h"\n#endif\n'
    Project(tmp_path, files={"shared/unused.c": upwards, "shared/v.txt": "1"})
    lists = START + PROGRAM + "add_test(NAME v COMMAND grep 1 ${CMAKE_SOURCE_DIR}/link/v.txt)"
    project = Project(tmp_path / "app", CTEST, {"CMakeLists.txt": lists, "t.c": MAIN})
    (project.root / "link").symlink_to("../shared")
    assert project.run().code == 0
    (project.root / "link").unlink()
    assert project.write({"link/v.txt": "2"}).run().outcomes() == {"t": "passed", "v": "failed"}
    assert (tmp_path / "shared/v.txt").read_text() == "1"


UNSEEN_BY_NINJA = {
    "incbin": {
        "CMakeLists.txt": START + "add_compile_options(-Wa,-I${CMAKE_SOURCE_DIR})\n" + PROGRAM,
        "t.c": r"""__asm__(".section .rodata\nd: .incbin \"value\"\n.text"); extern const char d[]; int main(void) { return d[0] - 48; }""",
        "value": "0",
    },
    "ExternalProject": {
        "CMakeLists.txt": START
        + """include(ExternalProject)
ExternalProject_Add(v SOURCE_DIR ${CMAKE_SOURCE_DIR} BINARY_DIR v CONFIGURE_COMMAND "" INSTALL_COMMAND "" BUILD_COMMAND make -f <SOURCE_DIR>/v.mk VPATH=<SOURCE_DIR>)
add_test(NAME t COMMAND v/t)""",
        "v.mk": "t: t.o",
        "t.c": '#include "value.h"\nint main(void) { return V; }',
        "value.h": "#define V 0",
    },
    "FetchContent": {
        "CMakeLists.txt": START
        + """include(FetchContent)
FetchContent_Declare(v URL ${CMAKE_SOURCE_DIR}/v.tar PATCH_COMMAND cp ${CMAKE_SOURCE_DIR}/value t.c)
FetchContent_MakeAvailable(v)
"""
        + PROGRAM.replace("t.c", "${v_SOURCE_DIR}/t.c"),
        "value": MAIN,
    },
}


@pytest.mark.parametrize("kind", UNSEEN_BY_NINJA)
def test_a_rerun_sees_what_ninja_does_not(tmp_path, kind):
    project = Project(tmp_path, CTEST, UNSEEN_BY_NINJA[kind])
    subprocess.run(["tar", "cf", "v.tar", "matrix.yaml"], cwd=tmp_path, check=True)
    assert project.run().outcomes() == {"t": "passed"}
    project.edit(next(tmp_path.glob("value*")).name, "0", "1")
    assert project.run().outcomes() == {"t": "failed"}
