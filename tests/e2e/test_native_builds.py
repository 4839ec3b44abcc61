"""What other people's C and C++ builds do."""

import json

import pytest
from harness import Project
from snippets import FOREIGN_TARGETS

TABLE = {
    "generate.c": '#include <stdio.h>\nint main(void) { printf("#define BITS %d\\n", 8 * (int)sizeof(long)); }\n',
    "check.c": '#include "table.h"\nint main(void) { return BITS != 64; }\n',
}
GENERATORS = {
    "meson": {
        "meson.build": """
            project('demo', 'c')
            generate = executable('generate', 'generate.c', native: true)
            table = custom_target(output: 'table.h', command: generate, capture: true)
            test('check', executable('check', 'check.c', table))
        """
    },
    "make": {
        "Makefile": "checker: check.c\n\t$(CC_FOR_BUILD) generate.c -o generate\n\t./generate > table.h\n"
        "\t$(MANYCELL_TRIPLE)-gcc check.c -o checker\ntest:\n\t./checker\n"
    },
}


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("kind", GENERATORS)
def test_a_generator_is_built_for_the_build_machine(tmp_path, kind):
    ran = Project(
        tmp_path, f"{FOREIGN_TARGETS}suites: {{native: {{kind: {kind}}}}}", TABLE | GENERATORS[kind]
    ).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
def test_a_build_finds_the_hosts_python_and_the_cells_wine(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        enable_testing()
        find_package(Python3 REQUIRED COMPONENTS Interpreter)
        add_executable(t t.c)
        set(code "import subprocess, sys\\nsubprocess.run(sys.argv[1:], check=True)")
        add_test(NAME driven COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${Python3_EXECUTABLE} -c ${code} $<TARGET_FILE:t>)
        if(WIN32)
          find_program(WINE wine REQUIRED)
          add_test(by_name ${WINE} t)
        endif()
    """
    files = {"CMakeLists.txt": lists, "t.c": "int main(void) { return 0; }\n"}
    ran = Project(tmp_path, f"{FOREIGN_TARGETS}suites: {{native: {{kind: ctest}}}}", files).run(
        MANYCELL_BINFMT=0
    )
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


@pytest.mark.qemu
def test_a_preset_gives_options_and_flags_but_not_the_compiler(tmp_path):
    base = {
        "name": "base",
        "hidden": True,
        "generator": "Unix Makefiles",
        "binaryDir": "${sourceDir}/out",
    }
    base["cacheVariables"] = {"CMAKE_C_COMPILER": "/usr/bin/gcc", "CMAKE_C_FLAGS": "-DONE=1"}
    variables = {"CHECKS": True, "MORE": "${sourceDir}/more.cmake", "CMAKE_BUILD_TYPE": "Debug"}
    ci = {
        "name": "ci",
        "inherits": "base",
        "cacheVariables": variables,
        "environment": {"THREE": "3"},
    }
    files = {
        "CMakePresets.json": json.dumps({"version": 3, "configurePresets": [base, ci]}),
        "more.cmake": "add_compile_definitions(THREE=$ENV{THREE})\n",
        "check.c": "int main(void) {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\nreturn ONE + TWO != THREE; }\n",
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            include(${MORE})
            enable_testing()
            if(CHECKS)
              add_executable(check check.c)
              add_test(check check)
            endif()
        """,
    }
    matrix = "matrix: {arch: [s390x]}\nbuild: {preset: ci, cflags: -DTWO=2}\nsuites: {native: {kind: ctest}}"
    project = Project(tmp_path, matrix, files)
    assert (ran := project.run()).outcomes() == {"check": "passed"}, ran
    assert not (tmp_path / "out").exists()
    project.edit("matrix.yaml", "preset: ci", "preset: cj")
    assert '"ci". Correct `build: preset`' in project.run().cell["reason"]


@pytest.mark.wine
@pytest.mark.parametrize("binfmt", ["1", "0"])
def test_tests_are_discovered_under_wine_while_their_dlls_lie_elsewhere(tmp_path, binfmt):
    """The program answers as GoogleTest's do, and CMake's own module asks it."""
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo CXX)
            enable_testing()
            include(GoogleTest)
            add_subdirectory(lib)
            add_executable(unit unit.cc)
            target_link_libraries(unit word Ws2_32)
            gtest_discover_tests(unit)
        """,
        "lib/CMakeLists.txt": "add_library(word SHARED word.cc)\n",
        "lib/word.cc": '#include <string>\nstd::string word() { return "Suite.\\n  One\\n  Two\\n"; }\n',
        "Own.h": "#include <string>\nstd::string word();\n",
        "unit.cc": """
            #include <WinSock2.h>
            #include <ShlObj.h>
            #include <iostream>
            #include "own.h"
            int main(int, char **words) {
                std::cout << word();
                return htons(1) != 256 || words[1] == std::string("--gtest_filter=Suite.Two");
            }
        """,
    }
    matrix = "matrix: {os: [windows], compiler: [mingw, clang]}\nsuites: {native: {kind: ctest}}"
    ran = Project(tmp_path, matrix, files).run(MANYCELL_BINFMT=binfmt)
    assert [ran.outcomes(cell) for cell in ran.cells] == [
        {"Suite.One": "passed", "Suite.Two": "failed"}
    ] * 2, ran


def test_a_misspelt_tool_fails_the_cell(tmp_path):
    ran = Project(
        tmp_path, "build: {system: none, tools: [flexx-none]}\nsuites: {a: {command: 'true'}}"
    ).run()
    assert ran.code == 1 and "Correct the name or the version in `build: tools`" in ran.out, ran
