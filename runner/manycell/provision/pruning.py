"""Saving space in the cache by deleting the files of a tool that no build and no test reads."""

from collections.abc import Iterable
from pathlib import Path

from manycell.system.files import remove_path

_UNUSED_FILES = (
    "share/doc",
    "share/man",
    "share/locale",
    "usr/share/doc",
    "usr/share/man",
    "usr/share/locale",
    # A cell's glibc looks for locales where the host has them.
    "*-conda-linux-gnu/sysroot/usr/lib64/locale/locale-archive*",
    "*-conda-linux-gnu/sysroot/usr/share/i18n",
    "*-conda-linux-gnu/sysroot/usr/share/locale",
    # These are large parts of the compilers and of Python.
    "bin/*lto-dump*",
    "usr/bin/*lto-dump*",
    "bin/llvm-exegesis*",
    "lib/*.bak",
    "usr/lib/gcc/*/*/adalib",
    "usr/lib/python3*/config-*/libpython*-pic.a",
    # Only Microsoft's debuggers read these, and Python's own are of no use for a project's crash.
    "python*.pdb",
    "DLLs/*.pdb",
    "Library/bin/*.pdb",
)


def prune_folder(folder: Path, patterns: Iterable[str] = _UNUSED_FILES) -> None:
    """Delete the files and folders below `folder` that match one of the globs."""
    matches: list[Path] = []
    for pattern in patterns:
        matches += folder.glob(pattern)
    for path in matches:
        remove_path(path)
