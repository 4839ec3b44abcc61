"""The rules that decide, entry by entry, what a scan copies and what it leaves out.

Paths in this module are absolute, with forward slashes.
"""

import os
import posixpath
from collections.abc import Collection
from typing import NamedTuple

from manycell.workspace import leftovers
from manycell.workspace.disk_cache import DiskCache
from manycell.workspace.git_listing import GitListing
from manycell.workspace.request import CopyRequest
from manycell.workspace.snapshot import LeftOutReason


class ScanDecision(NamedTuple):
    """The decision on one file or folder. By default, entries inherit that of their folder."""

    git: GitListing | None
    """The listing of the repository around the entry, or None if git has no say there."""
    left_out: LeftOutReason | None = None
    """The reason why the entry is not copied, or None if it is copied."""
    is_included: bool = False
    """Whether the entry is copied whatever it holds, as if `build: include` named it."""

    def is_tracked(self, path: str) -> bool:
        """Return whether git tracks a file, or anything in a folder."""
        if self.git is None:
            return False
        return path in self.git.tracked or path in self.git.tracked_folders


class ScanRules:
    """The rules of one scan, with what they have learnt from the folders seen so far."""

    def __init__(self, request: CopyRequest, disk: DiskCache) -> None:
        self.vendored_paths: list[str] = []
        """The compiled libraries that are copied because they look vendored."""
        self._request = request
        self._disk = disk
        self._configured_names: dict[str, set[str]] = {}
        """For each folder where the user has run CMake in place, the base names it has made."""
        self._parents_of_requested: set[str] = set()
        for path in request.named | request.mentioned:
            self._parents_of_requested.update(parent.as_posix() for parent in path.parents)

    def decide_entry(
        self, path: str, entry: os.DirEntry[str], inherited: ScanDecision
    ) -> ScanDecision:
        """Return the decision on an entry, given the decision on its folder.

        The first rule that applies wins. Of `include` and `exclude`, the deeper match wins.
        """
        git = inherited.git
        if self._request.exclude.matches(entry.name, path):
            return ScanDecision(git, LeftOutReason.EXCLUDED)
        if self._request.include.matches(entry.name, path):
            return ScanDecision(git, is_included=True)
        if inherited.is_included or inherited.left_out is LeftOutReason.EXCLUDED:
            return inherited
        if git and path in git.tracked:
            return ScanDecision(git)
        if inherited.left_out:
            return inherited
        return ScanDecision(git, self._find_reason_for_untracked(path, entry, git))

    def _find_reason_for_untracked(
        self, path: str, entry: os.DirEntry[str], git: GitListing | None
    ) -> LeftOutReason | None:
        """Return the reason to leave out an entry that git does not track, or None to copy it."""
        if entry.name in leftovers.TOOL_FOLDERS:
            return LeftOutReason.TOOL_OUTPUT
        if git and path in git.ignored:
            return LeftOutReason.IGNORED
        if not entry.is_file(follow_symlinks=False):
            return None
        if git and self._is_configured_file(path, entry.name):
            return LeftOutReason.CONFIGURED
        if not self._disk.is_compiler_output(path):
            return None
        # Without git, only its surroundings tell a vendored library from a leftover.
        siblings = self._disk.list_folder(posixpath.dirname(path))
        if not git and leftovers.is_likely_vendored(path, siblings):
            self.vendored_paths.append(path)
            return None
        return LeftOutReason.COMPILED

    def note_in_source_cmake_run(
        self, folder: str, names: Collection[str], git: GitListing | None
    ) -> None:
        """If the user has run CMake among a folder's sources, remember the files that it makes.

        The host's config.h among the sources would hide the one in the cell's build folder.
        `names` are the entries of the folder.
        """
        if git and "CMakeCache.txt" in names and "CMakeLists.txt" in names:
            self._configured_names[folder] = leftovers.list_template_results(git.tracked)

    def _is_configured_file(self, path: str, name: str) -> bool:
        for folder, configured_names in self._configured_names.items():
            if path.startswith(f"{folder}/") and name in configured_names:
                return True
        return False

    def may_hold_wanted_files(
        self, path: str, entry: os.DirEntry[str], decision: ScanDecision
    ) -> bool:
        """Return whether a left-out entry is a folder that must be searched all the same."""
        include = self._request.include
        if not os.path.isdir(entry):
            return False
        if path in self._parents_of_requested or include.may_match_below(path):
            return True
        if decision.left_out is LeftOutReason.TOOL_OUTPUT:
            return decision.is_tracked(path)
        # A pattern without a slash can match at any depth.
        return bool(include.name_globs) and not entry.is_symlink()
