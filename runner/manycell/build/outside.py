"""Headers and libraries outside the project that a build's flags point to."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from manycell.platforms.systems import SYSTEMS
from manycell.system import trees
from manycell.system.patterns import lazy

_ABSOLUTE = lazy(r"(?:-[IL]|-isystem|-iquote|-idirafter|-include)?((?:/|[A-Za-z]:[/\\]).+)")
_SHARED = "|".join(re.escape(system.library_suffix) for system in SYSTEMS.values())
_LIBRARY = lazy(rf"(\.(a|lib|o|obj)|({_SHARED})[.\d]*)$")
_MOST = 20_000


def signatures(flags: Iterable[str], project: Path) -> list[tuple[str, str]]:
    """Make does not say what it read, nor does a linker say which library `-l` led it to."""
    paths = {Path(found[1]) for found in map(_ABSOLUTE.fullmatch, flags) if found}
    return [
        (str(entry.path), entry.signature)
        for path in sorted(paths)
        if not path.is_relative_to(project)
        for entry in itertools.islice(trees.entries(path), _MOST)
        if trees.is_header(entry.name) or _LIBRARY.search(entry.name)
        if not entry.path.is_relative_to(project)
    ]
