"""What an ordinary CUDA cell links, skips and records, on a host without a GPU."""

import pytest
from harness import Project

from manycell.host import gpus

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("toolkit", ["12.9", "13.0"])
def test_the_driver_links_against_its_stubs(tmp_path, toolkit):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C CXX)
            find_package(CUDAToolkit REQUIRED)
            add_library(driver SHARED driver.c)
            target_include_directories(driver PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
            target_link_libraries(driver PRIVATE cuda nvidia-ml)
            add_executable(demo demo.c)
            target_link_libraries(demo driver)
            add_library(imported SHARED driver.c)
            target_link_libraries(imported CUDA::cuda_driver CUDA::nvml)
            enable_testing()
            add_test(NAME on_host COMMAND demo)
            add_test(NAME on_device COMMAND demo start)
            """,
        "driver.c": "#include <cuda.h>\n#include <nvml.h>\nint start(void) { return cuInit(0) || nvmlInit(); }",
        "demo.c": "int start(void);\nint main(int count, char **words) { return count > 1 && start(); }",
    }
    matrix = f"matrix: {{cuda: {toolkit}}}\nsuites: {{native: {{kind: ctest, gpu: '*device'}}}}"
    ran = Project(tmp_path, matrix, files).run()
    on_device = "passed" if gpus.list_installed_gpus() else "skipped"
    assert (ran.code, ran.outcomes()) == (0, {"on_host": "passed", "on_device": on_device}), ran


def test_a_missing_header_names_the_package_that_mends_the_build(tmp_path):
    files = {
        "Makefile": "a: a.cu\n\tnvcc a.cu -o a",
        "a.cu": "#include <cuda_profiler_api.h>\nint main() {}",
    }
    matrix = (
        "matrix: {cuda: 12.9}\nbuild: {system: command}\nsuites: {a: {kind: command, command: [a]}}"
    )
    project = Project(tmp_path, matrix, files)
    ran = project.run()
    line = "native_deps: {conda: [cuda-profiler-api]}"
    assert f"`{line}`" in ran.findings, ran
    ran = project.write({"matrix.yaml": f"{matrix}\n{line}"}).run()
    assert ran.outcomes() == {"a": "passed"}, ran


def test_a_suites_gpu_key_marks_tests_of_any_kind(tmp_path):
    matrix = """
        matrix: {cuda: [none, 12.9]}
        suites:
          python: {path: test_a.py, gpu: ["*kernel*"]}
          program: {kind: command, command: ["false"], gpu: true}
          other: {kind: command, command: ["true"], gpu: false}
        """
    files = {"test_a.py": "def test_kernel(): assert 0\ndef test_host(): pass"}
    ran = Project(tmp_path, matrix, files).run(CUDA_VISIBLE_DEVICES="")
    assert list(ran.statuses.values()) == ["passed", "partial"], ran
    wanted = {
        "test_kernel": "skipped",
        "test_host": "passed",
        "program": "skipped",
        "other": "passed",
    }
    assert [ran.outcomes(name) for name in ran.cells] == [wanted, wanted]
    assert ran.tests("linux-64-gcc")["program"]["message"] == "this cell has no CUDA"


KERNEL = """
    namespace {
    template <int N> __global__ void stage(float *values) {
        __shared__ float staged[N * (__CUDACC_VER_MAJOR__ - 10)];
        volatile float own[200];
        own[threadIdx.x] = staged[threadIdx.x] = values[0];
        __syncthreads();
        values[0] = staged[1] + own[1];
    }
    }
    void launch(float *values) { stage<SIZE><<<1, 8>>>(values); }
    """
MAKEFILE = """\
TARGETS = -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80
NVCC = nvcc -shared -Xcompiler -fPIC -DSIZE=64 $(TARGETS) k.cu -o $@
all: libplain.so libzstd.so liblz4.so
libplain.so: k.cu ; $(NVCC)
libzstd.so: k.cu ; $(NVCC) -Xfatbin -compress-all --compress-mode=size
liblz4.so: k.cu ; $(NVCC) -Xfatbin -compress-all --compress-mode=speed
"""


def test_kernels_are_measured_and_compared_by_toolkit_and_commit(tmp_path):
    matrix = "matrix: {cuda: [12.9, 13.0]}\nbuild: {system: command}\nsuites: {a: {kind: command, command: ['true']}}"
    project = Project(tmp_path, matrix, {"k.cu": KERNEL, "Makefile": MAKEFILE}).commit()
    ran = project.run()
    binaries = ran.cells["linux-64-gcc-cuda12.9"]["binaries"]
    assert len(binaries) == 3, ran
    for binary in binaries:
        described = [
            (each["name"], each["sm"], each["stack_bytes"], each["shared_bytes"])
            for each in binary["kernels"]
        ]
        assert described == [
            ("stage<64>(float*)", "75", 800, 512),
            ("stage<64>(float*)", "80", 800, 512),
        ]
        assert all(6 <= each["registers"] <= 32 for each in binary["kernels"])
    summary = ran.reports / "summary.md"
    assert "bytes of shared memory: 512 with CUDA 12.9, 768 with CUDA 13.0" in summary.read_text()
    assert "→" not in summary.read_text()

    project.edit("k.cu", "own[200]", "own[300]")
    project.run("cuda=12.9")
    commit = project.git("rev-parse", "--short=7", "HEAD").strip()
    assert (
        f"bytes of stack: 800 → 1200, in ` linux-64-gcc-cuda12.9 ` since commit {commit}"
        in summary.read_text()
    )
