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
        list(APPEND CMAKE_FIND_LIBRARY_SUFFIXES .dll)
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
