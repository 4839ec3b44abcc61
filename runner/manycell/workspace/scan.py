"""The walk through the user's folders that decides what a cell's copy holds."""

import os
import posixpath
import stat
from functools import cache
from pathlib import Path
from typing import NamedTuple

from manycell.artifacts import magic
from manycell.system.keys import describe_status
from manycell.workspace import git_listing, leftovers, repositories
from manycell.workspace.git_listing import GitListing
from manycell.workspace.request import CopyRequest
from manycell.workspace.snapshot import LeftOut, ProjectFile, Snapshot

MOST_FILES = 100_000
MOST_GIGABYTES = 10
WORK_FOLDER = ".manycell"


class TooLarge(Exception):
    """The copy would be past a limit. The message says which."""


class Disk:
    """The user's folders, with each question asked once however many snapshots a run needs."""

    def __init__(self) -> None:
        self.list_folder = cache(_list_folder)
        self.list_in_git = cache(git_listing.list_folder)
        self.find_git_top = cache(git_listing.find_top)
        self.is_compiler_output = cache(magic.is_compiler_output)
        self.list_data = cache(leftovers.list_data)


def _list_folder(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}
    except OSError:
        return {}


class _Rules(NamedTuple):
    """What holds for an entry. The entries of a folder start with the folder's."""

    git: GitListing | None
    left_out: LeftOut | None = None
    is_included: bool = False


def scan_project(root: Path, request: CopyRequest, disk: Disk) -> Snapshot:
    """Return the snapshot of `root`, and of what the request names outside it."""
    starts = [root]
    for path in sorted(request.named | request.mentioned):
        if not any(path.is_relative_to(start) for start in starts):
            starts = [start for start in starts if not start.is_relative_to(path)]
            starts.append(path)
    repository = _find_repository_above(root, disk)
    holders = [start if start.is_dir() else start.parent for start in starts]
    top = Path(os.path.commonpath([*holders, repository or root]))
    scan = _Scan(top, starts, request, disk)
    if repository:
        scan.add_repository((repository / ".git").as_posix())
    for start in starts:
        scan.add_start(start)
    return scan.make_snapshot()


def _find_repository_above(root: Path, disk: Disk) -> Path | None:
    """A root inside a repository gets that too, since a build may take its version from git."""
    top = disk.find_git_top(root)
    listing = disk.list_in_git(root.as_posix()) if top and top != root else None
    return top if listing and listing.tracked else None


class _Scan:
    """One walk. Its paths are absolute, with forward slashes, and go through followed links."""

    def __init__(self, top: Path, starts: list[Path], request: CopyRequest, disk: Disk) -> None:
        self._top = top
        self._prefix = top.as_posix().removesuffix("/") + "/"
        self._request = request
        self._disk = disk
        self._named = {path.as_posix() for path in request.named}
        self._mentioned = {path.as_posix() for path in request.mentioned}
        paths = request.named | request.mentioned
        self._above_named = {parent.as_posix() for path in paths for parent in path.parents}
        self._places = {start.resolve(): start for start in starts}
        """For each real folder that is being copied, the path by which the copy has it."""
        self._snapshot = Snapshot(str(top), scanned=list(map(str, starts)))
        self._folders: set[str] = set()
        self._untracked_links: dict[str, Path] = {}
        self._configured: dict[str, set[str]] = {}
        """For each folder in which the user has run CMake in place, the names that it has made."""
        self._entries = 0
        self._bytes = 0

    def make_snapshot(self) -> Snapshot:
        snapshot = self._snapshot
        # A build makes links such as libdemo.so beside its library, and cannot if they are there.
        for name, real in self._untracked_links.items():
            is_left_out = self._name(real.as_posix()) in snapshot.left_out
            if is_left_out and self._disk.is_compiler_output(real):
                del snapshot.links[name]
                snapshot.left_out[name] = LeftOut.COMPILED
        for name in (*snapshot.files, *snapshot.links, *snapshot.repositories, *self._folders):
            parent = posixpath.dirname(name)
            while parent and parent not in self._folders:
                self._folders.add(parent)
                parent = posixpath.dirname(parent)
        snapshot.folders.extend(sorted(self._folders))
        return snapshot

    def add_start(self, start: Path) -> None:
        path = start.as_posix()
        if not start.is_dir():
            self._add_file(path, start.stat(), is_requested=False)
            return
        git = self._disk.list_in_git(path) if self._disk.find_git_top(start) else None
        self._add_folder(path, _Rules(git), is_named=True)

    def add_repository(self, path: str) -> None:
        self._snapshot.repositories[self._name(path)] = repositories.signature(Path(path))

    def _name(self, path: str) -> str:
        return path[len(self._prefix) :]

    def _add_folder(self, path: str, rules: _Rules, *, is_named: bool) -> bool:
        """Add what the copy gets of a folder, and return whether that is anything."""
        entries = self._disk.list_folder(path)
        if ".git" in entries and not rules.left_out:
            self.add_repository(f"{path}/.git")
            rules = rules._replace(git=self._disk.list_in_git(path))
        if not (is_named or rules.left_out or rules.is_included):
            marker = leftovers.find_output_marker(path, entries)
            if marker and not _is_tracked(f"{path}/{marker}", rules):
                rules = rules._replace(left_out=LeftOut.TOOL_OUTPUT)
        if rules.git and "CMakeCache.txt" in entries and "CMakeLists.txt" in entries:
            self._configured[f"{path}/"] = leftovers.list_template_results(rules.git.tracked)
        reports = leftovers.find_reports(entries)
        has_content = False
        for name, entry in entries.items():
            inner = f"{path.removesuffix('/')}/{name}"
            is_report = name in reports and not _is_tracked(inner, rules)
            if name not in (".git", WORK_FOLDER) and not is_report:
                has_content |= self._add_entry(inner, entry, rules)
        # A fresh clone has no empty folder, but for that of a submodule.
        is_wanted = is_named or rules.is_included or not rules.git or _is_tracked(path, rules)
        if has_content or (is_wanted and not rules.left_out and not reports):
            self._folders.update(filter(None, [self._name(path)]))
            return True
        self._snapshot.left_out.setdefault(self._name(path), rules.left_out or LeftOut.EMPTY)
        return False

    def _add_entry(self, path: str, entry: os.DirEntry[str], outer: _Rules) -> bool:
        """Add what the copy gets of an entry, and return whether that is anything."""
        rules = self._decide(path, entry, outer)
        is_mentioned = path in self._mentioned and rules.left_out is not LeftOut.EXCLUDED
        is_named = is_mentioned or path in self._named
        if is_mentioned and rules.left_out and path not in self._named:
            self._snapshot.mentioned.append(self._name(path))
        is_requested = rules.is_included or (is_named and bool(rules.left_out))
        if is_named and rules.left_out:
            rules = _Rules(git=None)
        if rules.left_out and not self._may_hold_wanted(path, entry, rules):
            self._leave_out(path, rules, outer)
            return False
        self._entries += 1
        if self._entries > MOST_FILES:
            raise TooLarge(f"{MOST_FILES:,} files")
        try:
            if entry.is_symlink():
                return self._add_link(path, rules, is_requested=is_requested)
            if entry.is_dir():
                return self._add_folder(path, rules, is_named=is_named)
            if entry.is_file():
                self._add_file(path, entry.stat(), is_requested=is_requested)
                return True
        except OSError:
            # It has gone meanwhile, or this user may not look at it.
            pass
        return False

    def _decide(self, path: str, entry: os.DirEntry[str], outer: _Rules) -> _Rules:
        """Return the rules for an entry. Of `include` and `exclude`, the deeper match wins."""
        git = outer.git
        if self._request.exclude.match(entry.name, path):
            return _Rules(git, LeftOut.EXCLUDED)
        if self._request.include.match(entry.name, path):
            return _Rules(git, is_included=True)
        if outer.is_included or outer.left_out is LeftOut.EXCLUDED:
            return outer
        if git and path in git.tracked:
            return _Rules(git)
        if outer.left_out:
            return outer
        if entry.name in leftovers.TOOL_FOLDERS:
            return _Rules(git, LeftOut.TOOL_OUTPUT)
        if git and path in git.ignored:
            return _Rules(git, LeftOut.IGNORED)
        if git and self._is_configured(path, entry):
            return _Rules(git, LeftOut.CONFIGURED)
        if entry.is_file(follow_symlinks=False) and self._disk.is_compiler_output(path):
            neighbours = self._disk.list_folder(posixpath.dirname(path))
            if git or not leftovers.looks_vendored(path, neighbours):
                return _Rules(git, LeftOut.COMPILED)
            self._snapshot.vendored.append(self._name(path))
        return outer

    def _is_configured(self, path: str, entry: os.DirEntry[str]) -> bool:
        """The host's config.h among the sources would hide the one in the cell's build folder."""
        return entry.is_file(follow_symlinks=False) and any(
            path.startswith(folder) and entry.name in names
            for folder, names in self._configured.items()
        )

    def _may_hold_wanted(self, path: str, entry: os.DirEntry[str], rules: _Rules) -> bool:
        """Return whether a folder that is left out must be searched all the same."""
        include = self._request.include
        if not os.path.isdir(entry):
            return False
        if path in self._above_named or include.may_match_below(path):
            return True
        if rules.left_out is LeftOut.TOOL_OUTPUT:
            return _is_tracked(path, rules)
        return bool(include.names) and not entry.is_symlink()

    def _leave_out(self, path: str, rules: _Rules, outer: _Rules) -> None:
        assert rules.left_out
        self._snapshot.left_out[self._name(path)] = rules.left_out
        data = []
        if rules.left_out is LeftOut.IGNORED:
            data = self._disk.list_data(path)
        elif rules.left_out is LeftOut.COMPILED and not outer.git:
            # Without git, nothing proves that it is the host's last build, and no test's data.
            data = [] if magic.is_named_like_object(path) else [path]
        self._snapshot.left_out_data.extend(map(self._name, data))

    def _add_file(self, path: str, status: os.stat_result, *, is_requested: bool) -> None:
        self._bytes += status.st_size
        if self._bytes > MOST_GIGABYTES * 10**9:
            raise TooLarge(f"{MOST_GIGABYTES} GB")
        self._snapshot.files[self._name(path)] = ProjectFile(
            status.st_size,
            status.st_mtime_ns,
            stat.S_IMODE(status.st_mode),
            describe_status(status),
            may_be_stale=is_requested and path in self._mentioned,
        )
        if is_requested:
            self._snapshot.included.append(self._name(path))

    def _add_link(self, path: str, rules: _Rules, *, is_requested: bool) -> bool:
        """A link within the copy stays a link. What any other leads to is copied in its place."""
        real = Path(os.path.realpath(path))
        text = self._find_link_text(path, real)
        if text is not None:
            self._snapshot.links[self._name(path)] = text
            if not is_requested and not _is_tracked(path, rules):
                self._untracked_links[self._name(path)] = real
        elif real.is_dir():
            self._places[real] = Path(path)
            # A fresh clone would reach all that lies behind a tracked link.
            is_whole = rules.is_included or _is_tracked(path, rules)
            return self._add_folder(path, _Rules(None, rules.left_out, is_whole), is_named=True)
        elif not rules.git and not is_requested and self._disk.is_compiler_output(path):
            self._leave_out(path, _Rules(None, LeftOut.COMPILED), rules)
            return False
        else:
            self._add_file(path, real.stat(), is_requested=is_requested)
        return True

    def _find_link_text(self, path: str, real: Path) -> str | None:
        """Return the text of a link in the copy, or None if it leads to files outside."""
        folder = os.path.dirname(path)
        text = os.readlink(path)
        for real_folder, place in self._places.items():
            if real.is_relative_to(real_folder):
                first_step = Path(os.path.normpath(os.path.join(folder, text)))
                target = place / real.relative_to(real_folder)
                if first_step.is_relative_to(place):
                    target = first_step
                inside = os.path.relpath(target, folder)
                return text if os.path.normpath(text) == inside else inside
        if real == self._top or real in next(iter(self._places)).parents:
            return os.path.relpath(real, folder)
        if os.path.isdir(real) or os.path.isfile(real):
            return None
        # Writing through a link that leads nowhere would make a file there.
        return str(real) if real.is_char_device() else f"outside-root/{real.name}"


def _is_tracked(path: str, rules: _Rules) -> bool:
    git = rules.git
    return git is not None and (path in git.tracked or path in git.tracked_folders)
