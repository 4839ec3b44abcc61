"""The files that the last build has left, and which of them a rebuild keeps."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from manycell.builders.ninja import edits
from manycell.system.keys import compute_sha256
from manycell.workspace import file_kinds
from manycell.workspace.copy import CellCopy

# What compilers write beside an object file, and what Ninja knows about the objects.
_KEPT_WITH_OBJECTS = (".gcno", ".dwo", ".pdb", ".ninja_log", ".ninja_deps")
# The folders for the downloads of CMake's FetchContent and of Meson's wraps.
_DOWNLOAD_FOLDER = re.compile(r"/_deps/[^/]+-(src|subbuild)/|/packagecache/")


class _SourceVersion(NamedTuple):
    sha256: str
    mtime_ns: int


class GeneratedSources:
    """The content and the mtime that some generated sources had before a rebuild."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._versions = {
            file: _SourceVersion(sha256=compute_sha256(file), mtime_ns=file.stat().st_mtime_ns)
            for file in files
        }

    def restore_mtimes(self) -> None:
        """Restore the mtime of each source whose content is unchanged, to avoid a recompile."""
        for file, version in self._versions.items():
            if _is_regular_file(file) and compute_sha256(file) == version.sha256:
                os.utime(file, ns=(version.mtime_ns, version.mtime_ns))


class LastBuildFiles:
    """The files and folders that the last build has made or changed."""

    def __init__(self, copy: CellCopy) -> None:
        self._copy = copy
        self._names = copy.list_build_changes()
        """Their names, relative to the cell's folder."""
        self.paths = {copy.folders.work / name for name in self._names}

    def allow_rebuild_in_place(self) -> bool:
        """Return whether the next build can go on in the folders as they are."""
        for name in self._names:
            # A build that writes among its sources may not survive meeting what it wrote.
            if name.startswith("src/") and "/.git/" not in name:
                return False
            # Such stamps are an ExternalProject's, and Ninja knows nothing of what that reads.
            if "-stamp/" in name and not _DOWNLOAD_FOLDER.search(name):
                return False
        return not self._copy.has_lost_users_files()

    def record_generated_sources(self) -> GeneratedSources:
        """Return the present state of the sources that the last build has written."""
        folders = self._copy.folders
        files = []
        for name in self._names:
            if not file_kinds.is_source(name) or _DOWNLOAD_FOLDER.search(name):
                continue
            file = folders.work / name
            if _is_regular_file(file) and not folders.is_users_file(file):
                files.append(file)
        return GeneratedSources(files)

    def discard_all_but_objects(self, objects: Iterable[Path]) -> None:
        """Undo the last build, except for its objects and the downloads that are still good."""
        kept_objects = set(objects)
        keeps_downloads = edits.can_keep_downloads(self._copy)

        def is_kept(path: Path) -> bool:
            if path in kept_objects or path.name.endswith(_KEPT_WITH_OBJECTS):
                return True
            return keeps_downloads and bool(_DOWNLOAD_FOLDER.search(path.as_posix()))

        self._copy.discard_build(keeps=is_kept)


def _is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
