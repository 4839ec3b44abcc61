"""The result of scanning a project: the files that cells get, and the files that they do not."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.system.files import read_text
from manycell.workspace import file_kinds

_LARGE_FILE_BYTES = 256 * 1024
"""A file of at least this size is taken for data and is not read, unless it is a build script."""


class LeftOutReason(Enum):
    """The reason why one of the user's files is not in the copy."""

    IGNORED = auto()
    """Git ignores the file."""
    COMPILED = auto()
    """A compiler has made the file, and git does not track it."""
    TOOL_OUTPUT = auto()
    """The file lies in a folder that a tool has made, such as a virtualenv or a build folder."""
    CONFIGURED = auto()
    """CMake has made the file from a template, when the user ran it in the source folder."""
    EMPTY = auto()
    """The entry is a folder with nothing to copy in it, which a fresh clone would not have."""
    EXCLUDED = auto()
    """`build: exclude` names the file."""
    OUTSIDE_ROOT = auto()
    """The file lies outside the folders that were scanned."""


class ProjectFile(NamedTuple):
    """One of the user's files, as the scan saw it."""

    size: int
    mtime_ns: int
    mode: int
    signature: str
    """A text that changes with the content or the mode, even if the old mtime is put back."""
    may_be_stale: bool = False
    """Whether a build on the host may have made the file, so that a cell must make it again."""


class FileList:
    """The part of a snapshot that lies below one folder. Names are relative to that folder."""

    def __init__(self, folder: Path, files: dict[str, ProjectFile]) -> None:
        self.folder = folder
        self.files = files
        self._search_results: dict[str, bool] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __contains__(self, name: str) -> bool:
        return name in self.files

    def read_text(self, name: str) -> str:
        """Return a file's text, or an empty string if the file is large data or is unreadable."""
        is_large = self.files[name].size >= _LARGE_FILE_BYTES
        if is_large and not file_kinds.is_build_script(name):
            return ""
        try:
            return read_text(self.folder / name)
        except OSError:
            return ""

    @cached_property
    def script_text(self) -> str:
        """The text of all build scripts, joined together."""
        scripts = [name for name in self.files if file_kinds.is_build_script(name)]
        return "\n".join(self.read_text(name) for name in scripts)

    def has_script_matching(self, pattern: str) -> bool:
        """Return whether a regular expression matches anywhere in the build scripts."""
        # The scripts can run to megabytes, and every cell searches them for the same patterns.
        if pattern not in self._search_results:
            self._search_results[pattern] = bool(re.search(pattern, self.script_text))
        return self._search_results[pattern]

    @cached_property
    def suffixes(self) -> frozenset[str]:
        """The suffixes of the files' names, such as `.c`."""
        suffixes = set()
        for name in self.files:
            if "." in name:
                suffixes.add(name[name.rindex(".") :])
        return frozenset(suffixes)


class Snapshot(Struct, frozen=True, dict=True, eq=False):
    """The files that a cell gets a copy of. Names are relative to `top`, with forward slashes."""

    top: str = ""
    """The innermost folder that holds `root`, its repository and all paths the matrix names."""
    scanned: list[str] = []
    """The absolute paths of `root`, and of the paths outside it that the matrix names."""
    files: dict[str, ProjectFile] = {}
    links: dict[str, str] = {}
    """The target of each symbolic link. No link leads out of the copy, except to a device."""
    folders: list[str] = []
    repositories: dict[str, str] = {}
    """For each `.git`, a signature that changes with the state of the repository."""
    left_out: dict[str, LeftOutReason] = {}
    """The files and folders that the copy does not get, each with the reason."""
    left_out_data: list[str] = []
    """The left-out files that tests may miss, because they do not look like a build's output.

    A name that ends in a slash is a folder, and stands for the many files in it.
    """
    included: list[str] = []
    """The files that are copied because the matrix file asks for them."""
    mentioned: list[str] = []
    """The entries that are copied only because a command, a flag or `env` has their paths."""
    vendored: list[str] = []
    """The compiled libraries of a project without git that are copied since they look vendored."""
    users_top: str = ""
    """On a Dask worker, the path that `top` has on the user's machine. Elsewhere it is empty."""

    def list_files(self, folder: Path) -> FileList:
        """Return the files below a folder.

        All cells get the same object, so that each build script is read only once.
        """
        folder = Path(os.path.normpath(folder))
        if folder not in self._file_lists:
            file_list = FileList(folder, self._select_files_below(folder))
            # Another cell's thread may have stored its list meanwhile.
            self._file_lists.setdefault(folder, file_list)
        return self._file_lists[folder]

    def _select_files_below(self, folder: Path) -> dict[str, ProjectFile]:
        folder_name = Path(os.path.relpath(folder, self.top)).as_posix()
        prefix = "" if folder_name == "." else f"{folder_name}/"
        return {
            name.removeprefix(prefix): file
            for name, file in self.files.items()
            if name.startswith(prefix)
        }

    @cached_property
    def _file_lists(self) -> dict[Path, FileList]:
        """The cache of `list_files`, which is no field so that it is not sent to Dask workers."""
        return {}

    @cached_property
    def names_by_base_name(self) -> dict[str, list[str]]:
        """The names of the files, grouped by their last part. Those nearest to `top` come first."""
        groups = defaultdict(list)
        for name in sorted(self.files, key=lambda name: name.count("/")):
            groups[posixpath.basename(name)].append(name)
        return dict(groups)
