"""Choosing the project's root, which is the folder that each cell gets a copy of."""

import os
from collections.abc import Callable
from pathlib import Path

from manycell.system.errors import UsageError
from manycell.workspace.disk_cache import DiskCache
from manycell.workspace.request import CopyRequest
from manycell.workspace.scan import ProjectTooLarge, scan_project
from manycell.workspace.snapshot import FileList, Snapshot


class ProjectScanner:
    """The source of a run's snapshots. Cells share one snapshot, unless they ask for other files.

    By default the root is the top of the git repository. If there is none, or if it is too much
    to copy, the root is the folder of the matrix file.
    """

    def __init__(self, matrix_folder: Path, root: str | None, warn: Callable[[str], None]) -> None:
        """`root` is the setting of that name, or None if the matrix file lacks it."""
        self._matrix_folder = matrix_folder
        self._warn = warn
        self._disk = DiskCache()
        self._snapshots: dict[CopyRequest, Snapshot] = {}
        self._is_default_root = root is None
        if root is None:
            self._root = self._find_default_root()
        else:
            self._root = self._resolve_root_setting(root)

    def take_snapshot(self, request: CopyRequest) -> Snapshot:
        """Return the snapshot for a request. The project is scanned once for each request."""
        if request not in self._snapshots:
            self._snapshots[request] = self._scan(request)
        return self._snapshots[request]

    def _scan(self, request: CopyRequest) -> Snapshot:
        """Scan the project. If the default root is too large, try the matrix file's folder."""
        for path in request.named:
            if path.anchor != self._root.anchor:
                raise UsageError(f"{path} is on another drive than {self._root}. Move it there.")
        try:
            return scan_project(self._root, request, self._disk)
        except ProjectTooLarge as limit:
            if self._is_default_root and self._root != self._matrix_folder:
                self._warn_of_fallback(self._root, f"holds more than {limit}")
                self._root = self._matrix_folder
                return self._scan(request)
            raise UsageError(
                f"{self._root} holds more than {limit}, which is too much to copy for each cell. "
                "Set `root` to a smaller folder, or name what no cell needs in `build: exclude`."
            ) from None

    def _find_default_root(self) -> Path:
        git_top = self._disk.find_git_top(self._matrix_folder)
        if git_top is None:
            if os.path.exists(self._matrix_folder / ".git"):
                self._warn(
                    f"git cannot read the repository in {self._matrix_folder}, so the cells also "
                    "get the files that it ignores. `git status` there says why."
                )
            return self._matrix_folder
        if git_top == self._matrix_folder:
            return self._matrix_folder

        home = Path(os.path.expanduser("~")).resolve()
        if home.is_relative_to(git_top):
            problem = "is your home folder" if home == git_top else "holds your home folder"
            self._warn_of_fallback(git_top, problem)
            return self._matrix_folder
        return git_top

    def _warn_of_fallback(self, git_top: Path, problem: str) -> None:
        self._warn(
            f"git's top folder {git_top} {problem}, so each cell gets a copy of "
            f"{self._matrix_folder} alone. Set `root` to choose another folder, or to silence this."
        )

    def _resolve_root_setting(self, setting: str) -> Path:
        """Return the folder that the `root` setting names, which must hold the matrix file."""
        root = (self._matrix_folder / os.path.expanduser(setting)).resolve()
        if not self._matrix_folder.is_relative_to(root):
            raise UsageError(
                f"`root: {setting}` is {root}, which does not hold the matrix file. "
                "Name the file's own folder or one above it, such as `..`."
            )
        return root


def list_project_files(folder: Path) -> FileList:
    """Return the files that a cell would get from a folder that has no matrix file yet."""
    real_folder = folder.resolve()
    scanner = ProjectScanner(real_folder, root=".", warn=lambda message: None)
    snapshot = scanner.take_snapshot(CopyRequest())
    return snapshot.list_files(real_folder)
