"""Finding and deleting the files in a cell's folder that hold a secret."""

import filecmp
import mmap
import os
import stat
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from manycell.model.pieces import PieceFinder
from manycell.runtimes.wine import runtime as wine
from manycell.system import trees
from manycell.system.files import map_file, remove_path
from manycell.system.folders import COMPLETION_MARKER
from manycell.workspace.checkpoint import BACKUP_FOLDER

# The folders that only tests write to, and that no later run needs.
_SCRATCH_FOLDERS = ("suites", "tmp", "home")
_VENV_FOLDER = "venv"
_SNIFFED_BYTES = 1024
"""A file counts as text if it has no NUL in this many bytes at its start."""


class SecretSweep(Struct, frozen=True):
    """The secrets of one cell, and the places to search for them. It can be pickled."""

    work: Path
    """The cell's own folder."""
    build_tree: Path
    copy: Path
    """The cell's copy of `users_top`."""
    users_top: Path
    spellings: list[bytes]
    """Each form in which a file could hold a whole secret, or a line of one."""
    piece_finder: PieceFinder

    def delete_files(self) -> None:
        """Delete each file that holds a secret. The next run makes again what its build lacks."""
        for name in _SCRATCH_FOLDERS:
            with suppress(OSError):
                remove_path(self.work / name)

        for wheel in self.build_tree.glob("*.whl"):
            with suppress(OSError, zipfile.BadZipFile):
                if self._has_secret_in_wheel(wheel):
                    # The virtualenv has the wheel's content, and the backups have the wheel itself.
                    remove_path(self.work / _VENV_FOLDER)
                    remove_path(self.work / BACKUP_FOLDER)
                    wheel.unlink()

        for file in self._walk_cells_own_files():
            # mmap raises ValueError for an empty file.
            with suppress(OSError, ValueError):
                if self._has_secret_in_file(file):
                    self._expire_folders_above(file)
                    _delete_file(file)

    def _expire_folders_above(self, file: Path) -> None:
        """Have the next run remake any folder that loses a file, such as that of the stubs."""
        for folder in file.relative_to(self.work).parents:
            with suppress(OSError):
                (self.work / folder / COMPLETION_MARKER).unlink()

    def _walk_cells_own_files(self) -> Iterator[Path]:
        """Yield the cell's files, except those from the cache, which sees no secret."""
        yield from self._walk_new_files_of_venv()
        folders_from_cache = (self.work / _VENV_FOLDER, self.work / wine.SYSTEM_FOLDER)
        for folder, subfolders, file_names in os.walk(self.work):
            subfolders[:] = [
                name for name in subfolders if Path(folder, name) not in folders_from_cache
            ]
            for name in file_names:
                file = Path(folder, name)
                if not wine.is_wine_file(file.relative_to(self.work)):
                    yield file

    def _walk_new_files_of_venv(self) -> Iterator[Path]:
        """Yield what has been written into the virtualenv since it was made."""
        venv = self.work / _VENV_FOLDER
        with suppress(OSError):
            made_at = (venv / "pyvenv.cfg").stat().st_mtime_ns
            for file in trees.walk_files(venv):
                if file.lstat().st_mtime_ns >= made_at:
                    yield file

    def _has_secret_in_wheel(self, wheel: Path) -> bool:
        """Return whether a wheel holds a secret, which its compression would hide from a search."""
        with zipfile.ZipFile(wheel) as archive:
            return any(self._has_spelling(archive.read(name)) for name in archive.namelist())

    def _has_secret_in_file(self, file: Path) -> bool:
        if file.is_symlink() or not file.is_file():
            return False
        with map_file(file) as data:
            if self._has_spelling(data):
                return True
            # Only logs shorten a value. In a source or a binary, a piece such as the `localhost`
            # of a database's URL is chance, and deleting the file would cost a build in each run.
            if b"\0" in data[:_SNIFFED_BYTES] or self._is_users_file(file):
                return False
            return any(self.piece_finder.find_pieces(data))

    def _has_spelling(self, data: bytes | mmap.mmap) -> bool:
        return any(data.find(spelling) >= 0 for spelling in self.spellings)

    def _is_users_file(self, file: Path) -> bool:
        """Return whether a file is an unchanged copy of one of the user's."""
        if not file.is_relative_to(self.copy):
            return False
        original = self.users_top / file.relative_to(self.copy)
        return original.is_file() and filecmp.cmp(file, original)


def _delete_file(file: Path) -> None:
    """Delete a file, also from a folder that a test has made read-only."""
    try:
        file.unlink()
    except PermissionError:
        file.parent.chmod(stat.S_IRWXU)
        file.unlink()
