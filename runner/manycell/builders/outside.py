"""Headers and libraries that a build's flags name by absolute paths, outside the cell's copy."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from manycell.platforms.systems import SYSTEMS
from manycell.system import trees
from manycell.system.keys import stamp_file
from manycell.workspace import file_kinds

_ABSOLUTE = re.compile(r"(?:-[IL]|-isystem|-iquote|-idirafter|-include)?((?:/|[A-Za-z]:[/\\]).+)")
_SHARED = "|".join(re.escape(system.library_suffix) for system in SYSTEMS.values())
_LIBRARY = re.compile(rf"(\.(a|lib|o|obj)|({_SHARED})[.\d]*)$")
_MOST = 20_000


def signatures(flags: Iterable[str]) -> list[tuple[Path, tuple[int, ...]]]:
    """Make does not say what it read, nor does a linker say which library `-l` led it to."""
    paths = {Path(found[1]) for found in map(_ABSOLUTE.fullmatch, flags) if found}
    return [
        (file, stamp_file(file))
        for path in sorted(paths)
        for file in itertools.islice(trees.walk_files(path), _MOST)
        if file_kinds.is_header(file.name) or _LIBRARY.search(file.name)
    ]
