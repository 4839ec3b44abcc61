"""A real nvcc on hosts that are too new or too old for it."""

import os
import shutil

import pytest
from harness import ANSWER, Project, provisioner
from test_gpus import FAKE_NVML

from manycell.host import machine
from manycell.toolchains import cuda

KERNEL = ANSWER | {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(demo CUDA)\nadd_library(demo SHARED a.cu)",
    "a.cu": 'extern "C" int answer() { return 42; }\n__global__ void fill(float *out) { *out = 1; }',
}
GLIBC_2_41 = {
    "new/features.h": "#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 41\n#define __GLIBC_USE_ISOC23 1",
    "new/bits/mathcalls.h": "#include_next <bits/mathcalls.h>\nextern double cospi(double) __THROW;",
}


@pytest.fixture
def new_glibc(tmp_path):
    """A PATH whose gcc sees what glibc 2.41 adds to its headers."""
    folder = Project(tmp_path / "bin", files=GLIBC_2_41).root
    for name in ("gcc", "g++"):
        (folder / name).write_text(f'#!/bin/sh\nexec {shutil.which(name)} -I{folder}/new "$@"\n')
        (folder / name).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


@pytest.mark.cuda
def test_a_toolkit_that_cannot_read_the_hosts_glibc_gets_another_compiler(tmp_path, new_glibc):
    project = Project(tmp_path / "project", "matrix: {cuda: [12.9, 13.0]}", KERNEL)
    ran = project.run(PATH=new_glibc, CUDA_VISIBLE_DEVICES="")
    assert (ran.code, list(ran.statuses.values())) == (0, ["partial"] * 2), ran
    origins = [cell["tools"]["compiler"].split()[-1] for cell in ran.cells.values()]
    assert origins == ["(conda-forge)", "(host)"]


@pytest.mark.cuda
@pytest.mark.parametrize(("patched", "origin"), [(False, "(conda-forge)"), (True, "(host)")])
def test_an_installed_toolkit_is_tried_with_the_hosts_glibc(tmp_path, new_glibc, patched, origin):
    root = (
        cuda.choose_toolkit("12.9", machine.detect_host(), None, False).prepare(provisioner()).root
    )
    if patched:
        (tmp_path / "bin/new/bits/mathcalls.h").unlink()
    project = Project(tmp_path / "project", "matrix: {cuda: 12.9}", KERNEL)
    ran = project.run("--build-only", PATH=new_glibc, CUDA_HOME=root)
    assert (ran.cell["status"], ran.cell["tools"]["compiler"].split()[-1]) == ("built", origin), ran


@pytest.mark.cuda
def test_a_named_compiler_with_too_new_a_glibc_is_blamed(tmp_path, new_glibc):
    matrix = "matrix: {cuda: 12.9, compiler: mine}\ncompilers: {mine: gcc}"
    ran = Project(tmp_path / "project", matrix, KERNEL).run(PATH=new_glibc)
    assert "glibc is too new for the CUDA toolkit" in ran.findings, ran


@pytest.mark.cuda
def test_gpu_tests_are_skipped_where_the_driver_would_refuse_the_ptx(tmp_path):
    matrix = """
        matrix: {cuda: 12.9, code: [ptx, machine]}
        overrides: [{when: {code: machine}, build: {cuda_architectures: 80}}]
        """
    files = {
        "fake/pynvml.py": FAKE_NVML % "570.1",
        "tests/test_b.py": "import pytest\n@pytest.mark.gpu\ndef test_kernel(): pass",
    }
    ran = Project(tmp_path, matrix, KERNEL | files).run(PYTHONPATH=tmp_path / "fake")
    assert list(ran.statuses.values()) == ["partial", "passed"], ran
    assert "add 86 to `cuda_architectures`" in next(iter(ran.cells.values()))["reason"]
