"""Languages, compilers and CUDA beyond those of the project's own matrix."""

import os
import shutil

import pytest
from harness import ANSWER, CMAKE, Project


def lists(languages, source):
    return f"cmake_minimum_required(VERSION 3.21)\nproject(demo {languages})\nadd_library(demo SHARED {source})\n"


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
def test_cxx_with_threads_and_exceptions(tmp_path):
    source = """
        #include <stdexcept>
        #include <thread>
        extern "C" int answer() {
            int result = 0;
            std::thread([&] {
                try { throw std::runtime_error("42"); }
                catch (const std::exception &error) { result = std::stoi(error.what()); }
            }).join();
            return result;
        }
        """
    matrix = """
        matrix:
          os: [linux, windows]
          compiler: [gcc, clang]
          include: [{bits: 32, compiler: [gcc, clang]}, {arch: s390x, compiler: [gcc, clang]}]
        """
    ran = Project(
        tmp_path, matrix, ANSWER | {"CMakeLists.txt": lists("CXX", "a.cpp"), "a.cpp": source}
    ).run()
    assert list(ran.statuses.values()) == ["passed"] * 8, ran
    assert (tmp_path / ".manycell/cells/windows-64-mingw/lib/libwinpthread-1.dll").exists()


@pytest.mark.bits32
@pytest.mark.wine
def test_openmp(tmp_path):
    source = "int answer(void) { int n = 0;\n#pragma omp parallel num_threads(2) reduction(+:n)\nn += 21; return n; }"
    matrix = "matrix: {bits: [32, 64], include: [{os: windows}]}\nbuild: {cflags: -fopenmp}"
    ran = Project(tmp_path, matrix, ANSWER | {"demo.c": source}).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


@pytest.mark.wine
def test_fortran(tmp_path):
    source = """
        integer function answer() bind(c)
          character(8) :: text
          write (text, '(i8)') 42
          read (text, *) answer
        end function
        """
    files = ANSWER | {"CMakeLists.txt": lists("Fortran", "a.f90"), "a.f90": source}
    ran = Project(tmp_path, "matrix: {os: [linux, windows]}", files).run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran


@pytest.mark.bits32
def test_a_version_that_cannot_be_had_is_never_replaced(tmp_path):
    matrix = """
        matrix:
          include:
            - {compiler: gcc-3}
            - {compiler: gcc-5, arch: s390x}
            - {compiler: mingw-7, os: windows, bits: 32}
            - {bits: 32, python: 3.8}
        """
    project = Project(tmp_path, matrix, ANSWER)
    ran = project.run()
    assert (ran.code, list(ran.statuses.values())) == (3, ["skipped"] * 3 + ["partial"]), ran
    assert "not 3.8" in ran.cells["linux-32-gcc-py3.8"]["reason"]
    doctor = project.call("doctor").out
    assert (doctor.count("cannot be built here"), doctor.count("runs in part")) == (3, 1)


@pytest.mark.wine
def test_wine_starts_through_the_preloader_that_keeps_its_addresses_free(tmp_path):
    script = """
        sleep 99 | wine cmd /c pause > /dev/null 2>&1 &
        until readlink /proc/$!/exe | grep preloader; do sleep 0.1; done
    """
    matrix = "matrix: {os: windows}\nsuites: {a: {command: [sh, a.sh], timeout: 60}}"
    ran = Project(tmp_path, matrix, {"a.sh": script}).run()
    assert ran.outcomes() == {"a": "passed"}, ran


@pytest.mark.quick
@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize(
    "cell", ["{os: linux}", "{bits: 32}", "{arch: s390x}", "{os: windows, bits: 32}"]
)
def test_ctest_gives_each_test_its_outcome(tmp_path, cell):
    source = """
        #include <stdio.h>
        #include <string.h>
        int main(int count, char **words) {
            for (int i = 0; i < 4000 * !strcmp(words[1], "fail"); i++) puts("much chatter");
            printf("got %s", words[1]);
            if (!strcmp(words[1], "crash")) *(volatile int *)8 = 1;
            while (!strcmp(words[1], "hang")) {}
            if (!strcmp(words[1], "once") && !fopen("mark", "r")) return !!fopen("mark", "w");
            return !strcmp(words[1], "skip") ? 77 : !strcmp(words[1], "fail");
        }
        """
    cmake = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        enable_testing()
        add_executable(check check.c)
        foreach(name pass fail crash hang skip once)
          add_test(NAME ${name} COMMAND check ${name})
        endforeach()
        add_test(NAME "by path" COMMAND $<TARGET_FILE:check> "a; b")
        add_test(NAME expected COMMAND check fail)
        add_test(NAME absent COMMAND no-such-program)
        add_test(NAME kernel COMMAND check fail)
        set_tests_properties(skip PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(expected PROPERTIES WILL_FAIL ON)
        set_tests_properties(kernel PROPERTIES LABELS gpu)
        """
    matrix = f"matrix: {cell}\nsuites: {{native: {{kind: ctest, timeout: 3, retries: 1}}}}"
    ran = Project(tmp_path, matrix, {"CMakeLists.txt": cmake, "check.c": source}).run()
    expected = "passed failed crashed timeout skipped flaky passed passed error skipped"
    assert list(ran.outcomes().values()) == expected.split(), ran
    assert ran.tests()["fail"]["message"].endswith("got fail")
    assert ran.tests()["by path"]["output"].strip() == "got a; b"
    assert ran.tests()["crash"]["message"].startswith(("SIGSEGV", "STATUS_ACCESS_VIOLATION"))


def test_a_cell_without_cuda_finds_no_nvcc(tmp_path):
    cmake = (
        CMAKE
        + """
        include(CheckLanguage)
        check_language(CUDA)
        find_package(CUDAToolkit)
        find_program(NVCC nvcc)
        find_program(OTHER beside-nvcc REQUIRED)
        if(CMAKE_CUDA_COMPILER OR CUDAToolkit_FOUND OR NVCC)
          message(FATAL_ERROR found)
        endif()
        """
    )
    test = "import shutil\ndef test_path(): assert not shutil.which('nvcc')"
    project = Project(
        tmp_path, "matrix:", ANSWER | {"CMakeLists.txt": cmake, "tests/test_b.py": test}
    )
    (tmp_path / "bin").mkdir()
    for name in ("nvcc", "beside-nvcc"):
        shutil.copy("/bin/true", tmp_path / "bin" / name)
    ran = project.run(PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert ran.code == 0, ran


@pytest.mark.cuda
def test_cuda_flags_and_a_toolkit_from_pypi(tmp_path):
    source = """
        #if !defined A || !defined B
        #error a flag is missing
        #endif
        extern "C" int answer() { return __CUDACC_VER_MINOR__ == 4 ? 42 : 0; }
        __global__ void fill(float *out) { *out = sinf(*out); }
        """
    matrix = """
        matrix: {cuda: 13.4}
        build:
          cudaflags: [--define-macro=A, --define-macro B, -O0]
          cuda_fast_math: true
          cuda_architectures: sm_80
        """
    project = Project(
        tmp_path, matrix, ANSWER | {"CMakeLists.txt": lists("CUDA", "a.cu"), "a.cu": source}
    )
    ran = project.run(CUDA_VISIBLE_DEVICES="")
    assert (ran.code, ran.cell["status"]) == (0, "partial"), ran
    assert ran.cell["tools"]["cuda"].endswith("(PyPI)")
    assert (
        "--use_fast_math"
        in next(tmp_path.glob(".manycell/cells/*-cuda13.4/build/**/build.ninja")).read_text()
    )
    ran = project.write({"matrix.yaml": "matrix: {cuda: 12.9}\ncuda_root: ."}).run()
    assert "holds no working bin/nvcc" in ran.cell["reason"]


@pytest.mark.wine
def test_a_program_that_windows_lacks_is_named(tmp_path):
    test = "import subprocess\ndef test_diff(): subprocess.run(['diff', 'a', 'b'])"
    ran = Project(tmp_path, "matrix: {os: windows}", {"test_a.py": test}).run()
    assert ran.tests()["test_diff"]["message"].endswith("'diff'"), ran
