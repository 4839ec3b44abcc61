"""`manycell clean`: what takes space, and giving it back."""

import os
from pathlib import Path

from manycell.commands.invocation import Invocation
from manycell.host import machine
from manycell.pipeline.plan import WORK
from manycell.system.errors import UsageError
from manycell.system.files import STAMP, remove
from manycell.system.words import megabytes

# Only these are manycell's: MANYCELL_CACHE may name a folder that has other things in it.
IN_CACHE = "tools derived downloads index uv virtualenv zig ccache sources".split()  # noqa: SIM905


def main(call: Invocation, cache_too: bool, dry_run: bool) -> None:
    matrix, seen, freed = call.matrix_if_any(), set[tuple[int, int]](), 0
    folders = {machine.cache_folder() / name: cache_too for name in IN_CACHE}
    folders |= {matrix.root / WORK: True} if matrix else {}
    sizes = {folder: _size(folder, seen) for folder in folders if folder.exists()}
    for folder, size in reversed(sizes.items()):
        fate = "would be deleted" if folders[folder] else "kept; --cache deletes it"
        if folders[folder] and not dry_run:
            _delete(folder)
            fate, freed = "deleted", freed + size
        call.console.say(f"{megabytes(size):>10}  {folder}  ({fate})")
    call.console.say(f"Freed {megabytes(freed)}.")


def _size(folder: Path, seen: set[tuple[int, int]]) -> int:
    """Bytes, counting a file with several names once."""
    total = 0
    for parent, _, files in os.walk(folder):
        for name in files:
            status = os.lstat(os.path.join(parent, name))
            if (key := (status.st_dev, status.st_ino)) not in seen:
                seen.add(key)
                total += status.st_size
    return total


def _delete(folder: Path) -> None:
    """The marks go first, so that whatever a kill leaves behind counts as incomplete."""
    _refuse_if_busy(folder)
    for depth in range(4):
        for stamp in folder.glob("*/" * depth + STAMP):
            stamp.unlink()
    remove(folder)


def _refuse_if_busy(folder: Path) -> None:
    import filelock

    for file in [*folder.glob("locks/*"), *folder.glob("*.lock")]:
        try:
            with filelock.FileLock(file, timeout=0):
                continue
        except filelock.Timeout:
            raise UsageError(f"a run is using {folder}. Clean when it has ended.") from None
