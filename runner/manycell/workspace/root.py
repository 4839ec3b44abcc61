"""Choosing the folder that each cell gets a copy of."""

import os
from collections.abc import Callable
from pathlib import Path

from manycell.system.errors import UsageError
from manycell.workspace.request import CopyRequest
from manycell.workspace.scan import Disk, TooLarge, scan_project
from manycell.workspace.snapshot import FileList, Snapshot

_FALLING_BACK = (
    "git's top folder {top} {why}, so each cell gets a copy of {folder} alone. "
    "Set `root` to choose another folder, or to silence this."
)
_GIT_IS_SILENT = (
    "git cannot read the repository in {}, so the cells also get the files that it ignores. "
    "`git status` there says why."
)


class Scanner:
    """Takes the snapshots of one run. Cells share one, unless they ask for other files."""

    def __init__(self, matrix_folder: Path, root: str | None, warn: Callable[[str], None]) -> None:
        """`root` is the setting, if the matrix file has one."""
        self._folder = matrix_folder
        self._warn = warn
        self._disk = Disk()
        self._snapshots: dict[CopyRequest, Snapshot] = {}
        self._is_default = root is None
        self._root = self._find_default_root() if root is None else self._check_root(root)

    def take_snapshot(self, request: CopyRequest) -> Snapshot:
        if request not in self._snapshots:
            self._snapshots[request] = self._scan(request)
        return self._snapshots[request]

    def _scan(self, request: CopyRequest) -> Snapshot:
        for path in request.named:
            if path.anchor != self._root.anchor:
                raise UsageError(f"{path} is on another drive than {self._root}. Move it there.")
        try:
            return scan_project(self._root, request, self._disk)
        except TooLarge as limit:
            if self._is_default and self._root != self._folder:
                self._root = self._fall_back(self._root, f"holds more than {limit}")
                return self._scan(request)
            raise UsageError(
                f"{self._root} holds more than {limit}, which is too much to copy for each cell. "
                "Set `root` to a smaller folder, or name what no cell needs in `build: exclude`."
            ) from None

    def _find_default_root(self) -> Path:
        top = self._disk.find_git_top(self._folder)
        if top is None and os.path.exists(self._folder / ".git"):
            self._warn(_GIT_IS_SILENT.format(self._folder))
        if top is None or top == self._folder:
            return self._folder
        home = Path(os.path.expanduser("~")).resolve()
        if home.is_relative_to(top):
            verb = "is" if home == top else "holds"
            return self._fall_back(top, f"{verb} your home folder")
        return top

    def _fall_back(self, top: Path, why: str) -> Path:
        self._warn(_FALLING_BACK.format(top=top, why=why, folder=self._folder))
        return self._folder

    def _check_root(self, given: str) -> Path:
        root = (self._folder / os.path.expanduser(given)).resolve()
        if not self._folder.is_relative_to(root):
            raise UsageError(
                f"`root: {given}` is {root}, which does not hold the matrix file. "
                "Name the file's own folder or one above it, such as `..`."
            )
        return root


def list_project(folder: Path) -> FileList:
    """Return the files of a folder that a cell would get, where there is no matrix file yet."""
    folder = folder.resolve()
    scanner = Scanner(folder, ".", warn=lambda message: None)
    return scanner.take_snapshot(CopyRequest()).list_files(folder)
