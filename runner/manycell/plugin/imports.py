"""Where modules come from, and where their byte code goes."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib import import_module, machinery
from typing import Any

_dll_folder_handles: list[object] = []
"""Windows searches an added folder only while its handle is alive."""


def is_inside(path: str, folder: str) -> bool:
    """Return whether `path` is `folder` itself or lies inside it, ignoring letter case."""
    # Without `os.path`, which a test may have replaced.
    return _normalise_folder(path).startswith(_normalise_folder(folder))


def _normalise_folder(path: str) -> str:
    return path.replace("\\", "/").lower().rstrip("/") + "/"


def _is_namespace_package(folder: str) -> bool:
    init_file = os.path.join(folder, "__init__.py")
    if not os.path.exists(init_file):
        return True
    # A pkgutil or pkg_resources namespace has an `__init__.py` that declares it. Another package
    # may have installed that file.
    with open(init_file, "rb") as stream:
        text = stream.read()
    return b"declare_namespace(" in text or b"extend_path(" in text


class BuiltPackageFinder:
    """An import hook that finds the cell's built package, though its sources come earlier."""

    def __init__(self, top_level_names: Sequence[str]) -> None:
        self._names = frozenset(top_level_names)
        self._site_packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Look for the wheel's modules in site-packages alone."""
        if name in self._names:
            return machinery.PathFinder.find_spec(name, [self._site_packages])
        return None

    def is_in_namespace(self, namespace: Sequence[str], package: str) -> bool:
        """Return whether the wheel has installed a package inside that namespace package."""
        if not namespace or namespace[0] not in self._names:
            return False
        folder = os.path.join(self._site_packages, *namespace)
        return os.path.isdir(os.path.join(folder, package)) and _is_namespace_package(folder)


class SourceTestsFinder:
    """An import hook that finds tests which lie inside the package, and which its wheel lacks."""

    def __init__(self, top_level_names: Sequence[str]) -> None:
        self._names = frozenset(top_level_names)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Look for a module with "test" in its name among the package's sources."""
        package, *rest = name.split(".")
        if package in self._names and any("test" in part for part in rest):
            folders = [os.path.join(entry, package, *rest[:-1]) for entry in sys.path]
            return machinery.PathFinder.find_spec(name, folders)
        return None


def prefer_built(top_level_names: Sequence[str], library_folder: str) -> None:
    """Make imports find the cell's wheel before the project's sources.

    A .pth file calls this, so that it also holds in the processes that tests start.
    """
    before_path_finder = sys.meta_path.index(machinery.PathFinder)
    sys.meta_path.insert(before_path_finder, BuiltPackageFinder(top_level_names))
    sys.meta_path.append(SourceTestsFinder(top_level_names))
    if sys.platform == "win32":
        _dll_folder_handles.append(os.add_dll_directory(library_folder))


def import_in_namespace(file: str) -> None:
    """Import a test module of the built package under its full name, if that has a namespace.

    pytest calls `space/pkg/test_a.py` `pkg.test_a`, and would so import the sources of `pkg`.
    """
    from pathlib import Path

    finders = [finder for finder in sys.meta_path if isinstance(finder, BuiltPackageFinder)]
    module_path = Path(file).with_suffix("")
    outer = next(folder for folder in module_path.parents if not (folder / "__init__.py").exists())
    short_name = module_path.relative_to(outer).parts
    if not finders or len(short_name) == 1:
        return
    for top in (outer, *outer.parents):
        namespace = outer.relative_to(top.parent).parts
        if finders[0].is_in_namespace(namespace, short_name[0]):
            if str(top.parent) not in sys.path:
                sys.path.append(str(top.parent))
            _import_under_both_names(namespace, short_name)
            return


def _import_under_both_names(namespace: tuple[str, ...], short_name: tuple[str, ...]) -> None:
    import_module(".".join(namespace + short_name))
    for end in range(1, len(short_name) + 1):
        sys.modules[".".join(short_name[:end])] = sys.modules[
            ".".join(namespace + short_name[:end])
        ]


class ByteCodeRedirector:
    """An import hook that finds nothing, but sends the project's byte code to the cell's folder.

    It sets `sys.pycache_prefix`, which pytest obeys too, while a module of the project loads. So
    the byte code outlasts the copy's next reset, and packages keep using their own.
    """

    def __init__(self, project: str, work: str) -> None:
        self._project = project
        self._prefix = os.path.join(work, "pycache")
        sys.meta_path.insert(0, self)
        sys.dont_write_bytecode = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """Set or clear the prefix for the module that is about to be loaded."""
        folders = [folder for folder in map(str, path or sys.path) if self._is_in_project(folder)]
        self.redirect(bool(folders and machinery.PathFinder.find_spec(name, folders)))

    def _is_in_project(self, folder: str) -> bool:
        is_absolute = folder.startswith(("/", "\\")) or folder[1:2] == ":"
        return not is_absolute or is_inside(folder, self._project)

    def redirect(self, is_wanted: bool) -> None:
        """Set or clear the prefix, unless a test has chosen one of its own."""
        if sys.pycache_prefix in (None, self._prefix):
            sys.pycache_prefix = self._prefix if is_wanted else None
