"""The folders in which a binary itself tells the dynamic loader to look for a library."""

import re
from collections.abc import Mapping
from pathlib import Path

from manycell.model.results import Binary

# The ways in which a recorded path names the binary's own folder, as in "$ORIGIN/../lib".
_OWN_FOLDER = re.compile(r"\$ORIGIN|\$\{ORIGIN\}|^@loader_path")
_PROGRAM_FOLDER = "@executable_path/"


def list_search_folders(
    name: str, file: Path, binary: Binary, built: Mapping[Path, Binary]
) -> list[Path]:
    """Return the folders in which the loader would look for the library `name` that a file needs.

    `binary` describes that file, and `built` has all the binaries of its build.
    """
    if binary.kind == "executable":
        programs = [file]
    else:
        programs = [path for path, other in built.items() if other.kind == "executable"]

    candidates = []
    first_part, _, rest = name.partition("/")
    if first_part == "@rpath":
        # dyld also searches the run paths of whatever has loaded the binary.
        for owner_file, owner in _collect_with_dependents(file, binary, built).items():
            for search_path in owner.search_paths:
                candidates += _expand_placeholders(f"{search_path}/{rest}", owner_file, programs)
    elif first_part in ("@loader_path", "@executable_path"):
        candidates = _expand_placeholders(name, file, programs)
    elif binary.format == "ELF":
        for search_path in binary.search_paths:
            candidates += _expand_placeholders(f"{search_path}/{Path(name).name}", file, programs)
    return [candidate.parent for candidate in candidates]


def _expand_placeholders(recorded_path: str, file: Path, programs: list[Path]) -> list[Path]:
    """Return what a path that is recorded in `file` can mean, in any of the programs."""
    if recorded_path.startswith(_PROGRAM_FOLDER):
        relative = recorded_path.removeprefix(_PROGRAM_FOLDER).lstrip("/")
        return [program.parent / relative for program in programs]
    # The replacement is a function, so that a backslash in the folder is not read as an escape.
    return [Path(_OWN_FOLDER.sub(lambda _match: str(file.parent), recorded_path))]


def _collect_with_dependents(
    file: Path, binary: Binary, built: Mapping[Path, Binary]
) -> dict[Path, Binary]:
    """Return a binary together with all that load it, directly or through other libraries."""
    collected = {file: binary}
    pending = [binary]
    while pending:
        library = pending.pop()
        for path, other in built.items():
            if library.soname in other.dependencies and path not in collected:
                collected[path] = other
                pending.append(other)
    return collected
