"""What one scan of the project found: the files that cells get, and those that they do not."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.system.files import read_text
from manycell.workspace import file_kinds

LONGEST_TEXT = 1 << 18
"""No larger file is searched for words."""


class LeftOut(Enum):
    """Why a file of the user's is not in the copy."""

    IGNORED = auto()
    COMPILED = auto()
    TOOL_OUTPUT = auto()
    CONFIGURED = auto()
    EMPTY = auto()
    EXCLUDED = auto()
    OUTSIDE_ROOT = auto()


class ProjectFile(NamedTuple):
    """One of the user's files, as the scan saw it."""

    size: int
    mtime_ns: int
    mode: int
    signature: str
    """Changes with the content or the mode, even if the file's old time is put back."""
    may_be_stale: bool = False
    """Whether a build on the host may have made it, so that a cell's build must make it again."""


class FileList:
    """The part of a snapshot that lies below one folder. Names are relative to that folder."""

    def __init__(self, folder: Path, files: dict[str, ProjectFile]) -> None:
        self.folder = folder
        self.files = files
        self._mentions: dict[str, bool] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __contains__(self, name: str) -> bool:
        return name in self.files

    def read_text(self, name: str) -> str:
        """Return a file's text, or nothing if it is large data or cannot be read."""
        if self.files[name].size < LONGEST_TEXT or file_kinds.is_build_script(name):
            with suppress(OSError):
                return read_text(self.folder / name)
        return ""

    @cached_property
    def script_text(self) -> str:
        """The text of all files that tell the build what to do."""
        return "\n".join(
            self.read_text(name) for name in self.files if file_kinds.is_build_script(name)
        )

    def scripts_mention(self, pattern: str) -> bool:
        if pattern not in self._mentions:
            self._mentions[pattern] = bool(re.search(pattern, self.script_text))
        return self._mentions[pattern]

    @cached_property
    def endings(self) -> frozenset[str]:
        """The files' endings, each with its dot."""
        return frozenset(name[name.rindex(".") :] for name in self.files if "." in name)


class Snapshot(Struct, frozen=True, dict=True, eq=False):
    """The files that a cell gets a copy of. Names are relative to `top`, with forward slashes."""

    top: str = ""
    """The folder that holds `root`, its repository, and all that the matrix names."""
    scanned: list[str] = []
    """The absolute paths of `root`, and of what the matrix names outside it."""
    files: dict[str, ProjectFile] = {}
    links: dict[str, str] = {}
    """Each link's text. None leads out of the copy, except to a device."""
    folders: list[str] = []
    repositories: dict[str, str] = {}
    """The signature of each `.git`."""
    left_out: dict[str, LeftOut] = {}
    left_out_data: list[str] = []
    """Those that do not look like a build's output. A folder's name ends in a slash."""
    included: list[str] = []
    """The files that are here only because the matrix asks for them."""
    mentioned: list[str] = []
    """What is here only because a command, a flag or `env` has its path."""
    vendored: list[str] = []
    """Outside git, the compiled libraries that are here because they do not look like leftovers."""
    users_top: str = ""
    """On a Dask worker, what `top` is on the user's machine."""

    def list_files(self, folder: Path) -> FileList:
        """Return the files below a folder. All cells share the list, and what it has read."""
        folder = Path(os.path.normpath(folder))
        if folder not in self._lists:
            name = Path(os.path.relpath(folder, self.top)).as_posix()
            prefix = "" if name == "." else f"{name}/"
            below = {
                name.removeprefix(prefix): file
                for name, file in self.files.items()
                if name.startswith(prefix)
            }
            self._lists.setdefault(folder, FileList(folder, below))
        return self._lists[folder]

    @cached_property
    def _lists(self) -> dict[Path, FileList]:
        return {}

    @cached_property
    def by_base_name(self) -> dict[str, list[str]]:
        """The files' names by their last part, those nearest to the top first."""
        names = defaultdict(list)
        for name in sorted(self.files, key=lambda name: name.count("/")):
            names[posixpath.basename(name)].append(name)
        return dict(names)
