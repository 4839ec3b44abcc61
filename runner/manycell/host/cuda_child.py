"""Prints the UUIDs of the GPUs that CUDA sees, as a JSON list. The arguments are folders to search.

It is a process of its own, because the driver reads its variables once and stays loaded.
"""

import ctypes
import json
import os
import sys
import uuid

NO_DEVICE = 100


def load(folders: list[str]) -> ctypes.CDLL:
    name = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"
    files = (os.path.join(folder, name) for folder in folders)
    return ctypes.CDLL(next(filter(os.path.exists, files), name))


def check(status: int) -> None:
    if status:
        sys.exit(f"CUDA error {status}")


def uuid_of(driver: ctypes.CDLL, number: int) -> str:
    device = ctypes.c_int()
    raw = ctypes.create_string_buffer(16)
    check(driver.cuDeviceGet(ctypes.byref(device), number))
    # Only the second version tells MIG instances apart; drivers before 470 lack it.
    ask = getattr(driver, "cuDeviceGetUuid_v2", None) or driver.cuDeviceGetUuid
    check(ask(raw, device))
    return str(uuid.UUID(bytes=raw.raw))


def main() -> None:
    driver = load(sys.argv[1:])
    count = ctypes.c_int()
    if (status := driver.cuInit(0)) != NO_DEVICE:
        check(status)
        check(driver.cuDeviceGetCount(ctypes.byref(count)))
    print(json.dumps([uuid_of(driver, number) for number in range(count.value)]))


if __name__ == "__main__":
    main()
