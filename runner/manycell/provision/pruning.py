"""Deleting from an unpacked tool what no build and no test reads."""

from collections.abc import Iterable
from pathlib import Path

from manycell.system.files import remove

_UNREAD = (
    *(f"{usr}share/{name}" for usr in ("", "usr/") for name in ("doc", "man", "locale")),
    # A cell's glibc looks for locales where the host has them.
    "*-conda-linux-gnu/sysroot/usr/lib64/locale/locale-archive*",
    "*-conda-linux-gnu/sysroot/usr/share/i18n",
    "*-conda-linux-gnu/sysroot/usr/share/locale",
    *("bin/*lto-dump*", "usr/bin/*lto-dump*", "bin/llvm-exegesis*", "lib/*.bak"),
    "usr/lib/gcc/*/*/adalib",
    "usr/lib/python3*/config-*/libpython*-pic.a",
    # Only Microsoft's debuggers read these, and Python's own are of no use for a project's crash.
    *("python*.pdb", "DLLs/*.pdb", "Library/bin/*.pdb"),
)


def prune(folder: Path, patterns: Iterable[str] = _UNREAD) -> None:
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        remove(path)
