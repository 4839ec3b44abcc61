"""Where modules come from, and where their byte code goes."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib import import_module, machinery
from typing import Any


def is_inside(path: str, folder: str) -> bool:
    """Without `os.path`, which a test may have replaced."""
    path, folder = (text.replace("\\", "/").lower().rstrip("/") + "/" for text in (path, folder))
    return path.startswith(folder)


def _is_namespace(folder: str) -> bool:
    """The older kind has an `__init__.py` that says so. Another package may bring one."""
    if not os.path.exists(file := os.path.join(folder, "__init__.py")):
        return True
    with open(file, "rb") as stream:
        text = stream.read()
    return b"declare_namespace(" in text or b"extend_path(" in text


class BuiltFirst:
    """Finds the cell's built package, although its sources are earlier on sys.path."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = frozenset(names)
        self._site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in self._names:
            return machinery.PathFinder.find_spec(name, [self._site])
        return None

    def is_in_namespace(self, space: Sequence[str], package: str) -> bool:
        folder = os.path.join(self._site, *space)
        is_own = bool(self._names.intersection(space[:1]))
        return is_own and os.path.isdir(os.path.join(folder, package)) and _is_namespace(folder)


class TestsLast:
    """Finds tests that lie inside the package's sources, and that its wheel leaves out."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = frozenset(names)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        first, *rest = name.split(".")
        if first in self._names and any("test" in part for part in rest):
            folders = [os.path.join(entry, first, *rest[:-1]) for entry in sys.path]
            return machinery.PathFinder.find_spec(name, folders)
        return None


def prefer_built(names: Sequence[str], libraries: str) -> None:
    """Called from a .pth file, so that it also holds in the processes that tests start."""
    place = sys.meta_path.index(machinery.PathFinder)
    sys.meta_path.insert(place, BuiltFirst(names))
    sys.meta_path.append(TestsLast(names))
    if sys.platform == "win32":
        _dll_folders.append(os.add_dll_directory(libraries))


_dll_folders: list[object] = []


def import_in_namespace(file: str) -> None:
    """pytest calls `space/pkg/test_a.py` `pkg.test_a`, and would so import the sources of `pkg`."""
    from pathlib import Path

    built = next((each for each in sys.meta_path if isinstance(each, BuiltFirst)), None)
    path = Path(file).with_suffix("")
    outer = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    short = path.relative_to(outer).parts
    for top in (outer, *outer.parents) if built and len(short) > 1 else ():
        space = outer.relative_to(top.parent).parts
        if built and built.is_in_namespace(space, short[0]):
            if str(top.parent) not in sys.path:
                sys.path.append(str(top.parent))
            import_module(".".join(space + short))
            for end in range(1, len(short) + 1):
                sys.modules[".".join(short[:end])] = sys.modules[".".join(space + short[:end])]
            return


class ByteCodeElsewhere:
    """Finds nothing. It points sys.pycache_prefix, which pytest obeys too, at the cell's folder
    while a module of the project loads, so that its byte code outlasts the copy's next reset.
    Packages go on using the byte code that they came with."""

    def __init__(self, project: str, work: str) -> None:
        self._project = project
        self._prefix = os.path.join(work, "pycache")
        sys.meta_path.insert(0, self)
        sys.dont_write_bytecode = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        own = [folder for folder in map(str, path or sys.path) if self._is_own(folder)]
        self.redirect(bool(own and machinery.PathFinder.find_spec(name, own)))

    def _is_own(self, folder: str) -> bool:
        is_relative = folder[:1] not in ("/", "\\") and folder[1:2] != ":"
        return is_relative or is_inside(folder, self._project)

    def redirect(self, wanted: bool) -> None:
        if sys.pycache_prefix in (None, self._prefix):
            sys.pycache_prefix = self._prefix if wanted else None
