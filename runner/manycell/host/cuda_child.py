"""A script that prints the UUIDs of the GPUs that CUDA sees, as a JSON list.

The arguments are folders in which to look for the driver's library. The script runs in a process
of its own, because the driver reads its environment variables only once and then stays loaded.
"""

import ctypes
import json
import os
import sys
import uuid

CUDA_SUCCESS = 0
CUDA_ERROR_NO_DEVICE = 100
UUID_BYTES = 16


def load_driver(folders: list[str]) -> ctypes.CDLL:
    """Load the driver's library from one of these folders, or else from the system's."""
    name = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"
    for folder in folders:
        path = os.path.join(folder, name)
        if os.path.exists(path):
            return ctypes.CDLL(path)
    return ctypes.CDLL(name)


def exit_on_error(status: int) -> None:
    """End the script if a call to the driver has failed."""
    if status != CUDA_SUCCESS:
        sys.exit(f"CUDA error {status}")


def count_devices(driver: ctypes.CDLL) -> int:
    """Initialise the driver, and return the number of devices that it sees."""
    status = driver.cuInit(0)
    if status == CUDA_ERROR_NO_DEVICE:
        return 0
    exit_on_error(status)
    count = ctypes.c_int()
    exit_on_error(driver.cuDeviceGetCount(ctypes.byref(count)))
    return count.value


def read_device_uuid(driver: ctypes.CDLL, ordinal: int) -> str:
    """Return the UUID of the device that has this number in CUDA's order."""
    device = ctypes.c_int()
    exit_on_error(driver.cuDeviceGet(ctypes.byref(device), ordinal))

    buffer = ctypes.create_string_buffer(UUID_BYTES)
    # Only the second version of the function tells MIG instances apart. Drivers before 470 lack it.
    if hasattr(driver, "cuDeviceGetUuid_v2"):
        exit_on_error(driver.cuDeviceGetUuid_v2(buffer, device))
    else:
        exit_on_error(driver.cuDeviceGetUuid(buffer, device))
    return str(uuid.UUID(bytes=buffer.raw))


def main() -> None:
    """Print the UUID of each visible device."""
    driver = load_driver(sys.argv[1:])
    device_count = count_devices(driver)
    uuids = [read_device_uuid(driver, ordinal) for ordinal in range(device_count)]
    print(json.dumps(uuids))


if __name__ == "__main__":
    main()
