import shutil
from pathlib import Path

import pytest
from build_samples import DEPS, RECORDED, TOOLKIT, build_in, read_recording, steps_in
from msgspec.structs import replace
from samples import write

from manycell.builders.cmake import quote_cmake_argument
from manycell.builders.cmake.file_api import list_cmake_binaries, list_unbuilt_test_targets
from manycell.builders.cmake.presets import read_preset
from manycell.builders.cmake.system import combine_cmake_options
from manycell.builders.cmake.toolchain import write_toolchain_file
from manycell.driver.orders import ProgramAdapter
from manycell.host import machine
from manycell.system.errors import StageError
from manycell.system.process import Launcher, ProcessResult

FOREIGN = "matrix: {arch: s390x}"


def read_toolchain(build, emulator=True):
    return write_toolchain_file(build, with_emulator=emulator).read_text().splitlines()


def read_project_include(build, emulator=True):
    """Return the lines of the file that CMake includes after each `project()`."""
    read_toolchain(build, emulator)
    return (build.folders.build_tree / "manycell-flags.cmake").read_text().splitlines()


def test_values_are_quoted_as_one_list():
    assert quote_cmake_argument(Path("/a b"), 'say "$x\\"') == r'"/a b;say \"\$x\\\""'


def test_the_toolchain_file_of_a_native_cell(tmp_path):
    build = replace(
        build_in(tmp_path), deps=DEPS, host_nvcc_folders=["/cuda/bin"], driver_python=Path("/py")
    )
    assert read_toolchain(build) == [
        'set(CMAKE_C_COMPILER "/tools/gcc" CACHE FILEPATH "")',
        'set(CMAKE_CXX_COMPILER "/tools/g++" CACHE FILEPATH "")',
        'set(CMAKE_AR "/tools/ar" CACHE FILEPATH "")',
        'set(PYTHON_EXECUTABLE "/py" CACHE FILEPATH "")',
        'set(Python_EXECUTABLE "/py" CACHE FILEPATH "")',
        'set(Python3_EXECUTABLE "/py" CACHE FILEPATH "")',
        "set(CMAKE_CUDA_COMPILER NOTFOUND)",
        "set(CMAKE_DISABLE_FIND_PACKAGE_CUDA TRUE)",
        "set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit TRUE)",
        f'set(CMAKE_PROJECT_INCLUDE "{build.folders.build_tree}/manycell-flags.cmake")',
        'list(APPEND CMAKE_PREFIX_PATH "/deps")',
        'list(APPEND CMAKE_INCLUDE_PATH "/deps/include")',
        'list(APPEND CMAKE_LIBRARY_PATH "/deps/lib")',
        'list(APPEND CMAKE_IGNORE_PATH "/cuda/bin")',
    ]


def test_the_toolchain_file_of_a_cuda_cell(tmp_path):
    build = build_in(tmp_path, "build: {cuda_architectures: [80, 90]}")
    lines = read_toolchain(replace(build, toolkit=TOOLKIT, host_nvcc_folders=["/cuda/bin"]))
    assert [line for line in lines if "CUDA" in line or "IGNORE" in line] == [
        'set(CUDAToolkit_ROOT "/cuda")',
        'set(CUDA_TOOLKIT_ROOT_DIR "/cuda")',
        'set(CMAKE_CUDA_ARCHITECTURES "80;90")',
    ]


def test_a_foreign_cell_finds_libraries_only_in_its_own_folders(tmp_path):
    build = build_in(tmp_path, FOREIGN)
    loader = replace(build.runtime.loader, system_folders=(Path("/sysroot/lib/s390x-linux-gnu"),))
    build = replace(build, deps=DEPS, runtime=replace(build.runtime, loader=loader))
    folders = build.folders
    assert read_toolchain(build)[6:15] == [
        "set(CMAKE_SYSTEM_PROCESSOR s390x)",
        "set(CMAKE_SYSTEM_NAME Linux)",
        "set(CMAKE_LIBRARY_ARCHITECTURE s390x-linux-gnu)",
        f'set(CMAKE_FIND_ROOT_PATH "{folders.project};{folders.build_tree};{tmp_path};/deps;/sysroot")',
        "set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)",
        "set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)",
        "set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)",
        "set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)",
        'set(CMAKE_CROSSCOMPILING_EMULATOR "/tools/emulate")',
    ]
    assert "EMULATOR" not in "".join(read_toolchain(build, emulator=False))


def test_flags_that_the_build_type_would_override_come_again(tmp_path):
    matrix = "build: {cflags: -O1 -Wall -g3, cudaflags: -Xptxas -O0 -UNDEBUG}"
    assert read_project_include(build_in(tmp_path, matrix)) == [
        "include_guard(GLOBAL)",
        "add_compile_options($<$<COMPILE_LANGUAGE:C>:-O1>)",
        "add_compile_options($<$<COMPILE_LANGUAGE:C>:-g3>)",
        "add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-UNDEBUG>)",
    ]


@pytest.mark.parametrize(
    ("condition", "pretends"),
    [
        ("NOT CMAKE_CROSSCOMPILING", True),
        ("NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR", False),
        ("BUILD_TESTING", False),
    ],
)
def test_a_project_that_tests_only_natively_is_told_that_it_is_native(
    tmp_path, condition, pretends
):
    files = {"CMakeLists.txt": f"if({condition})\n  add_subdirectory(tests)\nendif()"}
    lines = read_project_include(build_in(tmp_path, FOREIGN, files))
    assert (lines[0] == "set(CMAKE_CROSSCOMPILING FALSE)") == pretends


def test_programs_behind_launchers_are_linked_as_installed(tmp_path):
    build = build_in(tmp_path, FOREIGN)
    runtime = replace(build.runtime, adapter=ProgramAdapter(launch_script="/tools/launch"))
    assert (
        "_manycell_link_as_installed" in read_project_include(replace(build, runtime=runtime))[-1]
    )


@pytest.mark.parametrize(
    ("settings", "of_preset", "build_type"),
    [
        ("{}", {}, "Release"),
        ("{}", {"CMAKE_BUILD_TYPE": "Debug"}, "Debug"),
        ("{type: minsizerel}", {"CMAKE_BUILD_TYPE": "Debug"}, "MinSizeRel"),
        ("{type: debug, options: {CMAKE_BUILD_TYPE: Own}}", {}, "Own"),
    ],
)
def test_the_settings_beat_a_preset_and_that_beats_the_default(
    tmp_path, monkeypatch, settings, of_preset, build_type
):
    build = build_in(tmp_path, f"build: {settings}")
    monkeypatch.setattr(machine, "find_host_tool", lambda name: None)
    assert combine_cmake_options(build, Path("/ninja"), of_preset) == {
        "CMAKE_BUILD_TYPE": build_type,
        "CMAKE_MAKE_PROGRAM": "/ninja",
    }


def read_recorded_preset(folder, monkeypatch, recording, exit_code):
    steps = steps_in(folder, "build: {preset: ci}")
    result = ProcessResult(exit_code, read_recording(recording), 0)
    monkeypatch.setattr(Launcher, "run", lambda *args, **kwargs: result)
    return read_preset(Path("cmake"), {"CFLAGS": "-DTWO=2"}, steps)


def test_a_preset_gives_options_and_flags_but_not_the_compiler(tmp_path, monkeypatch):
    preset = read_recorded_preset(tmp_path, monkeypatch, "preset", exit_code=0)
    assert preset.options == {
        "CHECKS": "TRUE",
        "CMAKE_BUILD_TYPE": "Debug",
        "CMAKE_C_FLAGS": "-DONE=1 -DTWO=2",
        "MORE": "/p/more.cmake",
        "CMAKE_EXE_LINKER_FLAGS": "-lm",
        "CMAKE_SHARED_LINKER_FLAGS": "-lm",
        "CMAKE_MODULE_LINKER_FLAGS": "-lm",
    }
    assert preset.env == {"THREE": "3"}


def test_an_unknown_preset_is_refused_with_the_known_ones(tmp_path, monkeypatch):
    with pytest.raises(StageError) as caught:
        read_recorded_preset(tmp_path, monkeypatch, "preset-unknown", exit_code=1)
    assert str(caught.value) == (
        'No such preset in /p: "cj" Available configure presets: "ci". Correct `build: preset`'
    )


@pytest.fixture
def built_tree(tmp_path):
    """Return the recorded project's build folder, after `all` has been built."""
    shutil.copytree(RECORDED / "cmake-reply", tmp_path / ".cmake/api/v1/reply")
    return write(tmp_path, {"libdemo.so": "", "CMakeFiles/parts.dir/parts.c.o": ""})


def test_the_binaries_are_those_that_exist_and_are_no_objects(built_tree):
    assert list_cmake_binaries(built_tree) == [built_tree / "libdemo.so"]


def test_the_tests_need_what_check_depends_on_and_is_not_built(built_tree):
    assert list_unbuilt_test_targets(built_tree) == ["unit"]
