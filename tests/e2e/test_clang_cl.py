"""clang-cl cells under Wine: their build systems, their crashes, and what they say of failures."""

import json
import shutil

import pytest
from harness import REPOSITORY, Project, provisioner

from manycell.platforms.platform import PLATFORMS
from manycell.toolchains.clang_cl.substitute import SubstituteSdk
from manycell.toolchains.clang_cl.toolchain import ClangCl

pytestmark = pytest.mark.wine
SOURCES = REPOSITORY / "tests/e2e/windows"
ONE_WIDTH = "matrix: {os: windows, compiler: clang-cl}\n"
BOTH_WIDTHS = "matrix: {os: windows, compiler: clang-cl, bits: [32, 64]}\n"
CELLS = ["windows-32-clang-cl", "windows-64-clang-cl"]
CTEST = "suites: {native: {kind: ctest}}\n"
PROGRAM = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C)
    add_executable(check check.c)
    enable_testing()
    add_test(NAME check COMMAND check)
    """


def test_c_and_cxx_work_at_both_widths_under_cmake(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C CXX)
            if(NOT MSVC OR NOT CMAKE_SYSTEM_NAME STREQUAL Windows)
              message(FATAL_ERROR "this is not like MSVC")
            endif()
            include(InstallRequiredSystemLibraries)
            include(CheckFunctionExists)
            check_function_exists(strcasecmp HAS_POSIX)
            check_function_exists(_stricmp HAS_MICROSOFTS)
            if(HAS_POSIX OR NOT HAS_MICROSOFTS)
              message(FATAL_ERROR "this is not MSVC's C library")
            endif()
            set(CMAKE_CXX_STANDARD 20)
            add_library(printer SHARED printer.cpp)
            set_target_properties(printer PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
            add_executable(c c_runtime.c version.rc)
            add_executable(cxx cxx_runtime.cpp)
            add_executable(windowed WIN32 windowed.cpp)
            target_link_libraries(windowed printer delayimp)
            target_link_options(windowed PRIVATE /DELAYLOAD:printer.dll)
            enable_testing()
            foreach(name c cxx windowed)
              add_test(NAME ${name} COMMAND ${name})
            endforeach()
            set_tests_properties(c cxx PROPERTIES PASS_REGULAR_EXPRESSION "all is well")
            """,
        "version.rc": "#include <winver.h>\nVS_VERSION_INFO VERSIONINFO FILEVERSION 1,2,3,4\nBEGIN\nEND\n",
        "printer.cpp": '#include <ostream>\nextern "C" void print(std::ostream &out) { out << 1.5; }',
        "windowed.cpp": """
            #include <sstream>
            #include <windows.h>
            #include <delayimp.h>
            extern "C" void print(std::ostream &);
            static int notices;
            const PfnDliHook __pfnDliNotifyHook2 = [](unsigned, PDelayLoadInfo) { notices++; return FARPROC(); };
            int WINAPI wWinMain(HINSTANCE, HINSTANCE, wchar_t *, int) {
                std::ostringstream text;
                print(text);
                return max(text.str() != "1.5", notices == 0);
            }
            """,
    }
    project = Project(tmp_path / "a project", BOTH_WIDTHS + CTEST, files)
    for name in ("c_runtime.c", "cxx_runtime.cpp"):
        shutil.copy(SOURCES / name, project.root)
    ran = project.run()
    assert ran.statuses == dict.fromkeys(CELLS, "passed"), ran
    assert [cell["facts"]["c_runtime"] for cell in ran.cells.values()] == [
        "ucrt (Wine)",
        "ucrt (Microsoft)",
    ]
    facts = ran.cells[CELLS[1]]["facts"]
    assert (facts["compiler"].split()[0], facts["long_double_bits"]) == ("clang-cl", 64)


def test_meson_gets_the_matrixs_flags_and_builds_again_after_a_header_changes(tmp_path):
    files = {
        "meson.build": """
            project('demo', 'c')
            assert(meson.get_compiler('c').get_id() == 'clang-cl')
            test('check', executable('check', 'check.c', c_args: '/openmp'))
            """,
        "answer.h": "#define ANSWER 42\n",
        "check.c": """
            #include <omp.h>
            #include <windows.h>
            #include "answer.h"
            int main(void) {
                int threads = 0, unused;
                #pragma omp parallel num_threads(3) reduction(+ : threads)
                threads++;
                ULONG_PTR low, high;
                GetCurrentThreadStackLimits(&low, &high);
                return ANSWER != WANTED || threads != 3 || high - low < 4000000;
            }
            """,
    }
    flags = "build: {cflags: [/W4, /DWANTED=42], ldflags: ['/STACK:5000000']}\n"
    project = Project(tmp_path, ONE_WIDTH + flags + "suites: {native: {kind: meson}}", files)
    ran = project.run()
    assert ran.cell["status"] == "passed", ran
    assert [warning["location"] for warning in ran.cell["warnings"]] == ["check.c:5"]
    assert project.write({"answer.h": "#define ANSWER 41\n"}).run().cell["status"] == "failed"


@pytest.mark.xdist_group("win32-python")
def test_setuptools_builds_with_msvcs_flags_as_they_are(tmp_path):
    files = {
        "setup.py": """
            from setuptools import Extension, setup
            flags = ["/W4", "/WX", "/std:c++17", "/J", '/DPLACE="C:\\\\\\\\a"']
            setup(name="demo", version="1", ext_modules=[
                Extension("demo", ["src/demo.cpp"], extra_compile_args=flags, libraries=["Ws2_32"])])
            """,
        "src/demo.cpp": """
            #include <Python.h>
            #include <stdexcept>
            #include <winsock2.h>
            static PyObject *describe(PyObject *, PyObject *) {
                try {
                    throw std::runtime_error(PLACE);
                } catch (const std::exception &error) {
                    return Py_BuildValue("siii", error.what(), (char)255, htons(1), FROM_MATRIX);
                }
            }
            static PyMethodDef methods[] = {{"describe", describe, METH_NOARGS, nullptr}, {}};
            static PyModuleDef module = {PyModuleDef_HEAD_INIT, "demo", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};
            PyMODINIT_FUNC PyInit_demo() { return PyModule_Create(&module); }
            """,
        "tests/test_demo.py": "import demo\ndef test_it(): assert demo.describe() == ('C:\\\\a', 255, 256, 7)",
    }
    ran = Project(tmp_path, BOTH_WIDTHS + "build: {cxxflags: [/DFROM_MATRIX=7]}", files).run()
    assert ran.statuses == dict.fromkeys(CELLS, "passed"), ran


def test_scikit_build_core_builds_a_pybind11_module(tmp_path):
    files = {
        "pyproject.toml": """
            [build-system]
            requires = ["scikit-build-core", "pybind11"]
            build-backend = "scikit_build_core.build"
            [project]
            name = "demo"
            version = "1"
            """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo CXX)
            set(PYBIND11_FINDPYTHON ON)
            find_package(pybind11 CONFIG REQUIRED)
            pybind11_add_module(demo demo.cpp)
            install(TARGETS demo DESTINATION .)
            """,
        "demo.cpp": '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(demo, module) { module.attr("cl") = _MSC_VER; }',
        "tests/test_demo.py": "import demo\ndef test_it(): assert demo.cl == 1944",
    }
    ran = Project(tmp_path, ONE_WIDTH, files).run()
    assert ran.outcomes() == {"test_it": "passed"}, ran


@pytest.mark.xdist_group("win32-python")
def test_each_kind_of_crash_has_its_line(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            add_library(demo SHARED demo.c)
            add_executable(check check.c)
            target_link_libraries(check demo)
            enable_testing()
            foreach(line 4 5 6 7)
              add_test(NAME ${line} COMMAND check ${line})
            endforeach()
            """,
        "demo.c": """
            #include <io.h>
            #include <stdlib.h>
            __declspec(dllexport) int crash(int line) {
                if (line == 4) *(volatile int *)8 = 1;
                if (line == 5) abort();
                if (line == 6) line += _close(99);
                if (line == 7) __debugbreak();
                return line;
            }
            """,
        "check.c": "#include <stdlib.h>\nint crash(int);\nint main(int n, char **words) { return !crash(atoi(words[1])); }",
        "test_demo.py": """
            import pytest
            @pytest.mark.parametrize("line", [4, 5, 6])
            def test_crash(cell, line): cell.load("demo").crash(line)
            """,
    }
    suites = "suites: {native: {kind: ctest}, python: test_demo.py}"
    ran = Project(tmp_path, BOTH_WIDTHS + suites, files).run()
    for cell in CELLS:
        found = [
            (test["outcome"], test.get("native_location")) for test in ran.tests(cell).values()
        ]
        assert found == [("crashed", f"demo.c:{line}") for line in (4, 5, 6, 7, 4, 5, 6)], ran
    assert "Despite its name" in ran.findings


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("#include <unistd.h>", "failed", "This platform has no unistd.h"),
        ("#include <sys/types.h>\nssize_t size;", "failed", "No header declares ssize_t"),
        (
            "#include <immintrin.h>\nvoid clear(void) { _mm256_zeroupper(); }",
            "failed",
            "cl would accept this intrinsic, but clang-cl needs the feature avx",
        ),
        ("int *address = 4096;", "failed", "cl would accept this, at most with a warning"),
        ("#include <winsock2.h>\nint swap(void) { return htons(1); }", "failed", "ws2_32.lib"),
        ("int one(void) { return undeclared(); }", "failed", "cl would only warn"),
        ("#include <amplifier.h>", "failed", "This platform has no amplifier.h"),
        ("#include <vector>", "failed", "set `build: {cxx: true}`"),
        ("#include <atlbase.h>", "skipped", "lack atlbase.h, which Microsoft's have"),
    ],
)
def test_a_failed_build_says_whose_fault_it_is(tmp_path, code, status, words):
    files = {"CMakeLists.txt": PROGRAM, "check.c": f"{code}\nint main(void) {{ return 0; }}"}
    ran = Project(tmp_path, ONE_WIDTH + CTEST, files).run()
    assert ran.cell["status"] == status, ran
    assert words in f"{ran.findings} {ran.cell['reason']}", ran
    assert "building libc++" not in ran.out


def test_gccs_flags_in_the_matrix_are_refused_and_not_ignored(tmp_path):
    flags = "build: {cflags: [/WX, -DA, -ffast-math], ldflags: [-lm, -opt:ref]}"
    ran = Project(tmp_path, ONE_WIDTH + flags, {"CMakeLists.txt": PROGRAM, "check.c": ""}).run()
    assert ran.cell["status"] == "failed", ran
    assert "clang-cl would ignore -ffast-math -lm, since" in ran.cell["reason"]


def test_a_debug_build_checks_assertions_indexes_and_the_heap(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo CXX)
            set(CMAKE_CXX_STANDARD 17)
            add_library(leaky SHARED leaky.cpp)
            add_executable(leaks debug_runtime.cpp)
            target_link_libraries(leaks leaky)
            add_executable(check check.cpp)
            set_target_properties(check PROPERTIES MSVC_RUNTIME_LIBRARY MultiThreadedDebug)
            enable_testing()
            add_test(NAME leaks COMMAND leaks)
            set_tests_properties(leaks PROPERTIES PASS_REGULAR_EXPRESSION "all is well")
            foreach(line 0 7 8 9 10 11)
              add_test(NAME ${line} COMMAND check ${line})
            endforeach()
            """,
        "leaky.cpp": """
            #define new new(_NORMAL_BLOCK, __FILE__, __LINE__)
            #include <crtdbg.h>
            __declspec(dllexport) int *allocate_in_dll() { return new int; }
            #undef new
            void *operator new[](size_t, int, const char *, int) { return &_crtDbgFlag; }
            """,
        "check.cpp": """
            #include <crtdbg.h>
            #include <cstdlib>
            #include <vector>
            int main(int, char **words) {
                int line = atoi(words[1]);
                char *bytes = (char *)malloc(4);
                _ASSERTE(line != 7);
                if (line == 8) return std::vector<int>(3)[3];
                if (line == 9) bytes[4] = 0, free(bytes);
                if (line == 10) free(bytes), free(bytes);
                if (line == 11) bytes = (char *)_aligned_malloc(4, 16), bytes[-1] = 0, _aligned_free(bytes);
            }
            """,
    }
    project = Project(tmp_path, BOTH_WIDTHS + CTEST + "build: {type: debug}", files)
    shutil.copy(SOURCES / "debug_runtime.cpp", project.root)
    ran = project.run()
    for cell in CELLS:
        found = [
            (test["outcome"], test.get("native_location")) for test in ran.tests(cell).values()
        ]
        crashes = [("crashed", f"check.cpp:{line}") for line in (7, 8, 9, 10, 11)]
        assert found == [("passed", None), ("passed", None), *crashes], ran
        assert "a write past the end of block" in ran.tests(cell)["9"]["output"]


def test_generated_cxx_for_two_runtimes_does_not_link(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo CXX)
            file(WRITE ${CMAKE_BINARY_DIR}/part.cpp "#include <string>\\nstd::string part;")
            file(WRITE ${CMAKE_BINARY_DIR}/main.cpp "#include <stdexcept>\\nint main() {}")
            add_library(part OBJECT ${CMAKE_BINARY_DIR}/part.cpp)
            set_target_properties(part PROPERTIES MSVC_RUNTIME_LIBRARY MultiThreaded)
            add_executable(main ${CMAKE_BINARY_DIR}/main.cpp $<TARGET_OBJECTS:part>)
            """
    }
    ran = Project(tmp_path, ONE_WIDTH + CTEST + "build: {cxx: true}", files).run()
    assert "mismatch detected for 'RuntimeLibrary'" in ran.cell["reason"], ran
    assert "Build every part with the same one of /MD" in ran.findings


def test_a_function_that_wine_lacks_is_not_blamed_on_the_code(tmp_path):
    code = "#include <complex.h>\nint main(void) { return creal(catanh(_Cbuild(0, 0))) != 0; }"
    matrix = "matrix: {os: windows, compiler: clang-cl, bits: 32}\n" + CTEST
    ran = Project(tmp_path, matrix, {"CMakeLists.txt": PROGRAM, "check.c": code}).run()
    assert "Windows has ucrtbase.dll.catanh, but Wine does not" in ran.findings, ran


def test_explain_finds_the_flag_that_makes_a_test_pass(tmp_path):
    code = "int main(void) { volatile int large = 2147483647; int x = large; return !(x + 1 < x); }"
    project = Project(tmp_path, ONE_WIDTH + CTEST, {"CMakeLists.txt": PROGRAM, "check.c": code})
    assert project.run().cell["status"] == "failed"
    explained = project.call("explain")
    assert "passes with -fwrapv" in explained.out, explained


def test_a_windows_sdk_gives_the_headers_and_the_libraries(tmp_path):
    """The substitute SDK stands in for Microsoft's, in xwin's layout."""
    toolchain = ClangCl(version="19", sdk=SubstituteSdk(PLATFORMS["windows", "x86", 64], False))
    sdk = toolchain.sdk.prepare(toolchain.fetch_llvm(provisioner()), provisioner())
    folder = Project(tmp_path / "my sdk", files={"crt/include/vcruntime.h": "#define FROM_SDK 1"})
    folder.write({"crt/include/crtversion.h": "#define _VC_CRT_MINOR_VERSION 39"})
    for name in ("sdk/include", "sdk/lib/um/x86_64", "sdk/lib/ucrt/x86_64", "crt/lib"):
        (folder.root / name).mkdir(parents=True)
    (folder.root / "sdk/include/ucrt").symlink_to(sdk.header_folders[0])
    (folder.root / "crt/lib/x86_64").symlink_to(sdk.library_folders[0])

    code = """
        #include <stdio.h>
        #include <vcruntime.h>
        #if _MSC_VER != 1939 || defined _DEBUG
        #error
        #endif
        int main(void) { return printf("%d", FROM_SDK) != 1; }
        """
    settings = (
        f"{ONE_WIDTH}{CTEST}build: {{type: debug}}\nwindows_sdk: {json.dumps(str(folder.root))}"
    )
    ran = Project(
        tmp_path / "project", settings, {"CMakeLists.txt": PROGRAM, "check.c": code}
    ).run()
    assert ran.cell["status"] == "passed", ran
    assert ran.cell["tools"]["headers and libraries"].startswith("Microsoft's")
