"""The walk through the user's folders that makes a snapshot.

`scan_rules` decides which entries are copied, and `links` decides where symbolic links lead.
"""

import os
import posixpath
import stat
from collections.abc import Collection
from pathlib import Path

from manycell.artifacts import magic
from manycell.system.keys import format_stamp
from manycell.workspace import leftovers, repositories
from manycell.workspace.disk_cache import DiskCache
from manycell.workspace.links import LinkTargets
from manycell.workspace.request import CopyRequest
from manycell.workspace.scan_rules import ScanDecision, ScanRules
from manycell.workspace.snapshot import LeftOutReason, ProjectFile, Snapshot

MAX_FILES = 100_000
MAX_GIGABYTES = 10
_GIGABYTE = 10**9

WORK_FOLDER = ".manycell"
"""The name of the folder beside the matrix file in which manycell keeps its cells."""


class ProjectTooLarge(Exception):
    """The copy would exceed a limit. The message is that limit, such as "10 GB"."""


def scan_project(root: Path, request: CopyRequest, disk: DiskCache) -> Snapshot:
    """Return a snapshot of `root`, and of the paths outside it that the request names."""
    starts = _list_starts(root, request)
    outer_repository = _find_repository_above(root, disk)
    start_folders = [start if start.is_dir() else start.parent for start in starts]
    top = Path(os.path.commonpath([*start_folders, outer_repository or root]))

    scan = _ProjectScan(top, starts, request, disk)
    # A build may take its version from git, so a root inside a repository gets the `.git` too.
    if outer_repository:
        scan.add_repository((outer_repository / ".git").as_posix())
    for start in starts:
        scan.add_start(start)
    return scan.finish()


def _list_starts(root: Path, request: CopyRequest) -> list[Path]:
    """Return the paths at which the walk starts: the outermost of the root and those requested."""
    starts = [root]
    for path in sorted(request.named | request.mentioned):
        is_covered = any(path.is_relative_to(start) for start in starts)
        if not is_covered:
            starts = [start for start in starts if not start.is_relative_to(path)]
            starts.append(path)
    return starts


def _find_repository_above(root: Path, disk: DiskCache) -> Path | None:
    """Return the top of a repository that starts above `root` and tracks files in it, if any."""
    git_top = disk.find_git_top(root)
    if git_top is None or git_top == root:
        return None
    listing = disk.read_git_listing(root.as_posix())
    if listing is None or not listing.tracked:
        return None
    return git_top


class _ProjectScan:
    """One walk, which fills in a snapshot.

    Paths are absolute, with forward slashes. Behind a link that the walk has followed, they still
    go through that link. The methods share two flags:

    - `is_named`: the matrix file has the entry's own path.
    - `is_requested`: the entry is copied on request, whatever the usual rules say.
    """

    def __init__(
        self, top: Path, starts: list[Path], request: CopyRequest, disk: DiskCache
    ) -> None:
        self._top_prefix = top.as_posix().removesuffix("/") + "/"
        self._disk = disk
        self._rules = ScanRules(request, disk)
        self._link_targets = LinkTargets(top, starts)
        self._named_paths = {path.as_posix() for path in request.named}
        self._mentioned_paths = {path.as_posix() for path in request.mentioned}

        self._snapshot = Snapshot(top=str(top), scanned=[str(start) for start in starts])
        self._folder_names: set[str] = set()
        self._untracked_links: dict[str, Path] = {}
        """The real path that each untracked link leads to, by the link's snapshot name."""
        self._entry_count = 0
        self._total_bytes = 0

    def add_repository(self, dot_git: str) -> None:
        """Add a `.git` folder or file, for which the copy will get a stand-in."""
        signature = repositories.compute_repository_signature(Path(dot_git))
        self._snapshot.repositories[self._get_name(dot_git)] = signature

    def add_start(self, start: Path) -> None:
        """Add one of the files or folders at which the walk starts."""
        path = start.as_posix()
        if not start.is_dir():
            self._add_file(path, start.stat(), is_requested=False)
            return
        git = self._disk.read_git_listing(path) if self._disk.find_git_top(start) else None
        self._add_folder(path, ScanDecision(git), is_named=True)

    def finish(self) -> Snapshot:
        """Complete the snapshot after the walk, and return it."""
        self._drop_links_to_compiled_files()
        self._add_parent_folders()
        self._snapshot.folders.extend(sorted(self._folder_names))
        self._snapshot.vendored.extend(self._get_name(path) for path in self._rules.vendored_paths)
        return self._snapshot

    def _drop_links_to_compiled_files(self) -> None:
        """Leave out each untracked link whose target is compiled and has been left out.

        A build makes links such as libdemo.so beside its library, and fails if they exist.
        """
        snapshot = self._snapshot
        for name, real_path in self._untracked_links.items():
            is_target_left_out = self._get_name(real_path.as_posix()) in snapshot.left_out
            if is_target_left_out and self._disk.is_compiler_output(real_path):
                del snapshot.links[name]
                snapshot.left_out[name] = LeftOutReason.COMPILED

    def _add_parent_folders(self) -> None:
        """Add the folders between the top and the starts, which the walk has not visited."""
        snapshot = self._snapshot
        names = [*snapshot.files, *snapshot.links, *snapshot.repositories, *self._folder_names]
        for name in names:
            parent = posixpath.dirname(name)
            while parent and parent not in self._folder_names:
                self._folder_names.add(parent)
                parent = posixpath.dirname(parent)

    def _get_name(self, path: str) -> str:
        """Return the snapshot name for a path. That of the top folder is empty."""
        return path[len(self._top_prefix) :]

    def _add_folder(self, path: str, decision: ScanDecision, *, is_named: bool) -> bool:
        """Add what the copy gets of a folder, and return whether the copy has the folder."""
        entries = self._disk.list_folder(path)
        if ".git" in entries and not decision.left_out:
            self.add_repository(f"{path}/.git")
            decision = decision._replace(git=self._disk.read_git_listing(path))
        if not is_named and _is_tool_output(path, entries, decision):
            decision = decision._replace(left_out=LeftOutReason.TOOL_OUTPUT)
        self._rules.note_in_source_cmake_run(path, entries, decision.git)

        reports = leftovers.find_reports(entries)
        has_content = False
        for entry in entries.values():
            entry_path = f"{path.removesuffix('/')}/{entry.name}"
            if entry.name in (".git", WORK_FOLDER):
                continue
            if entry.name in reports and not decision.is_tracked(entry_path):
                continue
            if self._add_entry(entry_path, entry, decision):
                has_content = True

        name = self._get_name(path)
        is_wanted_empty = not reports and _is_kept_when_empty(path, decision, is_named=is_named)
        if not has_content and not is_wanted_empty:
            self._snapshot.left_out.setdefault(name, decision.left_out or LeftOutReason.EMPTY)
            return False
        if name:
            self._folder_names.add(name)
        return True

    def _add_entry(self, path: str, entry: os.DirEntry[str], inherited: ScanDecision) -> bool:
        """Add what the copy gets of a folder's entry, and return whether that is anything."""
        decision = self._rules.decide_entry(path, entry, inherited)
        is_named = self._is_named(path, decision)
        is_requested = decision.is_included

        if decision.left_out and is_named:
            # Naming a path overrides the decision, and git's ignore rules for all below it.
            decision = ScanDecision(git=None)
            is_requested = True
            if path not in self._named_paths:
                self._snapshot.mentioned.append(self._get_name(path))
        elif decision.left_out and not self._rules.may_hold_wanted_files(path, entry, decision):
            self._leave_out(path, decision.left_out, is_in_git=inherited.git is not None)
            return False

        self._entry_count += 1
        if self._entry_count > MAX_FILES:
            raise ProjectTooLarge(f"{MAX_FILES:,} files")
        try:
            if entry.is_symlink():
                return self._add_link(path, decision, is_requested=is_requested)
            if entry.is_dir():
                return self._add_folder(path, decision, is_named=is_named)
            if entry.is_file():
                self._add_file(path, entry.stat(), is_requested=is_requested)
                return True
        except OSError:
            # The entry has been deleted meanwhile, or this user may not look at it.
            pass
        return False

    def _is_named(self, path: str, decision: ScanDecision) -> bool:
        """Return whether the matrix file has this path. `exclude` outweighs a mere mention."""
        if path in self._named_paths:
            return True
        return path in self._mentioned_paths and decision.left_out is not LeftOutReason.EXCLUDED

    def _leave_out(self, path: str, reason: LeftOutReason, *, is_in_git: bool) -> None:
        """Record that an entry is not copied, and which files in it the tests may miss."""
        self._snapshot.left_out[self._get_name(path)] = reason
        if reason is LeftOutReason.IGNORED:
            for data_path in self._disk.list_data_files(path):
                self._snapshot.left_out_data.append(self._get_name(data_path))
        # Without git, nothing proves that a binary is from the host's build and is no test data.
        is_doubtful_binary = reason is LeftOutReason.COMPILED and not is_in_git
        if is_doubtful_binary and not magic.is_named_like_object(path):
            self._snapshot.left_out_data.append(self._get_name(path))

    def _add_file(self, path: str, status: os.stat_result, *, is_requested: bool) -> None:
        self._total_bytes += status.st_size
        if self._total_bytes > MAX_GIGABYTES * _GIGABYTE:
            raise ProjectTooLarge(f"{MAX_GIGABYTES} GB")
        name = self._get_name(path)
        self._snapshot.files[name] = ProjectFile(
            size=status.st_size,
            mtime_ns=status.st_mtime_ns,
            mode=stat.S_IMODE(status.st_mode),
            signature=format_stamp(status),
            may_be_stale=is_requested and path in self._mentioned_paths,
        )
        if is_requested:
            self._snapshot.included.append(name)

    def _add_link(self, path: str, decision: ScanDecision, *, is_requested: bool) -> bool:
        """Add a symbolic link, and return whether the copy gets anything for it.

        A link within the copy stays a link. Any other is replaced with what it leads to.
        """
        real_path = Path(os.path.realpath(path))
        target = self._link_targets.choose_target(path, real_path)
        if target is not None:
            name = self._get_name(path)
            self._snapshot.links[name] = target
            if not is_requested and not decision.is_tracked(path):
                self._untracked_links[name] = real_path
            return True

        if real_path.is_dir():
            self._link_targets.add_followed_link(path, real_path)
            # A fresh clone would reach all that lies behind a tracked link.
            is_included = decision.is_included or decision.is_tracked(path)
            behind_link = decision._replace(git=None, is_included=is_included)
            return self._add_folder(path, behind_link, is_named=True)

        if not decision.git and not is_requested and self._disk.is_compiler_output(path):
            self._leave_out(path, LeftOutReason.COMPILED, is_in_git=False)
            return False
        self._add_file(path, real_path.stat(), is_requested=is_requested)
        return True


def _is_tool_output(folder: str, names: Collection[str], decision: ScanDecision) -> bool:
    """Return whether a folder that would be copied turns out to be a virtualenv or a build's."""
    if decision.left_out or decision.is_included:
        return False
    marker = leftovers.find_output_marker(folder, names)
    return marker is not None and not decision.is_tracked(f"{folder}/{marker}")


def _is_kept_when_empty(folder: str, decision: ScanDecision, *, is_named: bool) -> bool:
    """Return whether the copy gets a folder even if it gets nothing in it."""
    if decision.left_out:
        return False
    if is_named or decision.is_included or decision.git is None:
        return True
    # A fresh clone has no empty folders, except those of submodules.
    return decision.is_tracked(folder)
