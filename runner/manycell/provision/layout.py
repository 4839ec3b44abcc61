"""What in the cache's folder is manycell's. MANYCELL_CACHE may name one that holds other things."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from manycell.host import machine
from manycell.system.folders import SIZES, STAMP

_KEYED = r"[\w.-]+-[0-9a-f]{10}(\.lock)?"
# By folder: the names that manycell gives to what it puts there.
_ENTRIES = {
    "tools": _KEYED,
    "derived": f"{_KEYED}|inspected",
    "downloads": r"[0-9a-f]{16}|unhashed",
    "index": r"apt|conda|resolved|answers",
    "sources": r"[0-9a-f]{16}|contents|none|dask-(worker|scratch)-space(-\d+)?",
    "work": r"[0-9a-f]{16}",
}
# Other programs fill these, and the user may have had a folder of the same name for them.
_FOR_CLIENTS = ("uv", "virtualenv", "zig", "ccache")
_MARK = ".made-by-manycell"


def client_folder(cache: Path, name: str) -> Path:
    with suppress(FileExistsError):
        (cache / name).mkdir(parents=True)
        (cache / name / _MARK).touch()
    return cache / name


def _lacks_marks(path: Path) -> bool:
    """A name that ends in a date looks like one that ends in a key."""
    marks = path / STAMP, path.with_name(f"{path.name}.lock")
    return bool(re.search(r"-\d{10}$", path.name)) and not any(map(Path.exists, marks))


def own_parts(cache: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder that exists, with what may be deleted of it."""
    is_usual = cache == machine.usual_cache_folder()
    for name in (*_ENTRIES, *_FOR_CLIENTS):
        if not (folder := cache / name).is_dir():
            continue
        if name in _ENTRIES:
            named = (path for path in folder.iterdir() if re.fullmatch(_ENTRIES[name], path.name))
            yield folder, [path for path in named if is_usual or not _lacks_marks(path)]
        else:
            is_own = is_usual or (folder / _MARK).exists()
            yield folder, list(folder.iterdir()) if is_own else []


def note_use(entry: Path) -> None:
    # The stamp's own time says when the entry was made, and others depend on that.
    with suppress(OSError):
        os.utime(entry / SIZES)


def unused(folder: Path, own: list[Path], since: float) -> list[Path]:
    """A download serves only to unpack its tool again, so it counts as used when it arrived."""
    if folder.name == "downloads":
        return [entry for entry in own if entry.stat().st_mtime < since]
    marks = (entry / SIZES for entry in own if folder.name in ("tools", "derived"))
    return [mark.parent for mark in marks if mark.exists() and mark.stat().st_mtime < since]
