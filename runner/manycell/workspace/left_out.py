"""Telling the user about the files that the project has and a cell's copy lacks."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from manycell.artifacts import magic
from manycell.system.process.output import make_printable
from manycell.system.words import abbreviate_list
from manycell.workspace import failure_text, leftovers
from manycell.workspace.folders import CellFolders, format_relative_path
from manycell.workspace.snapshot import LeftOutReason

_INCLUDE_IT = "name it in `build: include`"
_ADVICE = {
    LeftOutReason.IGNORED: f"git ignores it; {_INCLUDE_IT}",
    LeftOutReason.COMPILED: (
        f"it is compiled and not in git; let the build make it, or {_INCLUDE_IT}"
    ),
    LeftOutReason.TOOL_OUTPUT: f"it lies in a folder that a tool has made; {_INCLUDE_IT}",
    LeftOutReason.CONFIGURED: f"your own run of CMake seems to have made it; {_INCLUDE_IT}",
    LeftOutReason.EMPTY: (
        f"a fresh clone has no empty folder; let the build make it, or {_INCLUDE_IT}"
    ),
    LeftOutReason.EXCLUDED: "`build: exclude` names it; take it out of that list",
    LeftOutReason.OUTSIDE_ROOT: "it lies outside `root`; set `root` to a folder that holds it",
}

# The cell's folders may have spaces in their paths. These placeholders stand for them while a
# failure's text is split into words.
_COPY_PLACEHOLDER = "@copy@"
_COPY_AREA_PLACEHOLDER = "@area@"

_MAX_NAMES_SHOWN = 10
_MAX_DATA_NAMES = 300
"""How many of the left-out data files are looked for in the text of a failed test."""
_MAX_INDEXED_FILES = 5000
"""How many files inside ignored folders can be recognised by their base names."""


def list_missing_data(folders: CellFolders) -> list[str]:
    """Return the left-out files that tests may need, and that the cell has not made itself.

    The names are relative to the matrix file, and those of folders end in a slash.
    """
    names = []
    for name in folders.snapshot.left_out_data:
        path = folders.copy / name
        if name.endswith("/"):
            # Tests may have written to a folder of this name, which still lacks their data.
            names.append(_format_original_path(folders, path) + "/")
        elif not _has_cell_made(folders, path):
            names.append(_format_original_path(folders, path))
    return names


def _has_cell_made(folders: CellFolders, path: Path) -> bool:
    """Return whether a path of the copy exists, there or at the same place in the build folder."""
    if os.path.lexists(path):
        return True
    if not path.is_relative_to(folders.source):
        return False
    return os.path.lexists(folders.build_tree / path.relative_to(folders.source))


def describe_missing_data(names: Sequence[str]) -> str:
    """Return the warning about data files that the cells' copies lack."""
    return (
        f"the cells' copies lack {abbreviate_list(names, _MAX_NAMES_SHOWN)}, which git ignores or "
        "does not track. If a test needs one, name it in `build: include`. "
        "Naming it in `build: exclude` "
        "silences this."
    )


def _format_original_path(folders: CellFolders, path: Path) -> str:
    """Return the user's path for a path in the copy, relative to the matrix file."""
    return make_printable(format_relative_path(folders.find_original(path), folders.users_project))


class MissingFile(NamedTuple):
    """A file that a failure complains of, and that the scan has left out of the copy."""

    name: str
    """The file's path relative to the matrix file."""
    reason: LeftOutReason

    def describe(self) -> str:
        """Return a message that says why the file is missing, and how to get it copied."""
        return f"the cell's copy lacks {self.name}, since {_ADVICE[self.reason]}"


class MissingFileFinder:
    """A search through the text of a failure for a file that the user has and the copy lacks."""

    def __init__(self, folders: CellFolders) -> None:
        self._folders = folders
        self._snapshot = folders.snapshot

    def find(self, text: str, *, is_of_test: bool) -> MissingFile | None:
        """Return the left-out file whose absence a failure complains of, if there is one.

        `is_of_test` says whether the failure is a test's. Tests word their errors freely, so for
        them it is enough that they have tried to use data that git ignores.
        """
        masked_text = self._mask_cell_folders(text)
        candidates = []
        for name in failure_text.list_missing_names(masked_text):
            candidates.extend(self._look_up_in_working_folders(name))
            candidates.extend(self._look_up_by_base_name(name))

        # A leftover of the host's build is seldom what is wanted, if anything else is missing too.
        for candidate in candidates:
            if candidate.reason is not LeftOutReason.COMPILED:
                return candidate
        if candidates:
            return candidates[0]
        if is_of_test:
            return self._find_accessed_data(masked_text)
        return None

    def _mask_cell_folders(self, text: str) -> str:
        """Return a text with forward slashes, and with placeholders for the cell's folders."""
        text = re.sub(r"\\+", "/", text)
        # The space separates the path from a prefix, such as the `Z:` that it has under Wine.
        text = text.replace(self._folders.copy.as_posix(), f" {_COPY_PLACEHOLDER}")
        return text.replace(self._folders.copy_area.as_posix(), f" {_COPY_AREA_PLACEHOLDER}")

    def _unmask_cell_folders(self, name: str) -> str:
        name = name.strip().replace(_COPY_PLACEHOLDER, self._folders.copy.as_posix())
        return name.replace(_COPY_AREA_PLACEHOLDER, self._folders.copy_area.as_posix())

    def _find_accessed_data(self, masked_text: str) -> MissingFile | None:
        """Return the first ignored data file that a test's text speaks of opening or reading."""
        data_names = self._snapshot.left_out_data[:_MAX_DATA_NAMES]
        base_names = {posixpath.basename(name.rstrip("/")) for name in data_names}
        # Searching the long texts of thousands of failed tests would be slow.
        if not any(base_name in masked_text for base_name in base_names):
            return None
        for path in failure_text.list_accessed_paths(masked_text):
            if base_names.isdisjoint(path.split("/")):
                continue
            for candidate in self._look_up_in_working_folders(path):
                if candidate.reason is LeftOutReason.IGNORED:
                    return candidate
        return None

    def _look_up_in_working_folders(self, name: str) -> list[MissingFile]:
        """Return the left-out files that a name means in the folders where programs start."""
        folders = self._folders
        unmasked_name = self._unmask_cell_folders(name)
        missing_files = []
        for working_folder in dict.fromkeys([folders.project, folders.source, folders.build_tree]):
            path = Path(os.path.normpath(working_folder / unmasked_name))
            if folders.copy_area not in path.parents:
                continue
            missing_file = self._explain_absence(path)
            if missing_file is not None:
                missing_files.append(missing_file)
        return missing_files

    def _look_up_by_base_name(self, name: str) -> list[MissingFile]:
        """Return the left-out files whose paths end in this name.

        The program may have run in any folder, or have searched several.
        """
        if not failure_text.is_path_like(name):
            return []
        path_end = "/" + name.lstrip("./")
        missing_files = []
        for left_out_name in self._left_out_by_base_name.get(posixpath.basename(name), []):
            if not f"/{left_out_name}".endswith(path_end):
                continue
            missing_file = self._explain_absence(self._folders.copy / left_out_name)
            if missing_file is not None:
                missing_files.append(missing_file)
        return missing_files

    @cached_property
    def _left_out_by_base_name(self) -> dict[str, list[str]]:
        """The snapshot names of the left-out entries and of the files in ignored folders."""
        names = [
            *self._snapshot.left_out,
            *self._snapshot.left_out_data,
            *islice(self._walk_ignored_folders(), _MAX_INDEXED_FILES),
        ]
        groups = defaultdict(list)
        for name in dict.fromkeys(names):
            groups[posixpath.basename(name)].append(name)
        return groups

    def _walk_ignored_folders(self) -> Iterator[str]:
        """Yield the snapshot names of the files inside the folders that git ignores."""
        top = self._snapshot.top
        for name, reason in self._snapshot.left_out.items():
            if reason is LeftOutReason.IGNORED:
                for file in leftovers.walk_skipping_tool_folders(f"{top}/{name}"):
                    yield os.path.relpath(file, top).replace(os.sep, "/")

    def _explain_absence(self, path: Path) -> MissingFile | None:
        """Return the left-out file, if that is why a path in the copy does not exist."""
        folders = self._folders
        if os.path.islink(path):
            path = Path(os.path.normpath(path.parent / os.readlink(path)))
        if os.path.exists(path) or folders.copy_area not in path.parents:
            return None

        reason = self._find_left_out_reason(path)
        if reason is None:
            return self._explain_absence_outside_root(path)
        if reason is LeftOutReason.EMPTY:
            empty_folder = _find_outermost_missing(path)
            return MissingFile(_format_original_path(folders, empty_folder), reason)

        original = folders.find_original(path)
        # A Dask worker has none of the left-out files, so it cannot check that the original exists.
        is_on_worker = bool(self._snapshot.users_top)
        if not is_on_worker and not os.path.exists(original):
            return None
        if reason is LeftOutReason.IGNORED and magic.is_compiler_output(original):
            reason = LeftOutReason.COMPILED
        return MissingFile(_format_original_path(folders, path), reason)

    def _find_left_out_reason(self, path: Path) -> LeftOutReason | None:
        """Return the reason why the scan left out a path of the copy, or a folder above it."""
        copy = self._folders.copy
        for entry in (path, *path.parents):
            if copy not in entry.parents:
                break
            name = entry.relative_to(copy).as_posix()
            # A library that looked vendored is deleted once the cell has built its own.
            if name in self._snapshot.vendored:
                return LeftOutReason.COMPILED
            if name in self._snapshot.left_out:
                return self._snapshot.left_out[name]
        return None

    def _explain_absence_outside_root(self, path: Path) -> MissingFile | None:
        """Return the missing file, if the user has it in a folder that was not scanned."""
        folders = self._folders
        outermost_missing = _find_outermost_missing(path)
        if not self._is_outside_root(folders.find_original(outermost_missing)):
            return None
        # make asks for `../lib/a.o` when it lacks `../lib/a.c`. Name `../lib` in such a case.
        has_original = os.path.exists(folders.find_original(path))
        wanted_path = path if has_original else outermost_missing
        return MissingFile(_format_original_path(folders, wanted_path), LeftOutReason.OUTSIDE_ROOT)

    def _is_outside_root(self, original: Path) -> bool:
        """Return whether one of the user's paths exists beside the folders that were scanned."""
        is_scanned = any(original.is_relative_to(scanned) for scanned in self._snapshot.scanned)
        is_above_top = Path(self._snapshot.top).is_relative_to(original)
        return os.path.exists(original) and not is_scanned and not is_above_top


def _find_outermost_missing(path: Path) -> Path:
    """Return the outermost missing folder above a missing path, or else the path itself."""
    while not os.path.exists(path.parent):
        path = path.parent
    return path
