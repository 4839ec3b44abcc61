"""NVIDIA GPUs, found through NVML."""

import os
from dataclasses import dataclass
from functools import cache

from manycell.axes.cuda import OLDEST_DRIVER
from manycell.system.errors import UsageError


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    name: str
    driver: str


@cache
def installed() -> tuple[Gpu, ...]:
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            driver = pynvml.nvmlSystemGetDriverVersion()
            handles = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
            uuid, name = pynvml.nvmlDeviceGetUUID, pynvml.nvmlDeviceGetName
            return tuple(Gpu(n, uuid(card), name(card), driver) for n, card in enumerate(handles))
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
    visible = []
    for name in os.environ["CUDA_VISIBLE_DEVICES"].split(","):
        # Like CUDA, stop at the first entry that names no device.
        if not (gpu := _named(name.strip())):
            break
        visible.append(gpu)
    return visible


def why_unusable(toolkit: str, gpus: list[Gpu]) -> str | None:
    if not gpus and installed():
        return "CUDA_VISIBLE_DEVICES hides every GPU; name one in it"
    if not gpus:
        return "this host has no NVIDIA GPU; run the cell on one that has"
    oldest = OLDEST_DRIVER.get(toolkit.partition(".")[0])
    if oldest and int(gpus[0].driver.partition(".")[0]) < oldest:
        return f"driver {gpus[0].driver} is too old for CUDA {toolkit}; install {oldest} or newer"
    return None
