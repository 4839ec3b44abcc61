"""The marks on folders that may hold secrets, by which a later command finishes a killed one's job.

That command may not know the secrets, and a mark must not store them. So it deletes all the folder.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from manycell.system.files import remove_path, write_atomic
from manycell.system.keys import compute_key
from manycell.system.locks import hold_lock_if_free

_MARKS_FOLDER = "unswept"


class UnsweptFolder(NamedTuple):
    """A folder that is marked for as long as it may hold a secret."""

    work_root: Path
    """The project's work folder, which has the other two paths and the marks."""
    folder: Path
    lock_file: Path
    """The lock that a command holds while it uses the folder."""

    @property
    def is_marked(self) -> bool:
        """Whether the folder has not been swept since it was last given a secret."""
        return self._mark_file.exists()

    def mark(self) -> None:
        """Note that the folder may hold a secret from now on."""
        # The paths are relative, since the project may be moved before the next command.
        names = [self._format_name(self.folder), self._format_name(self.lock_file)]
        write_atomic(self._mark_file, msgspec.json.encode(names))

    def unmark(self) -> None:
        """Note that the folder holds no secret."""
        self._mark_file.unlink(missing_ok=True)

    def delete_if_marked(self) -> None:
        """Delete the folder if a killed command has left it marked. The caller holds its lock."""
        if self.is_marked:
            remove_path(self.folder)
            self.unmark()

    @property
    def _mark_file(self) -> Path:
        return self.work_root / _MARKS_FOLDER / compute_key(self._format_name(self.folder))

    def _format_name(self, path: Path) -> str:
        return path.relative_to(self.work_root).as_posix()


def delete_unswept_folders(work_root: Path) -> None:
    """Delete each marked folder of a project that no command is using."""
    for mark_file in work_root.glob(f"{_MARKS_FOLDER}/*"):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            folder_name, lock_name = msgspec.json.decode(
                mark_file.read_bytes(), type=tuple[str, str]
            )
            unswept = UnsweptFolder(work_root, work_root / folder_name, work_root / lock_name)
            # A stranger's repository can bring a mark with it.
            if _is_inside(unswept.folder, work_root) and _is_inside(unswept.lock_file, work_root):
                with hold_lock_if_free(unswept.lock_file) as is_held:
                    if is_held:
                        unswept.delete_if_marked()


def _is_inside(path: Path, folder: Path) -> bool:
    return folder.resolve() in path.resolve().parents
