"""Tests for choosing GPUs, with stand-ins for NVML's answers and for the driver's library."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from manycell.host import gpus
from manycell.host.gpus import Gpu
from manycell.system.errors import UsageError

SLOW = Gpu(0, "GPU-00000000-0000-0000-0000-000000000000", "slow", "570.1")
FAST = Gpu(1, "GPU-11111111-1111-1111-1111-111111111111", "fast", "570.1")
# Like the real driver, this one numbers the fast GPU first unless CUDA_DEVICE_ORDER is set.
# Device 2 is a MIG instance, and there are no further ones.
DRIVER_SOURCE = """
#include <stdlib.h>
#include <string.h>
static int number(void) { return atoi(getenv("CUDA_VISIBLE_DEVICES")); }
int cuInit(unsigned flags) { return number() > 2 ? 100 : 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) {
    *device = getenv("CUDA_DEVICE_ORDER") || number() == 2 ? number() : !number();
    return 0;
}
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, 0x11 * device, 16); return 0; }
"""


@pytest.fixture
def list_visible(tmp_path, monkeypatch):
    """Return a function that lists the usable GPUs for a value of CUDA_VISIBLE_DEVICES."""
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=DRIVER_SOURCE, text=True, check=True)
    monkeypatch.setattr(gpus, "list_installed_gpus", lambda: (SLOW, FAST))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)

    def list_visible(device_ids):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", device_ids)
        gpus._ask_cuda_for_gpus.cache_clear()
        return gpus.list_usable_gpus()

    yield list_visible
    gpus._ask_cuda_for_gpus.cache_clear()


def test_numbers_in_cuda_visible_devices_are_cudas(list_visible, monkeypatch):
    assert list_visible("0") == [FAST]
    assert list_visible("1") == [SLOW]
    assert list_visible("3") == []
    assert gpus.list_usable_gpus("0") == [SLOW]
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert list_visible("0") == [SLOW]


def test_a_number_can_be_a_mig_instance(list_visible):
    assert [gpu.uuid for gpu in list_visible("2")] == ["MIG-22222222-2222-2222-2222-222222222222"]


def test_uuids_need_no_driver(list_visible):
    assert list_visible("GPU-11,GPU-00") == [FAST, SLOW]
    assert list_visible("GPU-00,-1,GPU-11") == [SLOW]
    assert list_visible("") == []


def test_without_an_answer_the_numbers_are_nvmls(list_visible, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("damaged")
    assert list_visible("0") == [SLOW]


@pytest.mark.parametrize(
    ("toolkit", "targets", "is_refused"),
    [
        ("12.9", "sm_52 compute_52", True),
        ("12.9", "sm_89 compute_80", True),
        ("12.8", "sm_52 compute_52", False),
        ("12.9", "sm_80 compute_80", False),
        ("12.9", "sm_90 compute_90", False),
        ("12.9", "", False),
    ],
)
def test_ptx_needs_a_driver_as_new_as_the_toolkit(toolkit, targets, is_refused):
    gpu = Gpu(0, "GPU-0", "card", "570.1", sm=86, newest_cuda=(12, 8))
    reason = gpus.explain_unusable_gpus(toolkit, [gpu], targets.split()) or ""
    assert ("only PTX" in reason) == is_refused


@pytest.mark.parametrize(
    ("sm", "runnable", "not_runnable"),
    [
        (86, "sm_80 sm_86 compute_50", "sm_75 sm_89 sm_90 compute_90"),
        (90, "sm_90a compute_90a", "sm_86 sm_100 compute_100"),
        (103, "sm_100 sm_100f compute_100f compute_90", "sm_100a compute_90a"),
        (120, "compute_100", "compute_100f sm_100"),
    ],
)
def test_which_device_code_a_gpu_can_run(sm, runnable, not_runnable):
    gpu = Gpu(0, "GPU-0", "card", "580.1", sm=sm, newest_cuda=(13, 0))
    for target in runnable.split():
        assert gpus.explain_missing_device_code("13.0", gpu, [target]) is None
    for target in not_runnable.split():
        assert gpus.explain_missing_device_code("13.0", gpu, [target])


@pytest.fixture
def refused(monkeypatch):
    """Put a stand-in for NVML with three GPUs in place, and return the set that it cannot open."""
    refused = set()

    def open_gpu(index):
        if index in refused:
            raise PermissionError("Insufficient Permissions")
        return index

    nvml = SimpleNamespace(
        NVMLError=PermissionError,
        nvmlInit=lambda: None,
        nvmlShutdown=lambda: None,
        nvmlDeviceGetCount=lambda: 3,
        nvmlDeviceGetHandleByIndex=open_gpu,
        nvmlSystemGetDriverVersion=lambda: "570.1",
        nvmlDeviceGetUUID=lambda handle: f"GPU-{handle}",
        nvmlDeviceGetName=lambda handle: "card",
        nvmlDeviceGetCudaComputeCapability=lambda handle: (8, 6),
        nvmlSystemGetCudaDriverVersion_v2=lambda: 12080,
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    monkeypatch.setattr(gpus, "_take_inventory", gpus._take_inventory.__wrapped__)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return refused


def test_a_gpu_that_cannot_be_opened_hides_no_other(refused):
    refused.add(1)
    assert [gpu.index for gpu in gpus.list_usable_gpus()] == [0, 2]
    assert gpus.list_usable_gpus("2")[0].uuid == "GPU-2"
    with pytest.raises(UsageError, match=r"cannot open GPU 1 \(Insufficient Permissions\)"):
        gpus.list_usable_gpus("1")


def test_cuda_numbers_only_the_gpus_that_it_can_open(refused, monkeypatch):
    refused.update([0, 1])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert [gpu.uuid for gpu in gpus.list_usable_gpus()] == ["GPU-2"]


def test_the_reason_names_the_gpus_that_cannot_be_opened(refused):
    refused.update([0, 1, 2])
    reason = gpus.explain_unusable_gpus("12.9", gpus.list_usable_gpus())
    assert reason.startswith("NVML cannot open GPU 0 (Insufficient Permissions), GPU 1")
