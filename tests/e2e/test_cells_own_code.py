"""All code that a cell tests has the cell's compiler and the matrix's flags."""

import shlex
import subprocess

import pytest
from harness import Project, provisioner

from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.toolchains import clang, gcc, mingw
from manycell.toolchains.base import CompilerRequest

pytestmark = pytest.mark.no_cover

FAILS_WITH_FAST_MATH = "int main(void) {\n#ifdef __FAST_MATH__\nreturn 1;\n#endif\nreturn 0; }\n"
EXEMPT = "#ifdef TYPE\n#error\n#endif\n"


def test_a_change_of_flags_reaches_a_build_that_sets_its_own(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        set(CMAKE_C_FLAGS -Wall)
        add_executable(t t.c)
        enable_testing()
        add_test(t t)
    """
    matrix = "build: {cflags: -fno-fast-math}\nsuites: {native: {kind: ctest}}"
    project = Project(tmp_path, matrix, {"CMakeLists.txt": lists, "t.c": FAILS_WITH_FAST_MATH})
    assert project.run().outcomes() == {"t": "passed"}
    project.edit("matrix.yaml", "-fno-fast-math", "-ffast-math")
    assert project.run().outcomes() == {"t": "failed"}


def test_a_generator_and_an_exempt_file_get_none_of_the_flags(tmp_path):
    makefile = """
        CFLAGS = -O2
        all: t vendor/t ; $(CC_FOR_BUILD) t.c -o generator && ./generator
        check: ; ! ./t && vendor/t
    """
    matrix = """
        matrix: {libc: [default, musl]}
        build: {cflags: -Ofast, keep_own_flags: vendor}
        suites: {native: {kind: make}}
    """
    files = {"Makefile": makefile, "t.c": FAILS_WITH_FAST_MATH, "vendor/t.c": FAILS_WITH_FAST_MATH}
    ran = Project(tmp_path, matrix, files).run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran


@pytest.mark.cuda
def test_nvcc_gets_the_cuda_flags_and_its_host_compiler_none_of_cxx(tmp_path):
    makefile = """
        all:
        \t$(CUDA_PATH)/bin/nvcc -c k.cu
        \tNVCC_APPEND_FLAGS=-lineinfo nvcc -c k.cu && nvcc -std=c++17 -O3 k.o -o k
        \t$(CUDACXX) $(CUDAFLAGS) -c vendor/v.cu
    """
    kernel = """
        #include "found.h"
        #ifdef FOR_CXX
        #error
        #endif
        static_assert(sizeof WORDS == 4 && sizeof TEXTS == 3 && sizeof(TYPE) == 1);
        int main() {}
    """
    files = {"Makefile": makefile, "k.cu": kernel, "my folder/found.h": "", "vendor/v.cu": EXEMPT}
    matrix = """
        matrix: {cuda: 12.9}
        build:
          cudaflags: ['-DWORDS="a b"', '-DTEXTS="a" "b"', -DTYPE=signed char, -O3, '-Imy folder']
          cxxflags: -DFOR_CXX
          keep_own_flags: vendor
    """
    ran = Project(tmp_path, matrix, files).run("--build-only")
    assert ran.cell["status"] == "built", ran


@pytest.mark.cuda
def test_cmake_keeps_the_cuda_flags_from_an_exempt_file(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_executable(k k.cu vendor/v.cu)
    """
    files = {"CMakeLists.txt": lists, "k.cu": "int main() { return TYPE; }", "vendor/v.cu": EXEMPT}
    matrix = "matrix: {cuda: 12.9}\nbuild: {cudaflags: -DTYPE=0, keep_own_flags: vendor}"
    ran = Project(tmp_path, matrix, files).run("--build-only")
    assert ran.cell["status"] == "built", ran


def fetch_clang():
    request = CompilerRequest(machine.detect_host(), "clang", host_tools=False)
    return clang.choose_clang(request).prepare(provisioner()).commands["c"].words[0]


def fetch_condas_gcc():
    request = CompilerRequest(machine.detect_host(), "gcc-14", host_tools=False)
    return gcc.choose_gcc(request).prepare(provisioner()).commands["c"].words[0]


def test_a_cxx_compiler_of_another_family_gets_its_own_tag(tmp_path):
    matrix = f"""
        compilers: {{mixed: {{c: gcc, cxx: '{fetch_clang()}'}}}}
        matrix: {{compiler: mixed}}
        suites: {{native: {{kind: make}}}}
    """
    makefile = "all: ; $(CXX) -c t.cpp && $(CC) t.o -o t\ncheck: ; ./t"
    ran = Project(tmp_path, matrix, {"Makefile": makefile, "t.cpp": "int main() {}"}).run()
    assert ran.cell["status"] == "passed", ran


BY_PATH = """
    all: own mixed.o
    \t$(OTHER) t.c -o generator && ./generator
    \t$(OTHER) t.c -o prebuilt
    mixed.o: ; $(OTHER) -c t.c -o moved.o && mv moved.o mixed.o && ar rc libt.a mixed.o
    own: ; $(CC) t.c -o own
    uses-own: ; ./own
    uses-prebuilt: ; ./own; ./prebuilt || true
    links: ; $(CC) libt.a -o linked && ./linked
    compiles: ; ./own && $(OTHER) t.c -o new && ./new && rm new
"""


@pytest.mark.parametrize("other", ["gcc", "clang", "conda's gcc"])
def test_a_suite_that_uses_code_from_a_compilers_path_fails(tmp_path, other):
    path = {"gcc": "/usr/bin/gcc", "clang": fetch_clang(), "conda's gcc": fetch_condas_gcc()}[other]
    matrix = f"""
        matrix: {{include: [{{bits: 64}}, {{sanitizer: asan}}]}}
        env: {{OTHER: '{path}'}}
        suites:
          own: {{kind: make, args: uses-own}}
          prebuilt: {{kind: make, args: uses-prebuilt}}
          links: {{kind: make, args: links}}
          compiles: {{kind: make, args: compiles}}
    """
    ran = Project(
        tmp_path, matrix, {"Makefile": BY_PATH, "t.c": "int main(void) { return 0; }"}
    ).run()
    assert len(ran.cells) == 2, ran
    for cell in ran.cells.values():
        failed = {
            stage["name"]: stage["failure"]["kind"]
            for stage in cell["stages"]
            if stage["status"] != "passed"
        }
        is_the_cells_own = (cell["id"], other) == ("linux-64-gcc", "gcc")
        guilty = [] if is_the_cells_own else ["test:prebuilt", "test:links", "test:compiles"]
        assert failed == dict.fromkeys(guilty, "wrong_compiler"), ran


@pytest.mark.bits32
@pytest.mark.parametrize(
    ("makefile", "cell", "stage"),
    [
        ("all:\ncheck: ; /usr/bin/gcc t.c -o t && ./t", "{bits: 32}", "test:native"),
        (
            "all: ; /usr/bin/gcc -save-temps -ffreestanding -c t.c && $(CC) -shared t.o t2.c -o libt.so",
            "{compiler: clang}",
            "inspect",
        ),
    ],
)
def test_the_message_names_the_source_and_the_compiler(tmp_path, makefile, cell, stage):
    files = {"Makefile": makefile, "t.c": "int main(void) { return 0; }", "t2.c": "int two;"}
    ran = Project(tmp_path, f"matrix: {cell}\nsuites: {{native: {{kind: make}}}}", files).run()
    last = ran.cell["stages"][-1]
    assert (last["name"], last["status"]) == (stage, "failed"), ran
    assert "has t.c as /usr/bin/gcc compiled it" in last["message"]


def test_a_build_that_uses_cflags_keeps_them_from_exempt_files_and_warnings_from_probes(tmp_path):
    files = {
        "Makefile": "all: t vendor/t conftest\ncheck: ; ! ./t && vendor/t\n",
        "t.c": FAILS_WITH_FAST_MATH,
        "vendor/t.c": FAILS_WITH_FAST_MATH,
        "conftest.c": "int main(void) { int unused; }",
    }
    matrix = """
        matrix: {exempt: [vendor, nothing]}
        build: {cflags: -Ofast -Wall -Werror}
        suites: {native: {kind: make}}
        overrides: [{when: {exempt: vendor}, build: {keep_own_flags: vendor}}]
    """
    ran = Project(tmp_path, matrix, files).run()
    assert [ran.outcomes(cell)["native"] for cell in ran.cells] == ["passed", "failed"], ran
    assert all(cell["facts"]["fast_math"] for cell in ran.cells.values())


CLEARED_GCC = "env -i PATH=/usr/bin gcc"
LIBRARY_AND_TEST = {
    "l.c": "int f(void) { return 0; }",
    "t.c": "int f(void); int main(void) { return f(); }",
}


@pytest.mark.parametrize(
    ("makefile", "stage", "message"),
    [
        ("t: ; $(G) -c l.c && $(CC) t.c l.o -o t && rm l.o", "inspect", "l.o has l.c as gcc"),
        (
            "t: ; $(G) -c l.c && ar rc libl.a l.o && $(CC) t.c -L. -ll -o t",
            "inspect",
            "libl.a has l.c",
        ),
        ("t: ; $(G) -s t.c l.c -o t", "inspect", "the binaries were made by gcc"),
        ("all: ; $(CC) t.c l.c -o own; $(G) t.c l.c -o t", "test:native", "t has t.c as gcc"),
        ("all:\nt: ; $(G) t.c l.c -o t", "test:native", "t has t.c as gcc"),
        ("all: ; $(CC) -c l.c && $(G) t.c l.o -o t", "test:native", "t has t.c as gcc"),
        ("all: ; $(CC) t.c l.c -o t && $(G) t.c l.c -o t", "test:native", "t has t.c as gcc"),
        (
            "t: ; $(G) -c l.c && $(CC) -c t.c && /usr/bin/gcc t.o l.o -o t",
            "test:native",
            "t has l.c",
        ),
        ("t: ; cp l.c g.c && $(G) -c g.c && $(CC) t.c g.o -o t", "inspect", "g.o has g.c as gcc"),
    ],
)
def test_a_build_that_clears_its_environment_does_not_pass_without_the_flags(
    tmp_path, makefile, stage, message
):
    matrix = """
        matrix: {flags: [no_flags, own_flags]}
        suites: {native: {command: [make, check]}}
        overrides: [{when: {flags: own_flags}, build: {cflags: -O1}}]
    """
    files = {"Makefile": f"G = {CLEARED_GCC}\n{makefile}\ncheck: t ; ./t\n"} | LIBRARY_AND_TEST
    project = Project(tmp_path, matrix, files)
    # The second run reuses the build.
    for _ in range(2):
        ran = project.run()
        plain, with_flags = ran.cells.values()
        last = with_flags["stages"][-1]
        assert (plain["status"], last["name"], last["status"]) == ("passed", stage, "failed"), ran
        assert message in last["message"]


FORTRAN = {"t.f90": "call s()\nend\n", "s.f90": "subroutine s()\nend\n"}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("$(FC) -c s.f90 && $(FC) t.f90 s.o -o t", ""),
        ("$(OTHER) -c s.f90 && $(FC) t.f90 s.o -o t", "has s.f90"),
        ("$(OTHER) t.f90 s.f90 -o t", "t has t.f90"),
    ],
)
def test_fortran_from_a_compilers_path_does_not_pass_without_the_flags(tmp_path, rule, message):
    request = CompilerRequest(machine.detect_host(), "gcc", fortran=True)
    other = gcc.choose_gcc(request).prepare(provisioner()).commands["fortran"].words[0]
    matrix = """
        matrix: {flags: [no_flags, own_flags]}
        suites: {native: {command: ./t}}
        overrides: [{when: {flags: own_flags}, build: {fflags: -O1}}]
    """
    files = {"Makefile": f"OTHER = {other}\nt: ; {rule}\n"} | FORTRAN
    plain, with_flags = Project(tmp_path, matrix, files).run().cells.values()
    assert (plain["status"], with_flags["status"]) == ("passed", "failed" if message else "passed")
    if message:
        assert message in with_flags["reason"]


def test_a_binary_that_does_not_show_its_compiler_makes_the_suite_partial(tmp_path):
    makefile = f"""
        G = {CLEARED_GCC}
        all: ; $(CC) -c t.c l.c && $(CC) t.o l.o -o own
        stripped: ; $(G) -s t.c l.c -o program && ./program
        mixed: ; $(G) t.o l.c -o program && ./program
        library: ; $(G) -s -shared l.c -o libx.so && ./own
        failing: ; $(G) -s t.c l.c -o program && false
    """
    suites = {
        name: {"command": ["make", name]} for name in ("stripped", "mixed", "library", "failing")
    }
    matrix = f"""
        matrix: {{compiler: [gcc, clang]}}
        suites: {suites}
        overrides: [{{when: {{compiler: gcc}}, build: {{cflags: -O1}}}}]
    """
    ran = Project(tmp_path, matrix, {"Makefile": makefile} | LIBRARY_AND_TEST).run()
    assert len(ran.cells) == 2, ran
    for cell in ran.cells.values():
        stages = cell["stages"][-4:]
        assert [stage["status"] for stage in stages] == ["partial"] * 3 + ["failed"], ran
        assert "has not linked program" in stages[0]["message"]


def test_the_cells_ld_does_not_vouch_for_a_clang_in_a_cleared_environment(tmp_path):
    makefile = f"""
        all: ; $(CC) t.c l.c -o own
        t: ; env -i PATH=$$PATH {fetch_clang()} --ld-path=ld t.c l.c -o t
        check: t ; ./own && ./t
    """
    ran = Project(
        tmp_path, "suites: {native: {kind: make}}", {"Makefile": makefile} | LIBRARY_AND_TEST
    ).run()
    assert ran.cell["status"] in ("failed", "partial"), ran


@pytest.mark.bits32
def test_code_that_reaches_a_link_by_a_detour_is_still_the_cells(tmp_path):
    makefile = f"""
        all:
        \t{CLEARED_GCC} t.c l.c -o generator && ./generator
        \t$(CC) -S l.c && $(CC) -c l.s -o assembled.o && $(CC) t.c assembled.o -o t1
        \t$(CC) -E l.c | $(CC) -x c -c - -o piped.o && $(CC) t.c piped.o -o t2
        \t$(CC) -flto -c t.c l.c && $(CC) -flto t.o l.o -o t3
        \t$(CC) -fPIC -c l.c && ld -shared l.o -o libl.so && cp t3 t4
        \t$(CC_FOR_BUILD) t.c l.c -o helper
        \t$(CC) -c l.c -o plain.o && $(LD) --orphan-handling=error -T strict.ld -e f plain.o -o firmware
        \t$(CC) -fno-builtin-memset -S l.c && ! grep memset l.s
        check: ; ./t1 && ./t2 && ./t4 && ./helper
    """
    matrix = """
        matrix: {include: [{compiler: gcc}, {compiler: clang}, {bits: 32}]}
        build: {cflags: -O1 -Werror}
        suites: {native: {kind: make}}
    """
    script = """SECTIONS {
        .text : { *(.text* .iplt) }
        .data : { *(.data* .bss* .got* .igot* .rel*) }
        /DISCARD/ : { *(.note* .comment .eh_frame .debug* .llvm*) }
    }"""
    files = {"Makefile": makefile, "strict.ld": script}
    ran = Project(tmp_path, matrix, files | LIBRARY_AND_TEST).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


def test_a_binary_of_the_cell_may_be_moved_and_stripped_and_anothers_copied(tmp_path):
    subprocess.run(
        ["gcc", "-s", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libl.so"], check=True
    )
    makefile = f"""
        all:
        \tmkdir bin && $(CC) -c l.c && $(CC) t.c l.o && mv a.out bin/t
        \t$(CC) -c main.c && $(CC) main.o l.o && rm main.o && mv a.out bin/main
        \tobjcopy --strip-all -R .GCC.command.line bin/t t && objcopy --only-keep-debug bin/t t.debug
        \tcp l.o l.os && ld -shared l.os -o unnamed && install -s unnamed libown.so
        \tcp bin/t edited && sed -i s/VERSION/1.2.3.4/ edited && /usr/bin/gcc m.s -o assembled
        \tinstall script configure && ./configure
        check: ; bin/t && bin/main && ./t && cp -p {tmp_path}/libl.so . && ./helper
    """
    matrix = """
        matrix: {include: [{compiler: gcc}, {compiler: clang}]}
        suites: {native: {command: [make, check]}}
        overrides: [{when: {compiler: gcc}, build: {cflags: -O1}}]
    """
    files = {"Makefile": makefile, "main.c": LIBRARY_AND_TEST["t.c"]} | LIBRARY_AND_TEST
    files["l.c"] += 'char version[] = "VERSION";'
    files["m.s"] = ".globl main\nmain: ret\n"
    files["script"] = "#!/bin/sh\n$CC t.c l.c -o helper\nexit\n"
    ran = Project(tmp_path / "project", matrix, files).run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran


def test_the_run_marker_does_not_vouch_for_a_link_past_the_driver(tmp_path):
    makefile = "all: ; env -i PATH=$$PATH /usr/bin/gcc t.c l.c -o t\ncheck: ; ./t"
    matrix = "build: {cflags: -O1}\nsuites: {native: {kind: make}}"
    ran = Project(tmp_path, matrix, {"Makefile": makefile} | LIBRARY_AND_TEST).run()
    assert ran.cell["stages"][-1]["failure"]["kind"] == "wrong_compiler", ran


def test_the_cells_compiler_may_link_the_drivers_objects_by_its_path(tmp_path):
    makefile = "all: ; $(CC) -c t.c l.c && /usr/bin/gcc t.o l.o -o t\ncheck: ; ./t"
    matrix = "build: {cflags: -O1}\nsuites: {native: {kind: make}}"
    ran = Project(tmp_path, matrix, {"Makefile": makefile} | LIBRARY_AND_TEST).run()
    assert ran.cell["status"] == "passed", ran


def test_a_binary_that_the_project_ships_is_exempt_also_as_a_copy_or_from_an_archive(tmp_path):
    makefile = """
        t: ; cp vendor/libl.a . && cp vendor/sample . && $(CC) t.c libl.a -o t
        check: ; ./t && cmp sample vendor/sample && cp sample scratch && tar xf a.tar && ./packed && install -s vendor/sample .
    """
    matrix = "build: {cflags: -O1}\nsuites: {native: {kind: make}}"
    project = Project(tmp_path, matrix, {"Makefile": makefile} | LIBRARY_AND_TEST)
    script = """
        mkdir vendor; gcc -c l.c; ar rc vendor/libl.a l.o; gcc t.c l.o -o vendor/sample
        gcc t.c l.o -o packed; tar cf a.tar packed; rm l.o packed; git init -q; git add .
    """
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    ran = project.run()
    assert ran.cell["status"] == "passed", ran


def spell_cleared_mingw():
    request = CompilerRequest(PLATFORMS["windows", "x86", 64], "mingw")
    tool = mingw.choose_mingw(request).prepare(provisioner()).commands["c"]
    variables = [f"{name}={value}" for name, value in tool.env.items()]
    return shlex.join(["env", "-i", "PATH=/usr/bin", *variables, *map(str, tool.words)])


WINDOWS_CELLS = """
    matrix: {os: windows, compiler: [mingw, clang], flags: [no_flags, own_flags]}
    overrides: [{when: {flags: own_flags}, build: {cflags: -O1}}]
    suites: {native: {kind: make}}
"""


@pytest.mark.wine
@pytest.mark.parametrize("source", ["l.c", "a_source_with_a_long_name.c"])
def test_an_object_from_mingws_path_fails_a_windows_cell_of_clang_or_with_flags(tmp_path, source):
    makefile = f"""
        t: ; {spell_cleared_mingw()} -c {source} -o l.o && $(CC) -g0 -c t.c && $(CC) t.o l.o -o t
        check:
    """
    files = {"Makefile": makefile, source: LIBRARY_AND_TEST["l.c"], "t.c": LIBRARY_AND_TEST["t.c"]}
    plain, *others = Project(tmp_path, WINDOWS_CELLS, files).run("--build-only").cells.values()
    assert plain["status"] == "built"
    assert len(others) == 3
    for cell in others:
        assert f"l.o has {source} as gcc" in cell["stages"][-1]["message"]


@pytest.mark.wine
@pytest.mark.parametrize("is_foreign", [False, True])
def test_a_windows_program_is_the_cells_only_if_its_compiler_has_linked_it(tmp_path, is_foreign):
    makefile = f"""
        all: ; $(CC) -c l.c && $(CXX) -c s.cpp && $(CC) -c t.c && strip -x l.o && $(CXX) t.o l.o s.o -o own.exe
        \t{spell_cleared_mingw() if is_foreign else "$(CC)"} t.c l.c -o made.exe
        \tmv made.exe t.exe && cp own.exe small.exe && strip --strip-all -K main small.exe
        check: ; ./small.exe && ./t.exe
    """
    # The C++ library's DLL has sources of these names.
    files = {
        "s.cpp": "#include <string>\nstd::string s;",
        "string-inst.cc": "",
        "cp-demangle.c": "",
    }
    ran = Project(tmp_path, WINDOWS_CELLS, {"Makefile": makefile} | files | LIBRARY_AND_TEST).run()
    others = "partial" if is_foreign else "passed"
    assert list(ran.statuses.values()) == ["passed", *[others] * 3], ran


@pytest.mark.qemu
@pytest.mark.wine
def test_the_flag_for_link_time_optimisation_works_with_a_static_library(tmp_path):
    makefile = """
        t: ; $(CC) -c l.c && $(AR) rc libl.a l.o && $(RANLIB) libl.a && $(CC) t.c libl.a -o t
        check: ; ./t && nm libl.a | grep 'T f'
    """
    matrix = """
        matrix:
          include: [{compiler: gcc-14}, {arch: s390x}, {os: windows}, {os: windows, compiler: clang}]
        build: {cflags: -flto}
        suites: {native: {kind: make}}
    """
    ran = Project(tmp_path, matrix, {"Makefile": makefile} | LIBRARY_AND_TEST).run()
    assert list(ran.statuses.values()) == ["passed"] * 4, ran


def test_cmake_optimises_a_static_library_at_link_time_with_the_cells_archiver(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
        add_library(l STATIC l.c)
    """
    ran = Project(
        tmp_path, "matrix: {compiler: clang}", {"CMakeLists.txt": lists} | LIBRARY_AND_TEST
    ).run("--build-only")
    assert ran.cell["status"] == "built", ran


@pytest.mark.qemu
@pytest.mark.wine
def test_a_cross_build_can_make_a_generator_with_the_hosts_gcc(tmp_path):
    makefile = """
        t: ; /usr/bin/gcc t.c l.c -o generator && ./generator && rm generator && $(CC) t.c l.c -o t
        check: ; ./t
    """
    matrix = "matrix: {include: [{arch: s390x}, {os: windows}]}\nsuites: {native: {kind: make}}"
    ran = Project(tmp_path, matrix, {"Makefile": makefile} | LIBRARY_AND_TEST).run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran
