"""NVIDIA GPUs, found through NVML."""

import json
import os
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes.cuda import OLDEST_DRIVER
from manycell.system.errors import UsageError
from manycell.system.process import probe


class Gpu(Struct, frozen=True):
    index: int
    uuid: str
    name: str
    driver: str
    sm: int | None = None
    """Its compute capability, such as 86."""
    newest_cuda: tuple[int, int] | None = None
    """The newest toolkit whose PTX the driver can compile."""


def _described(nvml: Any, index: int) -> Gpu:
    card = nvml.nvmlDeviceGetHandleByIndex(index)
    driver = nvml.nvmlSystemGetDriverVersion()
    gpu = Gpu(index, nvml.nvmlDeviceGetUUID(card), nvml.nvmlDeviceGetName(card), driver)
    try:
        major, minor = nvml.nvmlDeviceGetCudaComputeCapability(card)
        cuda = nvml.nvmlSystemGetCudaDriverVersion_v2()
    except nvml.NVMLError:
        return gpu
    return replace(gpu, sm=10 * major + minor, newest_cuda=(cuda // 1000, cuda % 1000 // 10))


@cache
def installed() -> tuple[Gpu, ...]:
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            return tuple(_described(pynvml, index) for index in range(pynvml.nvmlDeviceGetCount()))
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        return ()


def _named(name: str) -> Gpu | None:
    for gpu in installed():
        if name == str(gpu.index) or (name.startswith("GPU-") and gpu.uuid.startswith(name)):
            return gpu
    if name.startswith("MIG-") and installed():
        return Gpu(-1, name, "MIG instance", installed()[0].driver)
    return None


@cache
def _seen_by_cuda() -> tuple[Gpu, ...] | None:
    """None if the driver gives no answer."""
    # Containers name the driver's folder there, and a probe does not inherit the variable.
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    answer = probe([sys.executable, "-I", Path(__file__).with_name("cuda_child.py"), *folders])
    if not answer:
        return None
    uuids = json.loads(answer.splitlines()[-1])
    return tuple(filter(None, (_named(f"GPU-{uuid}") or _named(f"MIG-{uuid}") for uuid in uuids)))


def usable(device: str | None = None) -> list[Gpu]:
    """The one that --device names, or else those that CUDA_VISIBLE_DEVICES leaves visible."""
    if device is not None:
        if gpu := _named(device):
            return [gpu]
        listed = ", ".join(f"{gpu.index} ({gpu.name})" for gpu in installed())
        raise UsageError(
            f"--device {device} is no GPU of this host. "
            + (f"Choose from: {listed}." if listed else "NVML finds none; leave the option out.")
        )
    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        return list(installed())
    return _visible([name.strip() for name in os.environ["CUDA_VISIBLE_DEVICES"].split(",")])


def _visible(names: list[str]) -> list[Gpu]:
    # NVML numbers GPUs by their place on the bus, and CUDA by default puts the fastest first.
    is_ambiguous = len(installed()) > 1 and any(name.isdecimal() for name in names)
    if is_ambiguous and (seen := _seen_by_cuda()) is not None:
        return list(seen)
    visible = []
    for name in names:
        # Like CUDA, stop at the first entry that names no device.
        if not (gpu := _named(name)):
            break
        visible.append(gpu)
    return visible


def why_unusable(toolkit: str, gpus: list[Gpu], sm_targets: Collection[str] = ()) -> str | None:
    """`sm_targets` are those of the cell's binaries, such as sm_80 and compute_80."""
    if not gpus and installed():
        return "CUDA_VISIBLE_DEVICES hides every GPU; name one in it"
    if not gpus:
        return "this host has no NVIDIA GPU; run the cell on one that has"
    oldest = OLDEST_DRIVER.get(toolkit.partition(".")[0])
    if oldest and int(gpus[0].driver.partition(".")[0]) < oldest:
        return f"driver {gpus[0].driver} is too old for CUDA {toolkit}; install {oldest} or newer"
    reasons = [why_no_code(toolkit, gpu, sm_targets) for gpu in gpus]
    return reasons[0] if all(reasons) else None


def why_no_code(toolkit: str, gpu: Gpu, sm_targets: Collection[str]) -> str | None:
    if not (sm := gpu.sm) or not sm_targets:
        return None
    fitting = [target for target in sm_targets if _runs_on(target, sm)]
    if any(target.startswith("sm_") for target in fitting):
        return None
    if not fitting:
        return (
            f"the build has device code only for {', '.join(sorted(sm_targets))}, none of which "
            f"{gpu.name} (sm_{sm}) can run; add {sm} to `cuda_architectures`"
        )
    if gpu.newest_cuda and gpu.newest_cuda < tuple(map(int, toolkit.split("."))):
        return (
            f"the build has only PTX for {gpu.name}, and driver {gpu.driver} cannot compile "
            f"that of CUDA {toolkit}; update it, or add {sm} to `cuda_architectures`"
        )
    return None


def _runs_on(target: str, sm: int) -> bool:
    """Machine code runs within its major version, and PTX on every later GPU.

    The ending `f` keeps PTX to that version too, and `a` keeps both to one GPU.
    """
    number = int(target.partition("_")[2].rstrip("af"))
    if target.endswith("a"):
        return number == sm
    is_portable = target.startswith("compute_") and not target.endswith("f")
    return number <= sm and (is_portable or number // 10 == sm // 10)
