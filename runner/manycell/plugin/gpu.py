"""Waiting for the GPU through NVIDIA's driver, whichever library has launched the work."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_void_p
from typing import Any

from .protocol import Timing

_ATTRIBUTE_MEMORY_KHZ = 36
_ATTRIBUTE_BUS_BITS = 37
_SUCCESS = 0
# After cudaDeviceReset, the context that it has ended is still the thread's current one.
_CONTEXT_IS_GONE = (201, 709)


class DeviceFault(Exception):
    """Work that was launched earlier has failed."""


class CudaDriver:
    """NVIDIA's driver, as far as the tests have set it up.

    This class is never the first to load the driver, to start it, or to make a context.
    """

    def __init__(self) -> None:
        self._cuda: Any = None

    def wait(self) -> None:
        """Wait for all work on the GPUs, and raise DeviceFault if any of it has failed."""
        devices = self._list_devices()
        if not devices:
            return
        codes = [self._wait_for_primary(device) for device in filter(self._is_active, devices)]
        errors = [code for code in codes if code != _SUCCESS]
        code = errors[0] if errors else self._wait_for_context_stack()
        if code != _SUCCESS:
            raise DeviceFault(self._describe_error(code))

    def make_waiting_clock(self, timer: Callable[[], float]) -> Callable[[], float]:
        """Return a clock that first waits for the GPU, since a launch returns at once."""

        def read_when_idle() -> float:
            self.wait()
            return timer()

        return read_when_idle

    def describe_device(self, timing: Timing) -> None:
        """Give a timing the name and the memory bandwidth of the GPU that is in use."""
        devices = self._list_devices()
        if not devices:
            return
        device = next(filter(self._is_active, devices), devices[0])
        name = ctypes.create_string_buffer(256)
        khz = c_int()
        bus_bits = c_int()
        self._cuda.cuDeviceGetName(name, len(name), device)
        self._cuda.cuDeviceGetAttribute(byref(khz), _ATTRIBUTE_MEMORY_KHZ, device)
        self._cuda.cuDeviceGetAttribute(byref(bus_bits), _ATTRIBUTE_BUS_BITS, device)
        timing.device = name.value.decode("utf-8", "replace")
        # Memory transfers on both edges of its clock.
        timing.peak_bytes_per_second = 2 * khz.value * 1000 * bus_bits.value / 8

    def _is_loaded(self) -> bool:
        if not self._cuda:
            with suppress(OSError):
                if hasattr(ctypes, "WinDLL"):
                    self._cuda = ctypes.WinDLL("nvcuda.dll")
                else:
                    self._cuda = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        return bool(self._cuda)

    def _list_devices(self) -> list[c_int]:
        count = c_int()
        if not self._is_loaded() or self._cuda.cuDeviceGetCount(byref(count)) != _SUCCESS:
            return []
        devices = []
        for index in range(count.value):
            device = c_int()
            if self._cuda.cuDeviceGet(byref(device), index) == _SUCCESS:
                devices.append(device)
        return devices

    def _is_active(self, device: c_int) -> bool:
        flags = c_int()
        active = c_int()
        code = self._cuda.cuDevicePrimaryCtxGetState(device, byref(flags), byref(active))
        return bool(code == _SUCCESS and active.value)

    def _wait_for_primary(self, device: c_int) -> int:
        """Wait for the context in which the CUDA runtime works, and return the error code."""
        context = c_void_p()
        code = int(self._cuda.cuDevicePrimaryCtxRetain(byref(context), device))
        if code != _SUCCESS:
            return code
        code = int(self._cuda.cuCtxPushCurrent_v2(context))
        if code == _SUCCESS:
            code = int(self._cuda.cuCtxSynchronize())
            self._cuda.cuCtxPopCurrent_v2(byref(context))
        self._cuda.cuDevicePrimaryCtxRelease_v2(device)
        return code

    def _wait_for_context_stack(self) -> int:
        """Wait for the contexts that this thread has made or pushed, and return the error code."""
        context = c_void_p()
        if self._cuda.cuCtxGetCurrent(byref(context)) != _SUCCESS or not context:
            return _SUCCESS
        code: int = self._cuda.cuCtxSynchronize()
        if code in _CONTEXT_IS_GONE:
            return _SUCCESS
        if code == _SUCCESS and self._cuda.cuCtxPopCurrent_v2(byref(context)) == _SUCCESS:
            code = self._wait_for_context_stack()
            self._cuda.cuCtxPushCurrent_v2(context)
        return code

    def _describe_error(self, code: int) -> str:
        name = c_char_p()
        words = c_char_p()
        self._cuda.cuGetErrorName(code, byref(name))
        self._cuda.cuGetErrorString(code, byref(words))
        message = f"the GPU's work ended in error {code}"
        texts = [text.decode("ascii", "replace") for text in (name.value, words.value) if text]
        return f"{message} ({': '.join(texts)})" if texts else message
