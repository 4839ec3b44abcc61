"""`manycell clean`: what takes space, and giving it back."""

import os
import time
from contextlib import suppress
from pathlib import Path

from manycell.commands.invocation import Invocation
from manycell.host import machine
from manycell.pipeline.plan import get_work_root
from manycell.provision.layout import find_unused_entries, list_cache_folders
from manycell.system.errors import UsageError
from manycell.system.files import remove_path, stat_tree
from manycell.system.folders import COMPLETION_MARKER
from manycell.system.locks import is_locked
from manycell.system.words import format_size


def main(call: Invocation, cache_too: bool, dry_run: bool, days: float | None) -> None:
    if days is not None and cache_too:
        raise UsageError("--cache deletes the whole cache, and --unused a part. Give one of them.")
    if days is not None:
        return _drop_unused(call, days, dry_run)
    matrix = call.matrix_if_any()
    seen = set[tuple[int, int]]()
    freed = 0
    parts = [
        (folder, own, cache_too) for folder, own in list_cache_folders(machine.get_cache_folder())
    ]
    if matrix and (work := get_work_root(matrix.folder)).exists():
        parts.append((work, list(work.iterdir()), True))
    sizes = [sum(_size(path, seen) for path in own) for _, own, _ in parts]
    for (folder, own, chosen), size in reversed(list(zip(parts, sizes, strict=True))):
        fate = "would be deleted" if chosen else "kept; --cache deletes it"
        others = folder.exists() and len(os.listdir(folder)) > len(own)
        if chosen and not dry_run:
            _delete(folder, own)
            fate = "deleted"
            freed = freed + size
        fate += ", but for what manycell did not make" if others else ""
        call.console.print_out(f"{format_size(size):>10}  {folder}  ({fate})")
    return call.console.print_out(f"Freed {format_size(freed)}.")


def _drop_unused(call: Invocation, days: float, dry_run: bool) -> None:
    seen = set[tuple[int, int]]()
    freed = 0
    for folder, own in list_cache_folders(machine.get_cache_folder()):
        for entry in find_unused_entries(folder, own, time.time() - days * 24 * 3600):
            freed += (size := _size(entry, seen))
            call.console.print_out(f"{format_size(size):>10}  {entry}")
            if not dry_run:
                _refuse_if_busy(entry, [*folder.glob(f"{entry.name}.lock"), *entry.glob("lock")])
                (entry / COMPLETION_MARKER).unlink(missing_ok=True)
                remove_path(entry)
    call.console.print_out(f"{'Would free' if dry_run else 'Freed'} {format_size(freed)}.")


def _size(path: Path, seen: set[tuple[int, int]]) -> int:
    """Bytes, counting a file with several names once."""
    below = stat_tree(path) if path.is_dir() and not path.is_symlink() else {"": path.lstat()}
    sizes = {
        (file.st_dev, file.st_ino): file.st_size for name, file in below.items() if name[-1:] != "/"
    }
    new = sizes.keys() - seen
    seen |= new
    return sum(sizes[key] for key in new)


def _delete(folder: Path, own: list[Path]) -> None:
    """The marks go first, so that whatever a kill leaves behind counts as incomplete."""
    _refuse_if_busy(
        folder, [*folder.glob("locks/*"), *(path for path in own if path.suffix == ".lock")]
    )
    for path in own:
        for depth in range(3 if path.is_dir() and not path.is_symlink() else 0):
            for stamp in path.glob("*/" * depth + COMPLETION_MARKER):
                stamp.unlink()
        remove_path(path)
    with suppress(OSError):
        folder.rmdir()


def _refuse_if_busy(folder: Path, locks: list[Path]) -> None:
    for file in locks:
        if is_locked(file):
            raise UsageError(f"a run is using {folder}. Clean when it has ended.")
