"""Finding the host's NVIDIA GPUs through NVML, and checking that they can run a cell's code."""

import json
import os
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path
from types import ModuleType

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes.cuda import OLDEST_DRIVER_BY_TOOLKIT
from manycell.system.errors import UsageError
from manycell.system.process import query_program

_LIST_DEVICES_SCRIPT = Path(__file__).with_name("cuda_child.py")
_NO_INDEX = -1
"""The index of a MIG instance, which is a part of a GPU and has no number in NVML's list."""


class Gpu(Struct, frozen=True):
    """An NVIDIA GPU, or a MIG instance on one."""

    index: int
    """The GPU's number in NVML's order, as `nvidia-smi` shows it."""
    uuid: str
    name: str
    driver: str
    """The version of the driver."""
    sm: int | None = None
    """The compute capability, such as 86 for 8.6."""
    newest_cuda: tuple[int, int] | None = None
    """The newest version of the CUDA toolkit whose PTX the driver can compile."""


class _Inventory(Struct, frozen=True):
    """What NVML says about the host's GPUs."""

    gpus: tuple[Gpu, ...] = ()
    refusals: tuple[str, ...] = ()
    """For each GPU that NVML counts and cannot open, a text such as "GPU 1 (GPU is lost)"."""


def list_installed_gpus() -> tuple[Gpu, ...]:
    """Return the GPUs that NVML can open, including those that CUDA_VISIBLE_DEVICES hides."""
    return _take_inventory().gpus


@cache
def _take_inventory() -> _Inventory:
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            return _query_each_gpu(pynvml)
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        return _Inventory()


def _query_each_gpu(nvml: ModuleType) -> _Inventory:
    gpus = []
    refusals = []
    # The count includes GPUs that belong to another user's job, or that have fallen off the bus.
    for index in range(nvml.nvmlDeviceGetCount()):
        try:
            gpus.append(_query_gpu(nvml, index))
        except nvml.NVMLError as error:
            refusals.append(f"GPU {index} ({error})")
    return _Inventory(tuple(gpus), tuple(refusals))


def _describe_refusals() -> str | None:
    """Return a clause that names the GPUs that NVML cannot open, if there are any."""
    refusals = _take_inventory().refusals
    return f"NVML cannot open {', '.join(refusals)}" if refusals else None


def _query_gpu(nvml: ModuleType, index: int) -> Gpu:
    """Ask NVML about one GPU. The optional fields stay empty if NVML does not know them."""
    handle = nvml.nvmlDeviceGetHandleByIndex(index)
    gpu = Gpu(
        index=index,
        driver=nvml.nvmlSystemGetDriverVersion(),
        uuid=nvml.nvmlDeviceGetUUID(handle),
        name=nvml.nvmlDeviceGetName(handle),
    )
    try:
        sm_major, sm_minor = nvml.nvmlDeviceGetCudaComputeCapability(handle)
        encoded_cuda_version = nvml.nvmlSystemGetCudaDriverVersion_v2()
    except nvml.NVMLError:
        return gpu
    # NVML gives CUDA 12.8 as 12080.
    cuda_major = encoded_cuda_version // 1000
    cuda_minor = encoded_cuda_version % 1000 // 10
    return replace(gpu, sm=10 * sm_major + sm_minor, newest_cuda=(cuda_major, cuda_minor))


def list_usable_gpus(device: str | None = None) -> list[Gpu]:
    """Return the GPU that `--device` names, or else those that CUDA_VISIBLE_DEVICES lets us see."""
    if device is not None:
        return [_require_gpu(device)]
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_devices is None:
        return list(list_installed_gpus())
    device_ids = [device_id.strip() for device_id in visible_devices.split(",")]
    return _resolve_visible_devices(device_ids)


def _require_gpu(device: str) -> Gpu:
    """Return the GPU that `--device` names, or raise UsageError."""
    gpu = _find_gpu(device)
    if gpu is not None:
        return gpu
    if list_installed_gpus():
        choices = ", ".join(f"{choice.index} ({choice.name})" for choice in list_installed_gpus())
        advice = f"Choose from: {choices}."
    else:
        advice = "There is none; leave the option out."
    refusals = _describe_refusals()
    if refusals:
        advice = f"{refusals}. {advice}"
    raise UsageError(f"--device {device} is no usable GPU of this host. {advice}")


def _find_gpu(device_id: str) -> Gpu | None:
    """Return the GPU for an NVML index, the start of a GPU's UUID, or a MIG instance's UUID."""
    gpus = list_installed_gpus()
    for gpu in gpus:
        if device_id == str(gpu.index):
            return gpu
        if device_id.startswith("GPU-") and gpu.uuid.startswith(device_id):
            return gpu
    if device_id.startswith("MIG-") and gpus:
        return Gpu(index=_NO_INDEX, uuid=device_id, name="MIG instance", driver=gpus[0].driver)
    return None


def _resolve_visible_devices(device_ids: list[str]) -> list[Gpu]:
    """Return the GPUs that the entries of CUDA_VISIBLE_DEVICES stand for."""
    # NVML numbers GPUs by their place on the bus, but CUDA by default puts the fastest first.
    # With several GPUs, therefore, only CUDA knows what a number means.
    has_numbers = any(device_id.isdecimal() for device_id in device_ids)
    if len(list_installed_gpus()) > 1 and has_numbers:
        seen_by_cuda = _ask_cuda_for_gpus()
        if seen_by_cuda is not None:
            return list(seen_by_cuda)

    visible_gpus = []
    for device_id in device_ids:
        gpu = _find_gpu_by_position(device_id) if device_id.isdecimal() else _find_gpu(device_id)
        if gpu is None:
            # Like CUDA, stop at the first entry that names no device.
            break
        visible_gpus.append(gpu)
    return visible_gpus


def _find_gpu_by_position(number: str) -> Gpu | None:
    """Return the GPU with a number of CUDA's, which counts only the GPUs that it can open."""
    gpus = list_installed_gpus()
    return gpus[int(number)] if int(number) < len(gpus) else None


@cache
def _ask_cuda_for_gpus() -> tuple[Gpu, ...] | None:
    """Return the GPUs that the CUDA driver sees, or None if the driver gives no answer."""
    # Containers name the driver's folder in this variable, which a probe does not inherit.
    library_path = os.environ.get("LD_LIBRARY_PATH", "")
    folders = [folder for folder in library_path.split(os.pathsep) if folder]
    output = query_program([sys.executable, "-I", _LIST_DEVICES_SCRIPT, *folders])
    if not output:
        return None

    gpus = []
    last_line = output.splitlines()[-1]
    for uuid in json.loads(last_line):
        gpu = _find_gpu(f"GPU-{uuid}") or _find_gpu(f"MIG-{uuid}")
        if gpu is not None:
            gpus.append(gpu)
    return tuple(gpus)


def explain_unusable_gpus(
    toolkit: str, gpus: list[Gpu], sm_targets: Collection[str] = ()
) -> str | None:
    """Return the reason why none of these GPUs can run a cell's code, or None if one can.

    `toolkit` is the cell's version of CUDA. `sm_targets` are the targets of the device code in
    the cell's binaries, such as `sm_80` and `compute_80`.
    """
    if not gpus:
        if list_installed_gpus():
            return "CUDA_VISIBLE_DEVICES hides every GPU; name one in it"
        refusals = _describe_refusals()
        if refusals:
            return f"{refusals}; check `nvidia-smi`, and your access to /dev/nvidia*"
        return "this host has no NVIDIA GPU; run the cell on one that has, or add `gpu: emulated`"

    driver = gpus[0].driver
    toolkit_major = toolkit.partition(".")[0]
    oldest_driver = OLDEST_DRIVER_BY_TOOLKIT.get(toolkit_major)
    if oldest_driver and int(driver.partition(".")[0]) < oldest_driver:
        return f"driver {driver} is too old for CUDA {toolkit}; install {oldest_driver} or newer"

    reasons = [explain_missing_device_code(toolkit, gpu, sm_targets) for gpu in gpus]
    if None in reasons:
        return None
    return reasons[0]


def explain_missing_device_code(toolkit: str, gpu: Gpu, sm_targets: Collection[str]) -> str | None:
    """Return the reason why a GPU can run none of a build's device code, or None if it can.

    If the GPU's compute capability or the build's targets are unknown, the code is assumed to run.
    """
    sm = gpu.sm
    if not sm or not sm_targets:
        return None

    runnable_targets = [target for target in sm_targets if _can_run_target(sm, target)]
    if not runnable_targets:
        return (
            f"the build has device code only for {', '.join(sorted(sm_targets))}, none of which "
            f"{gpu.name} (sm_{sm}) can run; add {sm} to `cuda_architectures`"
        )
    has_machine_code = any(target.startswith("sm_") for target in runnable_targets)
    if has_machine_code or _can_compile_ptx(gpu, toolkit):
        return None
    return (
        f"the build has only PTX for {gpu.name}, and driver {gpu.driver} cannot compile "
        f"that of CUDA {toolkit}; update it, or add {sm} to `cuda_architectures`"
    )


def _can_compile_ptx(gpu: Gpu, toolkit: str) -> bool:
    """Return whether a GPU's driver is new enough for the PTX of this version of CUDA."""
    if gpu.newest_cuda is None:
        return True
    toolkit_version = tuple(int(part) for part in toolkit.split("."))
    return toolkit_version <= gpu.newest_cuda


def _can_run_target(gpu_sm: int, target: str) -> bool:
    """Return whether a GPU with this compute capability can run the code for a target.

    Machine code (`sm_80`) also runs on later GPUs of the same major version, and PTX
    (`compute_80`) runs on every later GPU. The suffix `f` keeps PTX to its major version too.
    The suffix `a` keeps both kinds of code to exactly one compute capability.
    """
    target_sm = int(target.partition("_")[2].rstrip("af"))
    if target.endswith("a"):
        return target_sm == gpu_sm
    if target_sm > gpu_sm:
        return False
    is_portable_ptx = target.startswith("compute_") and not target.endswith("f")
    has_same_major_version = target_sm // 10 == gpu_sm // 10
    return is_portable_ptx or has_same_major_version
