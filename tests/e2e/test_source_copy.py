"""A build in a cell's copy of the project goes as it would in the project, and changes nothing."""

import json
import os
import subprocess

import pytest
from harness import ANSWER, CMAKE, MANYCELL, Project
from snippets import CMAKE_START

from manycell.system import trees

pytestmark = pytest.mark.no_cover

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
            "CMakeLists.txt": CMAKE_START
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
    lists = (
        CMAKE_START + git_in(".", "describe --tags", "tag") + git_in(".", "ls-files *.c", "files")
    )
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
        "app/CMakeLists.txt": CMAKE_START + PROGRAM.replace("t.c", "reports/t.c"),
        "app/reports/t.c": MAIN,
    },
    "scripts in a used build folder": {
        "app/CMakeLists.txt": CMAKE_START + "include(build/mine.cmake)",
        "app/build/mine.cmake": PROGRAM,
        "app/build/CMakeCache.txt": "",
        "app/t.c": MAIN,
    },
    "a search above": {
        "app/CMakeLists.txt": CMAKE_START
        + "file(GLOB_RECURSE all ${CMAKE_SOURCE_DIR}/../*.cc)\nenable_language(CXX)\n"
        + PROGRAM.replace("t.c", "${all}"),
        "code/deep/t.cc": MAIN,
    },
    "a neighbour that writes and includes": {
        "app/CMakeLists.txt": CMAKE_START
        + 'file(WRITE ${CMAKE_SOURCE_DIR}/made.h "")\nadd_subdirectory(../lib lib)',
        "lib/CMakeLists.txt": 'file(WRITE ${CMAKE_CURRENT_SOURCE_DIR}/own.h "")\n' + PROGRAM,
        "lib/t.c": f'#include "../app/made.h"\n#include "own.h"\n{MAIN}',
    },
    "data named in a data file": {
        "app/CMakeLists.txt": CMAKE_START
        + "add_test(NAME t COMMAND xargs -a list.cfg cat WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})",
        "app/list.cfg": "../data/x.txt",
        "data/x.txt": "",
    },
    "a link whose sources go up": {
        "app/CMakeLists.txt": CMAKE_START + PROGRAM.replace("t.c", "link/t.c"),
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
    lists = CMAKE_START + PROGRAM + "add_test(NAME v COMMAND grep 1 ${CMAKE_SOURCE_DIR}/link/v.txt)"
    project = Project(tmp_path / "app", CTEST, {"CMakeLists.txt": lists, "t.c": MAIN})
    (project.root / "link").symlink_to("../shared")
    assert project.run().code == 0
    (project.root / "link").unlink()
    assert project.write({"link/v.txt": "2"}).run().outcomes() == {"t": "passed", "v": "failed"}
    assert (tmp_path / "shared/v.txt").read_text() == "1"


UNSEEN_BY_NINJA = {
    "incbin": {
        "CMakeLists.txt": CMAKE_START
        + "add_compile_options(-Wa,-I${CMAKE_SOURCE_DIR})\n"
        + PROGRAM,
        "t.c": r"""__asm__(".section .rodata\nd: .incbin \"value\"\n.text"); extern const char d[]; int main(void) { return d[0] - 48; }""",
        "value": "0",
    },
    "ExternalProject": {
        "CMakeLists.txt": CMAKE_START
        + """include(ExternalProject)
ExternalProject_Add(v SOURCE_DIR ${CMAKE_SOURCE_DIR} BINARY_DIR v CONFIGURE_COMMAND "" INSTALL_COMMAND "" BUILD_COMMAND make -f <SOURCE_DIR>/v.mk VPATH=<SOURCE_DIR>)
add_test(NAME t COMMAND v/t)""",
        "v.mk": "t: t.o",
        "t.c": '#include "value.h"\nint main(void) { return V; }',
        "value.h": "#define V 0",
    },
    "FetchContent": {
        "CMakeLists.txt": CMAKE_START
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


@pytest.mark.bits32
@pytest.mark.wine
def test_spaces_accents_and_a_long_path(tmp_path):
    root = tmp_path / "mon été (2) & co"
    root = root / ("x" * (199 - len(str(root))))
    matrix = "matrix: {os: [linux, windows], include: [{bits: 32}]}\nsuites: {a: tests, b: {kind: ctest}}"
    lists = CMAKE + "enable_testing()\nadd_executable(ok ok.c)\nadd_test(ok ok)\n"
    ran = Project(
        root, matrix, ANSWER | {"CMakeLists.txt": lists, "ok.c": "int main() { return 0; }"}
    ).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


@pytest.mark.parametrize("build", ["{}", "{command: [sh, -c, '$CC -shared demo.c -o libdemo.so']}"])
def test_loops_of_links_and_much_data_cost_nothing(tmp_path, build):
    project = Project(
        tmp_path, f"build: {build}", ANSWER | {"data/small.txt": "", "more/a.txt": ""}
    )
    for name, target in {
        "self": "self",
        "a": "b",
        "b": "a",
        "data/up": "..",
        "data/above": "../..",
        "gone": "absent",
    }.items():
        (tmp_path / name).symlink_to(target)
    for number in range(40):
        with (tmp_path / f"data/{number}.bin").open("wb") as file:
            file.truncate(2 << 20)
    project.edit("matrix.yaml", "build: {", "build: {exclude: [more], ")
    assert project.run().code == 0
    (copy,) = (file.parent for file in (tmp_path / ".manycell").rglob("demo.c"))
    assert sum(file.stat().st_nlink > 1 for file in copy.glob("data/*.bin")) == 25
    assert ((copy / "data/0.bin").stat().st_size, (copy / "more").exists()) == (2 << 20, False)


def test_a_build_that_writes_beside_its_sources_leaves_the_tree_clean(tmp_path):
    lists = (
        CMAKE
        + """
        file(WRITE ${CMAKE_SOURCE_DIR}/written.h "")
        file(APPEND ${CMAKE_SOURCE_DIR}/demo.c "int once = 1;")
        file(RENAME ${CMAKE_SOURCE_DIR}/old.h ${CMAKE_SOURCE_DIR}/old.h.included)
        set_target_properties(demo PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/lib)
        """
    )
    project = Project(tmp_path, "matrix:", ANSWER | {"CMakeLists.txt": lists, "old.h": ""}).commit()
    project.git("rm", "-q", ".gitignore")
    for change in (
        {},
        {},
        {"other.txt": ""},
        {"tests/test_answer.py": ANSWER["tests/test_answer.py"] + "\n"},
    ):
        project.write(change).git("add", *change, "demo.c")
        project.git("commit", "-qm", "more", "--allow-empty")
        ran = project.run()
        assert (ran.code, project.git("status", "--porcelain")) == (0, ""), ran


def test_a_read_only_tree_is_built_in_the_cache(tmp_path):
    project = Project(tmp_path / "project", "matrix:", ANSWER)
    subprocess.run(["chmod", "-R", "a-w", project.root], check=True)
    # Root writes anywhere, unless it gives up that privilege.
    drop = (
        ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        if os.geteuid() == 0
        else []
    )
    try:
        for words, code in (
            (["--reports", tmp_path / "out"], 0),
            (["--reports", tmp_path / "out", "--changed"], 0),
            ([], 2),
        ):
            ran = project.finish(project.start("run", *words, program=[*drop, *MANYCELL]))
            assert ran.code == code, ran
        assert "--reports" in ran.out
        assert json.loads((tmp_path / "out/results.json").read_text())["cells"][0]["cached"]
        assert (
            "/work/"
            in project.finish(project.start("clean", program=[*drop, *MANYCELL])).out.splitlines()[
                0
            ]
        )
        assert not (project.root / ".manycell").exists()
    finally:
        subprocess.run(["chmod", "-R", "u+w", project.root], check=True)
