"""The setting `native_deps`: libraries from conda-forge and Debian."""

import pytest
from harness import ANSWER, Project


@pytest.mark.bits32
@pytest.mark.wine
def test_native_dependencies(tmp_path):
    cmake = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        find_package(ZLIB REQUIRED)
        find_package(LAPACK REQUIRED)
        find_package(Threads REQUIRED)
        add_library(demo SHARED demo.c)
        target_link_libraries(demo ZLIB::ZLIB LAPACK::LAPACK Threads::Threads)
        """
    source = """
        #include <pthread.h>
        #include <zlib.h>
        void dgesv_(int *, int *, double *, int *, int *, double *, int *, int *);
        static void *solve(void *b) {
            int one = 1, pivot, info;
            double a = 2;
            dgesv_(&one, &one, &a, &one, &pivot, b, &one, &info);
            return 0;
        }
        int answer(void) {
            pthread_t thread;
            double b = 84;
            pthread_create(&thread, 0, solve, &b);
            pthread_join(thread, 0);
            return crc32(0, (const Bytef *)"a", 1) == 0xe8b7be43 ? b : 0;
        }
        """
    matrix = """
        matrix: {os: [linux, windows], include: [{bits: 32}]}
        overrides:
          - {when: {os: linux, bits: 64}, native_deps: {conda: [zlib, "liblapack=*=*openblas"]}}
          - {when: {os: windows}, native_deps: {conda: [zlib, libopenblas]}}
          - {when: {bits: 32}, native_deps: {debian: [zlib1g-dev, liblapack-dev]}}
        """
    ran = Project(tmp_path, matrix, ANSWER | {"CMakeLists.txt": cmake, "demo.c": source}).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


@pytest.mark.parametrize(
    ("axes", "deps", "status"),
    [
        ("{}", "conda: zlibb-no-such", "failed"),
        ("{os: windows}", "conda: zlibb-no-such", "failed"),
        ("{}", "conda: zlib=99", "failed"),
        ("{bits: 32}", "debian: zlib1g-devv", "failed"),
        ("{os: windows}", "conda: libxcrypt", "skipped"),
    ],
)
def test_a_name_that_the_source_does_not_know_is_an_error(tmp_path, axes, deps, status):
    project = Project(tmp_path, f"matrix: {axes}\nnative_deps: {{{deps}}}", ANSWER)
    cell = project.run().cell
    assert (cell["status"], "Correct the name" in cell["reason"]) == (status, status == "failed"), (
        cell
    )
    assert project.call("doctor").code == (status == "failed")


@pytest.mark.wine
@pytest.mark.no_cover
def test_a_windows_build_imports_its_extension_and_tests_do_not_get_its_folders(tmp_path):
    files = {
        "setup.py": """
            import subprocess, sys
            from setuptools import Extension, setup
            from setuptools.command.build_ext import build_ext

            class BuildAndImport(build_ext):
                def run(self):
                    super().run()
                    subprocess.check_call([sys.executable, "-c", "import m"], cwd=self.build_lib)

            extension = Extension("m", ["m.cpp"], libraries=["z"])
            setup(name="m", py_modules=[], ext_modules=[extension], cmdclass={"build_ext": BuildAndImport})
        """,
        "m.cpp": """
            #include <Python.h>
            #include <zlib.h>
            static PyModuleDef module = {PyModuleDef_HEAD_INIT, "m"};
            PyMODINIT_FUNC PyInit_m() {
                try { throw zlibVersion(); } catch (const char *version) { module.m_doc = version; }
                return PyModule_Create(&module);
            }
        """,
        "tests/test_m.py": """
            import ctypes, m, pytest
            def test_only_the_needed_dlls_are_there():
                assert m.__doc__.startswith("1.")
                with pytest.raises(FileNotFoundError):
                    ctypes.CDLL("openblas.dll")
        """,
    }
    matrix = "matrix: {os: windows}\nnative_deps: {conda: [zlib, libopenblas]}"
    ran = Project(tmp_path, matrix, files).run()
    assert ran.statuses == {"windows-64-mingw": "passed"}, ran
