"""The link of relocatable device code, which the toolkit's nvlink checks.

nvlink reads no object file for Windows, so it gets the fat binaries that are in them. Its result
is not kept, because no kernel of such a cell runs. As with nvcc, each relocatable object refers to
a function of its own, its mark, which only a device link that has seen the object defines.
"""

import hashlib
import os
import re
import struct
import sys

from manycell.driver.nvcc_line import GpuTarget, NvccLine
from manycell.driver.spawning import run_tool_silently

_MARK_PREFIX = "__cudaRegisterLinkedBinary_"
_MARK = re.compile(rf"{_MARK_PREFIX}\w+".encode())
_FAT_BINARY_START = struct.pack("<IHH", 0xBA55ED50, 1, 16)
"""Its magic number, its version and the size of its header, which ends with that of the rest."""
_FAT_BINARY_HEADER = struct.Struct("<8xQ")


def make_mark_option(fat_binary: str) -> str:
    """Return the linker's option that the object with this fat binary is to carry."""
    digest = hashlib.sha256(_read_file(fat_binary)).hexdigest()[:16]
    # The space parts the name from whatever follows it in the object.
    return f"/include:{_MARK_PREFIX}{digest} "


class DeviceLink:
    """The relocatable code among a link's `files` and libraries."""

    def __init__(self, line: NvccLine, files: list[str], toolkit_library_folder: str) -> None:
        words = [*line.list_values("unknown"), *line.list_forwarded_words("Xlinker")]
        self._folders = [".", *line.list_items("L"), toolkit_library_folder]
        self._folders += [
            word.partition(":")[2] for word in words if word[1:].lower().startswith("libpath:")
        ]
        self._contents: dict[str, bytes] = {}
        libraries = [f"{name.removesuffix('.lib')}.lib" for name in line.list_items("l")]
        for name in (*files, *libraries, *line.list_forwarded_words("Xnvlink")):
            self._add_if_relocatable(name)
        if self._contents and line.get_value("cudadevrt") != "none":
            self._add_if_relocatable("cudadevrt.lib")

    def _add_if_relocatable(self, name: str) -> None:
        for folder in self._folders:
            path = os.path.realpath(os.path.join(folder, name))
            if os.path.isfile(path):
                content = _read_file(path)
                if _MARK.search(content):
                    self._contents[path] = content
                return

    def check(self, nvlink: str, targets: list[GpuTarget], folder: str) -> int:
        """Link for each target, and return the exit code. `folder` is for temporary files."""
        origins = self._write_fat_binaries(folder)
        output = os.path.join(folder, "linked.cubin")
        for target in targets:
            if origins and target.code.startswith("sm_"):
                command = [nvlink, "-m64", f"-arch={target.code}", "-o", output, *origins]
                code, messages = run_tool_silently(command)
                for fat_binary, origin in origins.items():
                    messages = messages.replace(fat_binary, origin)
                print(messages, end="", file=sys.stderr)
                if code != 0:
                    return code
        return 0

    def render_marks(self) -> str:
        """Return a source in C that defines the marks. Several links may define the same one."""
        marks = {mark for content in self._contents.values() for mark in _MARK.findall(content)}
        return "".join(f"extern inline void {mark.decode()}(void) {{}}\n" for mark in sorted(marks))

    def _write_fat_binaries(self, folder: str) -> dict[str, str]:
        """Write each to a file, and return those files with the name of the input that had it."""
        origins: dict[str, str] = {}
        for path, content in self._contents.items():
            for fat_binary in _list_fat_binaries(content):
                own_file = os.path.join(folder, f"{len(origins)}.fatbin")
                origins[own_file] = os.path.basename(path)
                with open(own_file, "wb") as file:
                    file.write(fat_binary)
        return origins


def _read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _list_fat_binaries(content: bytes) -> list[bytes]:
    found = []
    start = content.find(_FAT_BINARY_START)
    while start >= 0:
        end = start + _FAT_BINARY_HEADER.size + _FAT_BINARY_HEADER.unpack_from(content, start)[0]
        found.append(content[start:end])
        start = content.find(_FAT_BINARY_START, end)
    return found
