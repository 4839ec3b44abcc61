from pathlib import Path

import pytest
from build_samples import DEPS, TOOLKIT, build_in
from msgspec.structs import replace
from samples import write

from manycell.axes.libc import Libc
from manycell.system.errors import StageError


def test_flags_come_from_asserts_variables_dependencies_axes_and_settings_in_turn(tmp_path):
    matrix = "build: {asserts: true, cflags: -c1, cxxflags: -x1, fflags: -f1, cudaflags: -n1, ldflags: -l1, cuda_fast_math: true}"
    build = replace(
        build_in(tmp_path, matrix), deps=DEPS, axis_flags=["-axis"], env={"CFLAGS": "-a 'b c'"}
    )
    assert build.compute_flags() == {
        "CFLAGS": ["-UNDEBUG", "-a", "b c", "-isystem/deps/include", "-axis", "-c1"],
        "CXXFLAGS": ["-UNDEBUG", "-isystem/deps/include", "-axis", "-x1"],
        "FFLAGS": ["-axis", "-f1"],
        "CUDAFLAGS": ["-UNDEBUG", "-I/deps/include", "--use_fast_math", "-n1"],
        "LDFLAGS": ["-L/deps/lib", "-Wl,-rpath-link,/deps/lib", "-axis", "-l1"],
    }


def test_a_variable_with_an_open_quote_is_an_error(tmp_path):
    build = replace(build_in(tmp_path), env={"CFLAGS": "'-a"})
    with pytest.raises(StageError, match="Correct that variable"):
        build.compute_flags()


@pytest.mark.parametrize(
    ("settings", "type_flags", "assert_flags"),
    [
        ("{}", ["-O3", "-DNDEBUG"], []),
        ("{type: debug}", ["-g"], []),
        ("{asserts: true}", ["-O3"], ["-UNDEBUG"]),
        ("{type: debug, asserts: false}", ["-g"], ["-DNDEBUG"]),
        ("{system: meson}", ["-O3"], []),
        ("{system: meson, options: {b_ndebug: if-release}}", ["-O3", "-DNDEBUG"], []),
    ],
)
def test_the_build_type_decides_on_ndebug_only_if_nothing_else_does(
    tmp_path, settings, type_flags, assert_flags
):
    build = build_in(tmp_path, f"build: {settings}")
    assert build.type_flags == type_flags
    assert build.assert_flags == assert_flags


def test_the_variables_of_a_native_cell(tmp_path):
    build = replace(build_in(tmp_path, "build: {cflags: -c1}"), env={"PATH": "/bin", "EMPTY": ""})
    env = build.compute_variables(leading_flags=["-O1"], tools=[Path("/fetched/ninja")])
    assert env["PATH"] == "/tools:/fetched:/bin"
    assert (env["CC"], env["CXX"], env["AR"]) == ("gcc", "g++", "ar")
    assert (env["CFLAGS"], env["CXXFLAGS"], env["FFLAGS"]) == ("-O1 -c1", "-O1", "-O1")
    assert env["EMPTY"] == ""
    assert env.keys().isdisjoint(["CUDAFLAGS", "LDFLAGS", "PKG_CONFIG_LIBDIR", "CUDACXX"])


def test_only_a_windows_cells_dependencies_are_on_the_loaders_path(tmp_path):
    linux = replace(build_in(tmp_path, "matrix: {arch: s390x}"), deps=DEPS).compute_variables()
    windows = replace(build_in(tmp_path, "matrix: {os: windows}"), deps=DEPS).compute_variables()
    assert "LD_LIBRARY_PATH" not in linux
    assert "/deps/lib" in windows["PATH"].split(":")


def test_pkg_config_does_not_find_the_hosts_packages_for_another_libc(tmp_path):
    native = build_in(tmp_path)
    build = replace(native, runtime=replace(native.runtime, libc=Libc("musl")))
    assert not build.is_foreign
    assert build.triple == "x86_64-linux-musl"
    assert build.compute_variables()["PKG_CONFIG_LIBDIR"] == str(build.folders.build_tree)


def test_the_variables_of_a_cuda_cell(tmp_path):
    env = replace(build_in(tmp_path), toolkit=TOOLKIT).compute_variables()
    assert (env["CUDA_PATH"], env["CUDA_HOME"]) == ("/cuda", "/cuda")
    assert (env["CUDACXX"], env["CUDAHOSTCXX"]) == ("/cuda/bin/nvcc", "/tools/g++")


@pytest.mark.parametrize(
    ("name", "matters"),
    [("a.h", True), ("liba.a", True), ("liba.so.1", True), ("notes.txt", False)],
)
def test_the_key_follows_the_headers_and_libraries_that_a_flag_names(tmp_path, name, matters):
    outside = write(tmp_path / "outside", {name: "1"})
    build = build_in(tmp_path / "project", f"build: {{cflags: '-I{outside}'}}")
    key_before = build.key
    write(outside, {name: "22"})
    assert (build.key != key_before) == matters
