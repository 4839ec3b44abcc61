from pathlib import Path

import pytest
from build_samples import EMULATOR, TOOLKIT, build_in
from msgspec.structs import replace

from manycell.builders import meson
from manycell.platforms.platform import PLATFORMS
from manycell.runtimes.base import Runtime, make_native_runtime
from manycell.runtimes.loader import Loader

NARROW = PLATFORMS["windows", "x86", 32]


def read_machine_file(build, option):
    first_argument = meson.prepare_setup_options(build)[0]
    return Path(first_argument.removeprefix(f"{option}=")).read_text().splitlines()


def test_the_machine_file_of_a_native_cuda_cell(tmp_path):
    matrix = """build: {cflags: [-O1, "-DC='c'"], ldflags: -lm, cuda_architectures: [80-real]}"""
    build = replace(build_in(tmp_path, matrix), toolkit=TOOLKIT)
    assert read_machine_file(build, "--native-file") == [
        "[binaries]",
        "cpp = '/tools/g++'",
        "c = '/tools/gcc'",
        "ar = '/tools/ar'",
        "cuda = '/cuda/bin/nvcc'",
        "[built-in options]",
        "c_args = ['-O1', '''-DC='c'''']",
        "c_link_args = ['-lm']",
        "cpp_args = []",
        "cpp_link_args = ['-lm']",
        "fortran_args = []",
        "fortran_link_args = ['-lm']",
        "cuda_args = ['-ccbin=/tools/g++', '-gencode=arch=compute_80,code=sm_80']",
    ]


def test_the_machine_file_of_a_foreign_cell(tmp_path):
    lines = read_machine_file(build_in(tmp_path, "matrix: {arch: s390x}"), "--cross-file")
    assert lines[4:6] == ["pkg-config = 'pkg-config'", "exe_wrapper = '/tools/emulate'"]
    assert lines[-7:] == [
        "[host_machine]",
        "system = 'linux'",
        "cpu_family = 's390x'",
        "cpu = 's390x'",
        "endian = 'big'",
        "[properties]",
        "needs_exe_wrapper = true",
    ]


@pytest.mark.parametrize(
    ("runtime", "needed"),
    [
        (make_native_runtime(NARROW), "false"),
        (Runtime(loader=Loader(NARROW), emulator=EMULATOR), "true"),
        (None, "true"),
    ],
)
def test_only_programs_that_the_host_cannot_start_need_a_wrapper(tmp_path, runtime, needed):
    build = replace(build_in(tmp_path), platform=NARROW, runtime=runtime)
    assert f"needs_exe_wrapper = {needed}" in read_machine_file(build, "--cross-file")


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ("{}", ["-Dbuildtype=release"]),
        ("{asserts: true}", ["-Dbuildtype=release", "-Db_ndebug=false"]),
        (
            "{type: relwithdebinfo, asserts: false}",
            ["-Dbuildtype=debugoptimized", "-Db_ndebug=true"],
        ),
    ],
)
def test_the_build_type_and_asserts_become_options(tmp_path, settings, options):
    assert meson.list_build_type_options(build_in(tmp_path, f"build: {settings}")) == options
