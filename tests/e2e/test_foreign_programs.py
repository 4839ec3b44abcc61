"""A built program starts by its path in every cell, with the kernel's help and without it."""

import os
from pathlib import Path

import pytest
from harness import Project

from manycell.runtimes import namespaces

pytestmark = pytest.mark.no_cover

WAYS = pytest.mark.parametrize("binfmt", ["1", "0"], ids=["binfmt", "launchers"])
MACHINES = {
    "linux-32-gcc": "i686",
    "linux-64-gcc-s390x": "s390x",
    "linux-64-gcc-nehalem": "x86_64",
    "windows-64-mingw": "x86_64",
}
MATRIX = """
matrix:
  bits: [32]
  include: [{arch: s390x, bits: 64}, {os: windows, bits: 64}, {cpu: Nehalem, bits: 64}]
"""
TOOL = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
    char text[4096] = "";
    const char *what = count > 1 ? words[1] : "hello";
    if (!strcmp(what, "system")) return system(words[2]) != 0;
    if (!strcmp(what, "exit")) return atoi(words[2]);
    if (!strcmp(what, "variable")) what = getenv(words[2]);
    if (!strcmp(what, "name")) what = words[0];
#ifndef _WIN32
    if (!strcmp(what, "exec")) return execv(words[2], words + 2);
    if (!strcmp(what, "self") && !chdir("/") && readlink("/proc/self/exe", text, 4095) > 0) what = text;
#endif
#ifdef __x86_64__
    if (!strcmp(what, "avx2")) what = __builtin_cpu_supports("avx2") ? "new" : "old";
#endif
    printf("%s", what);
    return 0;
}
"""
SCRIPT = r"""
set -eux
test "$(./tool)" = hello
test "$(./tool 'two  words')" = 'two  words'
test "$(env -i ./tool)" = hello
test "$(cd / && PATH=$OLDPWD tool)" = hello
test "$("$MANYCELL_EMULATOR" ./tool$MANYCELL_EXE_SUFFIX)" = hello
test "$(./tool$MANYCELL_EXE_SUFFIX)" = hello
test "$(LD_LIBRARY_PATH=. ./in-cxx)" = 1.5
test "$(./alone)" = hello
test "$("$MANYCELL_LIB_DIR/tool")" = hello
/usr/bin/python3 -c 'import subprocess; assert subprocess.check_output(["./tool", "x"]) == b"x"'
for each in name file program word n; do test "$(env $each=own ./tool variable $each)" = own; done
test -z "$(command -v valgrind)"
install -s tool$MANYCELL_EXE_SUFFIX small$MANYCELL_EXE_SUFFIX
test "$(./small)" = hello
sed s/hello/HELLO/ < small$MANYCELL_EXE_SUFFIX > changed
chmod +x changed
test "$(./changed)" = HELLO
./tool exit 3 || test $? = 3
uname -m > machine
mkdir -p 'other place'
cp tool$MANYCELL_EXE_SUFFIX 'other place'
cp tool renamed
test "$(./renamed)" = hello
nm "other place/tool$MANYCELL_EXE_SUFFIX" | grep main
strip "other place/tool$MANYCELL_EXE_SUFFIX"
nm "other place/tool$MANYCELL_EXE_SUFFIX" 2>&1 | grep 'no symbols'
test "$('other place/tool')" = hello
case $MANYCELL_ID in
windows*) test "$(./tool system '.\tool inner')" = inner;;
*)  test "$(./tool system './tool inner')" = inner
    test "$(./tool exec ./tool inner)" = inner
    test "$(./tool self)" = "$(pwd -P)/tool"
    test "$('other place/tool' self)" = "$(pwd -P)/other place/tool"
    ln -sf tool alias
    test "$(./alias name)" = ./alias
esac
case $MANYCELL_ID in *nehalem)
    $CC -fsanitize=address tool.c 2>&1 | grep 'cannot run under QEMU'
    test "$(./tool avx2) $(./alone avx2) $(./tool exec 'other place/tool' avx2)" = 'old old old'
    grep -w sse4_2 /proc/cpuinfo
    test "$(cat /proc/cpuinfo | grep -c avx)" = 0
esac
"""
FILES = {
    "tool.c": TOOL,
    "in-cxx.cc": "#include <iostream>\nint main() { std::cout << 1.5; }\n",
    "check.sh": SCRIPT,
    "configure": """
        #!/bin/sh
        set -e
        $CC -v 2> /dev/null
        printf '#include <stdio.h>\\nint main(void) { printf("%%d", (int)sizeof(long)); return 0; }' > conftest.c
        $CC conftest.c -o conftest
        echo "#define LONG $(./conftest)" > config.h
        rm conftest*
        $CC -x c-header config.h
    """,
    "Makefile": (
        "all: tool alone in-cxx\n\tsh configure\n\t./tool made > made.txt\n"
        "\techo '_Static_assert(LONG == sizeof(long), \"\");' | $(CC) -include config.h -fsyntax-only -xc -\n"
        "alone: tool.c\n\t$(CC) -static $< -o $@\n"
        "check:\n\tgrep made made.txt\n\tsh check.sh\n"
    ),
    "tests/test_start.py": """
        import os, platform, subprocess, sys, sysconfig
        import pytest

        LIB, on_linux = os.environ["MANYCELL_LIB_DIR"], pytest.mark.skipif(os.name == "nt", reason="Linux")

        def test_by_path(monkeypatch):
            monkeypatch.chdir(LIB)
            assert subprocess.check_output(["./tool", "a b"]) == b"a b"
            assert subprocess.run([os.path.join(LIB, "tool"), "exit", "7"]).returncode == 7

        def test_on_the_cells_cpu(cell):
            if "cpu" in cell.axes:
                assert subprocess.check_output([f"{LIB}/tool", "avx2"]) == b"old"
                assert "sse4_2" in open("/proc/cpuinfo").read() and "avx" not in open("/proc/cpuinfo").read()

        @on_linux
        def test_python_sees_the_target():
            assert subprocess.check_output(["uname", "-m"], text=True).strip() == platform.machine()
            assert os.path.basename(os.readlink("/proc/self/exe")).startswith("python")
            suffix = subprocess.check_output(["python3-config", "--extension-suffix"], text=True)
            assert suffix.strip() == sysconfig.get_config_var("EXT_SUFFIX")
    """,
}


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@WAYS
def test_programs_start_from_configure_make_scripts_tests_and_each_other(tmp_path, binfmt):
    suites = "suites: {check: {command: make check, keep: '**/machine'}, tests: {path: tests}}"
    project = Project(tmp_path / "a project", MATRIX + suites, FILES)
    ran = project.run(MANYCELL_BINFMT=binfmt)
    assert ran.statuses == dict.fromkeys(MACHINES, "passed"), ran
    for name, machine in MACHINES.items():
        (kept,) = (ran.reports / "cells" / name).rglob("machine")
        assert kept.read_text() == f"{machine}\n"
        assert len(ran.cells[name]["binaries"]) == 3
    way = (
        "launchers, since MANYCELL_BINFMT is 0"
        if binfmt == "0"
        else namespaces.describe_program_start()
    )
    tools = ran.cells["linux-64-gcc-s390x"]["tools"]
    assert tools["programs start through"] == way and tools["emulator"].startswith("QEMU")
    assert f"start through {way}" in project.call("doctor", MANYCELL_BINFMT=binfmt).out


def test_the_kernels_way_is_taken_where_unshare_can_take_it():
    mount = "unshare -rm mount -t binfmt_misc none /proc/sys/fs/binfmt_misc 2> /dev/null"
    assert (os.system(mount) == 0) == (namespaces.explain_missing_binfmt() is None)


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("system", ["cmake", "meson"])
def test_a_build_tree_serves_each_way_in_turn(tmp_path, system):
    """Its program needs a library of the project, and runs once during the build."""
    builds = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(greet C)
            include(CheckTypeSize)
            check_type_size(short SHORT)
            add_library(word SHARED word.c)
            add_executable(greet greet.c)
            target_compile_definitions(greet PRIVATE SHORT=${SHORT})
            target_link_libraries(greet word)
            set_target_properties(greet PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
            install(TARGETS greet word)
            add_custom_target(installed ALL ${CMAKE_COMMAND} --install . --strip --prefix inst COMMAND sh -c "test -e greet.exe || inst/bin/greet" DEPENDS greet VERBATIM)
            add_custom_target(said ALL sh -c "./greet > said.txt" DEPENDS greet VERBATIM)
        """,
        "meson.build": """
            project('greet', 'c')
            word = shared_library('word', 'word.c')
            greet = executable('greet', 'greet.c', link_with: word, c_args: '-DSHORT=2')
            custom_target(output: 'said.txt', command: ['sh', '-c', './greet > said.txt'], depends: greet, build_by_default: true)
        """,
    }
    files = {
        "word.c": 'const char *word(void) { return "hello"; }\n',
        "greet.c": '#include <stdio.h>\nconst char *word(void);\nint main(void) { printf("%s%d", word(), SHORT); }\n',
        "check.sh": 'cd "$MANYCELL_LIB_DIR/.." && grep -r --include=said.txt hello2 build && lib/greet | grep hello2',
    }
    settings = f"build: {{system: {system}}}\nsuites: {{script: {{command: sh check.sh}}}}"
    project = Project(tmp_path, MATRIX + settings, builds | files)
    for binfmt in "010" if system == "cmake" else "10":
        ran = project.run(MANYCELL_BINFMT=binfmt)
        assert ran.statuses == dict.fromkeys(MACHINES, "passed"), ran
    assert {each["name"] for each in ran.cells["linux-64-gcc-s390x"]["binaries"]} == {
        "greet",
        "libword.so",
    }
    again = project.run("--changed", MANYCELL_BINFMT="0")
    assert all(cell["cached"] for cell in again.cells.values()), again


@pytest.mark.qemu
@WAYS
def test_avx2_in_a_program_that_a_test_starts_fails_on_an_old_cpu(tmp_path, binfmt):
    files = {
        "wide.c": 'int main(void) { __asm__ volatile("vpaddd %ymm0, %ymm0, %ymm0"); return 0; }\n',
        "Makefile": "wide:\n",
        "tests/test_wide.py": """
            import os, subprocess
            def test_wide():
                subprocess.run([os.environ["MANYCELL_LIB_DIR"] + "/wide"], check=True)
        """,
    }
    ran = Project(
        tmp_path,
        "matrix: {cpu: Nehalem, bits: [32, 64], include: [{cpu: Haswell, bits: 32}]}",
        files,
    ).run(MANYCELL_BINFMT=binfmt)
    assert ran.statuses == {
        "linux-32-gcc-nehalem": "failed",
        "linux-64-gcc-nehalem": "failed",
        "linux-32-gcc-haswell": "passed",
    }, ran
    assert "SIGILL" in ran.tests("linux-32-gcc-nehalem")["test_wide"]["message"]


@pytest.mark.bits32
@pytest.mark.qemu
def test_libraries_find_their_own_libraries_during_the_build(tmp_path):
    files = {
        "embed.cc": "#include <Python.h>\n#include <iostream>\nint main() { std::cout << Py_GetVersion(); }\n",
        "solve.c": "void ilaver_(int *, int *, int *);\nint main(void) { int a, b, c; ilaver_(&a, &b, &c); return a != 3; }\n",
        "Makefile": "all:\n\t$(CXX) `python3-config --includes` embed.cc `python3-config --ldflags --embed` -o embed\n"
        "\tenv -i ./embed\nsolve:\n\t$(CC) solve.c $(LDFLAGS) -Wl,-rpath,/own -llapack -o solve\n"
        "\tenv -i ./solve\n",
    }
    matrix = """
        matrix:
          include: [{bits: 32}, {arch: armhf}, {bits: 32, cpu: Nehalem}, {bits: 64}, {bits: 64, compiler: clang}]
        overrides:
          - {when: {arch: x86, bits: 32}, native_deps: {debian: [zlib1g-dev, liblapack-dev]}, build: {command: make all solve}}
          - {when: {bits: 64}, native_deps: {conda: [zlib, "liblapack=*=*openblas"]}, build: {command: make solve}}
          - {when: {compiler: clang}, native_deps: {conda: [], debian: [zlib1g-dev, liblapack-dev]}}
    """
    ran = Project(tmp_path, matrix, files).run("--build-only")
    assert list(ran.statuses.values()) == ["built"] * 5, ran


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
def test_an_extension_is_built_with_python3_config(tmp_path):
    files = {
        "answer.c": """
            #include <Python.h>
            static PyModuleDef module = {PyModuleDef_HEAD_INIT, "answer", "forty-two"};
            PyMODINIT_FUNC PyInit_answer(void) { return PyModule_Create(&module); }
        """,
        "Makefile": "all:\n\t$(CC) $(CFLAGS) -shared `python3-config --includes` answer.c `python3-config --ldflags` -o answer`python3-config --extension-suffix`\n",
        "tests/test_answer.py": """
            import os, sys
            def test_import():
                sys.path.append(os.environ["MANYCELL_LIB_DIR"])
                import answer
                assert answer.__doc__ == "forty-two"
        """,
    }
    ran = Project(tmp_path, MATRIX, files).run()
    assert ran.statuses == dict.fromkeys(MACHINES, "passed"), ran


@pytest.mark.qemu
def test_what_cannot_start_is_not_blamed_on_the_code(tmp_path):
    """The program is copied before it can be adapted, as a downloaded one would be."""
    files = {
        "t.c": "int main(void) { return 0; }\n",
        "Makefile": "all:\n\tmkdir CompilerId && cd CompilerId && $(CC) ../t.c -o t && tar cf ../t.tar t && rm t\n"
        "check:\n\ttar xf t.tar && ./t\nlost:\n\ttest $(MANYCELL_ID) = linux-64-gcc || ./gone\n",
    }
    matrix = "matrix: {bits: [64], include: [{arch: s390x}]}\nsuites: {check: {command: make check}, lost: {command: make lost}}"
    ran = Project(tmp_path, matrix, files).run(MANYCELL_BINFMT="0")
    assert ran.statuses == {"linux-64-gcc": "passed", "linux-64-gcc-s390x": "failed"}, ran
    for test in ran.tests("linux-64-gcc-s390x").values():
        assert test["outcome"] == "error" and test["message"].startswith(
            "a program could not start"
        )
    assert "$MANYCELL_EMULATOR" in ran.findings and "endian" not in ran.findings


@WAYS
def test_a_shell_in_a_cell_starts_its_programs_and_leaves_the_machine_alone(tmp_path, binfmt):
    registered = set(Path("/proc/sys/fs/binfmt_misc").glob("*"))
    project = Project(tmp_path, "matrix: {arch: [s390x]}", {"tool.c": TOOL, "Makefile": "tool:\n"})
    line = '"$MANYCELL_LIB_DIR/tool" "I am $(id -u)."'
    ran = project.call("exec", "linux-64-gcc-s390x", "--", "sh", "-c", line, MANYCELL_BINFMT=binfmt)
    assert ran.code == 0 and f"I am {os.geteuid()}." in ran.out, ran
    assert set(Path("/proc/sys/fs/binfmt_misc").glob("*")) == registered
