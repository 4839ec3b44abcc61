"""Waiting for the GPU through NVIDIA's driver, whichever library has launched the work."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_void_p
from typing import Any

_MEMORY_KHZ = 36
_BUS_BITS = 37
# After cudaDeviceReset, the context that it has ended is still the thread's current one.
_CONTEXT_IS_GONE = 201, 709


class DeviceFault(Exception):
    """Work that was launched earlier has failed."""


class Driver:
    """It is never the first to load the driver, to start it, or to make a context."""

    def __init__(self) -> None:
        self._cuda: Any = None

    def _is_loaded(self) -> bool:
        if not self._cuda:
            with suppress(OSError):
                if hasattr(ctypes, "WinDLL"):
                    self._cuda = ctypes.WinDLL("nvcuda.dll")
                else:
                    self._cuda = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        return bool(self._cuda)

    def _devices(self) -> list[c_int]:
        count = c_int()
        if not self._is_loaded() or self._cuda.cuDeviceGetCount(byref(count)):
            return []
        devices = [c_int() for _ in range(count.value)]
        return [
            each for n, each in enumerate(devices) if not self._cuda.cuDeviceGet(byref(each), n)
        ]

    def _is_active(self, device: c_int) -> bool:
        flags = c_int()
        active = c_int()
        failed = self._cuda.cuDevicePrimaryCtxGetState(device, byref(flags), byref(active))
        return bool(active.value) and not failed

    def _wait_for_primary(self, device: c_int) -> int:
        """The CUDA runtime, and all that is built on it, works in this context."""
        cuda = self._cuda
        context = c_void_p()
        if code := cuda.cuDevicePrimaryCtxRetain(byref(context), device):
            return int(code)
        if not (code := cuda.cuCtxPushCurrent_v2(context)):
            code = cuda.cuCtxSynchronize()
            cuda.cuCtxPopCurrent_v2(byref(context))
        cuda.cuDevicePrimaryCtxRelease_v2(device)
        return int(code)

    def _wait_for_stack(self) -> int:
        """The contexts that this thread has made or pushed."""
        cuda = self._cuda
        context = c_void_p()
        if cuda.cuCtxGetCurrent(byref(context)) or not context:
            return 0
        if (code := cuda.cuCtxSynchronize()) in _CONTEXT_IS_GONE:
            return 0
        if not code and not cuda.cuCtxPopCurrent_v2(byref(context)):
            code = self._wait_for_stack()
            cuda.cuCtxPushCurrent_v2(context)
        return int(code)

    def wait(self) -> None:
        """DeviceFault if any of the work has failed."""
        if not (devices := self._devices()):
            return
        codes = [self._wait_for_primary(each) for each in devices if self._is_active(each)]
        if code := next(filter(None, codes), 0) or self._wait_for_stack():
            raise DeviceFault(self._described(code))

    def _described(self, code: int) -> str:
        name = c_char_p()
        words = c_char_p()
        self._cuda.cuGetErrorName(code, byref(name))
        self._cuda.cuGetErrorString(code, byref(words))
        said = b": ".join(filter(None, [name.value, words.value])).decode("ascii", "replace")
        return f"the GPU's work ended in error {code}" + f" ({said})" * bool(said)

    def clock(self, timer: Callable[[], float]) -> Callable[[], float]:
        """A launch returns at once, so only this kind of clock sees how long its kernel takes."""

        def when_idle() -> float:
            self.wait()
            return timer()

        return when_idle

    def device(self) -> dict[str, Any]:
        """The name of the one in use, and the bytes that its memory can move in a second."""
        devices = self._devices()
        for device in [*filter(self._is_active, devices), *devices][:1]:
            name = ctypes.create_string_buffer(256)
            khz = c_int()
            bits = c_int()
            self._cuda.cuDeviceGetName(name, len(name), device)
            self._cuda.cuDeviceGetAttribute(byref(khz), _MEMORY_KHZ, device)
            self._cuda.cuDeviceGetAttribute(byref(bits), _BUS_BITS, device)
            # Memory transfers on both edges of its clock.
            peak = 2 * khz.value * 1000 * bits.value / 8
            return {"device": name.value.decode("utf-8", "replace"), "peak": peak}
        return {}
