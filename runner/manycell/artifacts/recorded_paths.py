"""Where a binary itself tells the loader to look for a library."""

import re
from collections.abc import Mapping
from pathlib import Path

from manycell.model.results import Binary

_OWN_FOLDER = re.compile(r"\$ORIGIN|\$\{ORIGIN\}|^@loader_path")


def folders(name: str, file: Path, binary: Binary, built: Mapping[Path, Binary]) -> list[Path]:
    """Those that may hold `name`, which `binary` needs. `built` is all of the cell's binaries."""
    programs = [path for path, other in built.items() if other.kind == "executable"]
    programs = [file] if binary.kind == "executable" else programs
    start, _, rest = name.partition("/")
    if start == "@rpath":
        # dyld also searches the run paths of whatever has loaded the binary.
        loaders = _with_loaders(file, binary, built)
        texts = [
            (f"{path}/{rest}", at) for at, each in loaders.items() for path in each.search_paths
        ]
    elif start in ("@loader_path", "@executable_path"):
        texts = [(name, file)]
    elif binary.format == "ELF":
        texts = [(f"{path}/{Path(name).name}", file) for path in binary.search_paths]
    else:
        texts = []
    return [path.parent for text, at in texts for path in _expanded(text, at, programs)]


def _expanded(text: str, file: Path, programs: list[Path]) -> list[Path]:
    if text.startswith("@executable_path/"):
        return [program.parent / text.partition("/")[2].lstrip("/") for program in programs]
    return [Path(_OWN_FOLDER.sub(lambda _: str(file.parent), text))]


def _with_loaders(file: Path, binary: Binary, built: Mapping[Path, Binary]) -> dict[Path, Binary]:
    found = {file: binary}
    waiting = [binary]
    while waiting:
        name = waiting.pop().soname
        more = {path: each for path, each in built.items() if name in each.dependencies}
        waiting += [each for path, each in more.items() if path not in found]
        found |= more
    return found
