"""Where modules come from, and where their byte code goes."""

from __future__ import annotations

import importlib.machinery
import os
import sys
from collections.abc import Sequence
from typing import Any


def _inside(path: str, folder: str) -> bool:
    return os.path.normcase(os.path.abspath(path) + os.sep).startswith(
        os.path.normcase(os.path.join(folder, ""))
    )


class BuiltFirst:
    """Finds the cell's built package, although its sources are earlier on sys.path."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = frozenset(names)
        self._site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in self._names:
            return importlib.machinery.PathFinder.find_spec(name, [self._site])
        return None


class TestsLast:
    """Finds tests that lie inside the package's sources, and that its wheel leaves out."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = frozenset(names)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        first, *rest = name.split(".")
        if first in self._names and any("test" in part for part in rest):
            folders = [os.path.join(entry, first, *rest[:-1]) for entry in sys.path]
            return importlib.machinery.PathFinder.find_spec(name, folders)
        return None


def prefer_built(names: Sequence[str], libraries: str) -> None:
    """Called from a .pth file, so that it also holds in the processes that tests start."""
    place = sys.meta_path.index(importlib.machinery.PathFinder)
    sys.meta_path.insert(place, BuiltFirst(names))
    sys.meta_path.append(TestsLast(names))
    if sys.platform == "win32":
        _dll_folders.append(os.add_dll_directory(libraries))


_dll_folders: list[object] = []


def keep_byte_code_out(project: str, work: str) -> None:
    """Like sys.pycache_prefix, but packages go on using the byte code that they came with."""
    from _pytest.assertion import rewrite

    def redirect(module: Any, name: str) -> None:
        original = getattr(module, name)

        def redirected(path: Any, *arguments: Any, **options: Any) -> Any:
            if not _inside(path, project) or _inside(path, work):
                return original(path, *arguments, **options)
            before, sys.pycache_prefix = sys.pycache_prefix, os.path.join(work, "pycache")
            try:
                return original(path, *arguments, **options)
            finally:
                sys.pycache_prefix = before

        setattr(module, name, redirected)

    sys.dont_write_bytecode = False
    redirect(rewrite, "get_cache_dir")
    redirect(sys.modules["_frozen_importlib_external"], "cache_from_source")
