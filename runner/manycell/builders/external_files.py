"""The headers and libraries outside the cell's copy that a build's flags name by absolute paths.

A change in any of them must cause a new build. All of them count, because make does not say which
files it has read, and a linker does not say which library `-l` has led it to.
"""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from manycell.platforms.systems import SYSTEMS
from manycell.system import trees
from manycell.system.keys import FileStamp, stamp_file
from manycell.workspace import file_kinds

_MAX_FILES_PER_PATH = 20_000

# An absolute path, either as a word of its own or joined to an option such as -I.
_FLAG_WITH_PATH = re.compile(
    r"(?:-[IL]|-isystem|-iquote|-idirafter|-include)?(?P<path>(?:/|[A-Za-z]:[/\\]).+)"
)
_SHARED_SUFFIX = "|".join(re.escape(system.library_suffix) for system in SYSTEMS.values())
# A static library, an object file, or a shared library with or without a version.
_LINKER_INPUT = re.compile(rf"(\.(a|lib|o|obj)|({_SHARED_SUFFIX})[.\d]*)$")


def stamp_external_files(flags: Iterable[str]) -> dict[str, FileStamp]:
    """Return the stamp of each header and library at or below the paths in some flags."""
    stamps = {}
    for path in _find_absolute_paths(flags):
        for file in itertools.islice(trees.walk_files(path), _MAX_FILES_PER_PATH):
            if file_kinds.is_header(file.name) or _LINKER_INPUT.search(file.name):
                stamps[str(file)] = stamp_file(file)
    return stamps


def _find_absolute_paths(flags: Iterable[str]) -> set[Path]:
    paths = set()
    for flag in flags:
        match = _FLAG_WITH_PATH.fullmatch(flag)
        if match:
            paths.add(Path(match["path"]))
    return paths
