"""Checking with nvlink that relocatable device code links.

nvlink reads no object file for Windows, so it gets the fat binaries that are in them. Its result
is not kept, because no kernel of such a cell runs.
"""

import os
import struct
import sys

from manycell.driver.nvcc_line import GpuTarget, NvccLine
from manycell.driver.spawning import run_tool_silently

LINKED_MARK = "__cudaRegisterLinkedBinary"
"""As with nvcc, each relocatable object needs a symbol that only the device link defines."""

_FAT_BINARY_START = struct.pack("<IHH", 0xBA55ED50, 1, 16)
"""Its magic number, its version and the size of its header, which ends with that of the rest."""
_FAT_BINARY_HEADER = struct.Struct("<8xQ")


def find_device_inputs(line: NvccLine, files: list[str], library_folder: str) -> list[str]:
    """Return a link's objects and libraries, but for those that only the host's linker finds."""
    words = [*line.list_values("unknown"), *line.list_forwarded_words("Xlinker")]
    folders = [".", *line.list_items("L"), library_folder]
    folders += [word.partition(":")[2] for word in words if word[1:].lower().startswith("libpath:")]
    libraries = [f"{name.removesuffix('.lib')}.lib" for name in line.list_items("l")]
    found = []
    for name in (*files, *libraries):
        candidates = (os.path.realpath(os.path.join(folder, name)) for folder in folders)
        found += list(filter(os.path.isfile, candidates))[:1]
    return list(dict.fromkeys(found))


def check_device_link(nvlink: str, inputs: list[str], targets: list[GpuTarget], folder: str) -> int:
    """Link the inputs' device code for each target, and return the exit code."""
    origins: dict[str, str] = {}
    for path in inputs:
        for content in _read_fat_binaries(path):
            fat_binary = os.path.join(folder, f"{len(origins)}.fatbin")
            origins[fat_binary] = os.path.basename(path)
            with open(fat_binary, "wb") as file:
                file.write(content)
    if not origins:
        return 0

    output = os.path.join(folder, "linked.cubin")
    for target in targets:
        if target.code.startswith("sm_"):
            command = [nvlink, "-m64", f"-arch={target.code}", "-o", output, *origins]
            code, messages = run_tool_silently(command)
            for fat_binary, origin in origins.items():
                messages = messages.replace(fat_binary, origin)
            print(messages, end="", file=sys.stderr)
            if code != 0:
                return code
    return 0


def _read_fat_binaries(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        content = file.read()
    found = []
    start = content.find(_FAT_BINARY_START)
    while start >= 0:
        end = start + _FAT_BINARY_HEADER.size + _FAT_BINARY_HEADER.unpack_from(content, start)[0]
        found.append(content[start:end])
        start = content.find(_FAT_BINARY_START, end)
    return found
