"""`gpu` tests, with stand-ins for NVML, the driver and compute-sanitizer."""

import os
import sys
from pathlib import Path

import pytest
from harness import Project, from_conda

from manycell.host import gpus

FAKE_NVML = """
    class NVMLError(Exception): pass
    def nvmlInit(): pass
    def nvmlShutdown(): pass
    def nvmlSystemGetDriverVersion(): return "%s"
    def nvmlDeviceGetCount(): return 2
    def nvmlDeviceGetHandleByIndex(index): return index
    def nvmlDeviceGetUUID(handle): return f"GPU-{handle}"
    def nvmlDeviceGetName(handle): return "Stand-in"
    def nvmlDeviceGetCudaComputeCapability(handle): return 8, 6
    def nvmlSystemGetCudaDriverVersion_v2(): return 12080
    """


@pytest.mark.cuda
def test_gpus_are_leased_and_a_failure_restarts_the_process(tmp_path):
    test = """
        import os, time, pytest
        pytestmark = pytest.mark.gpu
        def test_alone_on_its_gpu():
            print(os.environ["CUDA_VISIBLE_DEVICES"], end="")
            os.mkdir(os.environ["CUDA_VISIBLE_DEVICES"])
            time.sleep(1)
            os.rmdir(os.environ["CUDA_VISIBLE_DEVICES"])
        def test_poisons():
            os.environ["POISONED"] = "1"
            assert 0
        def test_after(): assert "POISONED" not in os.environ
        """
    project = Project(
        tmp_path,
        "matrix: {cuda: 12.9, n: [1, 2, 3]}",
        {"test_a.py": test, "fake/pynvml.py": FAKE_NVML % "570.1"},
    )

    def used(ran):
        return {ran.tests(name)["test_alone_on_its_gpu"]["output"] for name in ran.cells}

    ran = project.run("-j3", PYTHONPATH=tmp_path / "fake")
    assert [list(ran.outcomes(name).values()) for name in ran.cells] == [
        ["passed", "failed", "passed"]
    ] * 3, ran
    assert used(ran) == {"GPU-0", "GPU-1"}
    assert used(project.run("-j3", "--device", "1", PYTHONPATH=tmp_path / "fake")) == {"GPU-1"}
    ran = project.write({"fake/pynvml.py": FAKE_NVML % "470.57.02"}).run(
        "n=1", PYTHONPATH=tmp_path / "fake"
    )
    assert "driver 470.57.02 is too old for CUDA 12.9" in ran.cell["reason"]
    assert gpus.list_installed_gpus() or project.run("--device", "0").code == 2


CMAKE = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C)
    add_library(cuda SHARED cuda.c)
    set_target_properties(cuda PROPERTIES SOVERSION 1)
    """
WITH_DRIVER = {
    "CMakeLists.txt": CMAKE,
    "cuda.c": Path(__file__).with_name("stand_in_cuda.c").read_text(),
    "fake/pynvml.py": FAKE_NVML % "570.1",
    "conftest.py": "import pytest\n@pytest.fixture\ndef cuda(cell): return cell.load('cuda')",
}


@pytest.mark.cuda
def test_a_bad_kernel_fails_its_own_test_and_a_benchmark_waits(tmp_path):
    tests = """
        import ctypes, threading, pytest
        pytestmark = pytest.mark.gpu
        def test_without_the_driver(): pass
        def test_before_it_starts(cuda): assert cuda.cuCtxSynchronize() == 3
        def test_good(cuda): assert cuda.launch(10, 0) == cuda.cuCtxSynchronize() == 0
        def test_guilty(cuda): assert cuda.launch(10, 1) == 0
        def test_innocent(cuda): assert cuda.launch(10, 0) == cuda.cuCtxSynchronize() == 0
        def test_guilty_and_popped(cuda):
            cuda.launch(10, 1)
            cuda.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))
        def test_guilty_in_its_own_context(cuda):
            cuda.cuInit(0)
            for is_bad in (1, 0):
                cuda.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, 0)
                cuda.launch(10, is_bad)
        def test_last(cuda): assert cuda.launch(10, 0) == cuda.cuCtxSynchronize() == 0
        def test_reset(cuda): assert cuda.launch(10, 0) == cuda.cuDevicePrimaryCtxReset_v2(0) == 0
        """
    bench = """
        import pytest
        @pytest.mark.gpu
        def test_launch(cuda, benchmark):
            benchmark.extra_info["bytes"] = 1e9
            benchmark.pedantic(cuda.launch, (1000, 0), rounds=50, warmup_rounds=1)
        """
    matrix = (
        "matrix: {cuda: 12.9}\nsuites: {unit: test_a.py, bench: {path: test_b.py, kind: benchmark}}"
    )
    files = WITH_DRIVER | {"test_a.py": tests, "test_b.py": bench}
    ran = Project(tmp_path, matrix, files).run(PYTHONPATH=tmp_path / "fake")
    assert len(ran.tests()) == 10, ran
    for name, test in ran.tests().items():
        assert test["outcome"] == ("failed" if "guilty" in name else "passed"), ran
    assert "error 700 (CUDA_ERROR_ILLEGAL_ADDRESS" in ran.tests()["test_guilty"]["message"]
    (timed,) = ran.cell["benchmarks"]
    assert 0.001 <= timed["median_seconds"] < 0.01
    assert (timed["device"], timed["peak_bandwidth"]) == ("Stand-in", 3352.32)
    assert timed["rates"]["% of peak bandwidth"] == pytest.approx(timed["rates"]["GB/s"] / 33.5232)


@pytest.mark.cuda
def test_device_code_that_the_gpu_cannot_run_makes_the_cell_partial(tmp_path):
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(k CUDA)\nadd_library(k SHARED k.cu)",
        "k.cu": "__global__ void poke(int *at) { *at = 1; }",
        "fake/pynvml.py": FAKE_NVML % "570.1",
        "test_a.py": "import pytest\n@pytest.mark.gpu\ndef test_gpu(): pass\ndef test_host(): pass",
    }
    matrix = "matrix: {cuda: 12.9}\nbuild: {cuda_architectures: 100}"
    ran = Project(tmp_path, matrix, files).run(PYTHONPATH=tmp_path / "fake")
    assert ran.outcomes() == {"test_gpu": "skipped", "test_host": "passed"}, ran
    assert ran.cell["status"] == "partial"
    assert "only for compute_100, sm_100, none of which Stand-in (sm_86)" in ran.cell["reason"]


# Like the real one, it starts the command as its child, and its log grows before the call returns.
COMPUTE_SANITIZER = f"""
    #!{sys.executable}
    import os, subprocess, sys
    end = sys.argv.index("--log-file") + 2
    log = sys.argv[end - 1].replace("%p", str(os.getpid()))
    open(log, "w").write("========= COMPUTE-SANITIZER\\n")
    sys.exit(subprocess.call(sys.argv[end:], env=dict(os.environ, GPU_LOG=log), close_fds=False))
    """
RECORDED_ON_AN_H100 = """
========= Invalid __global__ write of size 4 bytes
=========     at over(int *, int)+0x80 in k.cu:4
=========     by thread (0,0,0) in block (0,0,0)
=========     Access to 0x7fde3c800028 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x7fde3c800000 of size 40 bytes
=========     Saved host backtrace up to driver entry point at kernel launch time
=========         Host Frame: just_over [0x9075] in libk.so
"""


@pytest.mark.cuda
def test_compute_sanitizers_error_goes_to_the_test_and_the_line(tmp_path):
    tests = """
        import os, pytest
        pytestmark = pytest.mark.gpu
        def test_before(cuda): assert "GPU_LOG" in os.environ
        def test_past_the_end(cuda):
            with open(os.environ["GPU_LOG"], "a") as log:
                log.write(open("report.txt").read())
        def test_after(cuda): pass
        """
    files = {"bin/compute-sanitizer": COMPUTE_SANITIZER, "native/k.cu": "", "test_a.py": tests}
    project = Project(tmp_path, "matrix: {cuda: 12.9, sanitizer: memcheck}", WITH_DRIVER | files)
    project.write({"report.txt": RECORDED_ON_AN_H100})
    (tmp_path / "bin/compute-sanitizer").chmod(0o755)
    path = f"{tmp_path}/bin:{os.environ['PATH']}"
    ran = project.run(PATH=path, PYTHONPATH=tmp_path / "fake")
    assert list(ran.outcomes().values()) == ["passed", "failed", "passed"], ran
    test = ran.tests()["test_past_the_end"]
    assert test["native_location"] == "native/k.cu:4"
    assert "Invalid __global__ write of size 4 bytes in over(int *, int)" in test["message"]
    ran = project.run(PATH=path, PYTHONPATH=tmp_path / "fake", CUDA_VISIBLE_DEVICES="")
    assert (ran.cell["status"], set(ran.outcomes().values())) == ("partial", {"skipped"}), ran


OWN_SKIPS = """
    cmake_minimum_required(VERSION 3.21)
    project(k C)
    enable_testing()
    add_test(NAME host COMMAND true)
    add_test(NAME skips_itself COMMAND sh -c "exit 77")
    set_tests_properties(skips_itself PROPERTIES SKIP_RETURN_CODE 77)
    add_test(NAME fails_on_purpose COMMAND false)
    set_tests_properties(fails_on_purpose PROPERTIES WILL_FAIL ON)
    """


@pytest.mark.cuda
def test_a_cell_without_a_gpu_is_partial_whatever_its_tests_say(tmp_path):
    matrix = """
        matrix: {cuda: 12.9}
        suites:
          native: {kind: ctest}
          silent: {command: 'false'}
          loud: {command: [sh, -c, echo no CUDA-capable device is detected; exit 1]}
        """
    project = Project(tmp_path, matrix, {"CMakeLists.txt": OWN_SKIPS})
    ran = project.run("--suite", "native", CUDA_VISIBLE_DEVICES="")
    assert ran.cell["status"] == "partial", ran
    assert "GPU" in ran.cell["reason"]
    ran = project.run("--suite", "silent", CUDA_VISIBLE_DEVICES="")
    assert "had no usable GPU" in ran.findings, ran
    ran = project.run("--suite", "loud", CUDA_VISIBLE_DEVICES="")
    assert "no kernel has run" in ran.findings, ran
    assert "why: CUDA has found no usable driver" in project.call("explain").out


# It runs the program, and says what the real one says of a program that makes no CUDA call.
WITHOUT_CUDA_CALLS = f"""
    #!{sys.executable}
    import os, subprocess, sys
    end = sys.argv.index("--log-file") + 2
    subprocess.call(sys.argv[end:])
    with open(sys.argv[end - 1].replace("%p", str(os.getpid())), "w") as log:
        log.write("========= Target application terminated before first instrumented API call\\n")
    """


@pytest.mark.cuda
def test_under_compute_sanitizer_a_program_without_cuda_calls_keeps_its_own_result(tmp_path):
    matrix = """
        matrix: {cuda: 12.9, sanitizer: memcheck}
        suites: {native: {kind: ctest}, dies: {command: [sh, -c, kill -SEGV $$]}}
        """
    files = {
        "CMakeLists.txt": OWN_SKIPS,
        "bin/compute-sanitizer": WITHOUT_CUDA_CALLS,
        "fake/pynvml.py": FAKE_NVML % "570.1",
    }
    project = Project(tmp_path, matrix, files)
    (tmp_path / "bin/compute-sanitizer").chmod(0o755)
    ran = project.run(PATH=f"{tmp_path}/bin:{os.environ['PATH']}", PYTHONPATH=tmp_path / "fake")
    assert ran.outcomes() == {
        "host": "passed",
        "skips_itself": "skipped",
        "fails_on_purpose": "passed",
        "dies": "crashed",
    }, ran
    (native,) = (stage for stage in ran.cell["stages"] if stage["name"] == "test:native")
    assert native["status"] == "partial"
    assert "has seen no CUDA call in 'native'" in native["message"]


@pytest.mark.cuda
def test_no_test_passes_that_the_real_compute_sanitizer_has_not_run(tmp_path):
    """Without a driver the tool crashes each program before its `main`, and exits with 0."""
    if gpus.list_installed_gpus():
        pytest.skip("this host has a driver")
    tools = from_conda("cuda-sanitizer-api", "cuda-version=12.9") / "bin"
    matrix = "matrix: {cuda: 12.9, sanitizer: memcheck}\nsuites: {native: {kind: ctest}}"
    files = {"CMakeLists.txt": OWN_SKIPS, "fake/pynvml.py": FAKE_NVML % "570.1"}
    project = Project(tmp_path, matrix, files)
    ran = project.run(PATH=f"{tools}:{os.environ['PATH']}", PYTHONPATH=tmp_path / "fake")
    assert list(ran.outcomes().values()) == ["error"] * 3, ran
    assert "the tool exited with 0, and has not run true" in ran.tests()["host"]["message"]
