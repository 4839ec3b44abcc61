"""A project's own files: those of its folder, without what tools leave there."""

import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from manycell.system.files import digest

_LEFT_BY_TOOLS = frozenset(
    """.git .hg .svn .manycell .nox .tox .eggs __pycache__ .pytest_cache .mypy_cache .ruff_cache
    .hypothesis .benchmarks .import_linter_cache""".split()  # noqa: SIM905
)
_MARKERS = frozenset(
    ("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-private", "manycell-files.txt")
) | {".manycell-lock"}
_SETUPTOOLS_OUTPUT = ("lib.", "temp.", "bdist.")
_MAGIC = (b"\x7fELF", b"MZ\x90", b"MZx", b"\xcf\xfa\xed\xfe", b"!<arch>")
_EXTENSION_MODULES = (".pyd", ".abi3.so", "-gnu.so", "-darwin.so")


def walk(root: Path) -> Iterator[Path]:
    """Every file, in a fixed order. Links to folders are followed, each folder once."""
    yield from [root] if root.is_file() else []
    seen: set[str] = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or (seen and _is_output(folder, folders + files)):
            folders.clear()
            continue
        seen.add(real)
        # A folder's own name comes before that of a link to it.
        kept = sorted(set(folders) - _LEFT_BY_TOOLS)
        folders[:] = sorted(kept, key=lambda name: os.path.islink(f"{folder}/{name}"))
        paths = (Path(folder, name) for name in sorted(files) if name != ".git")
        yield from (path for path in paths if path.is_file())


def _is_output(folder: str, names: Collection[str]) -> bool:
    if not _MARKERS.isdisjoint(names):
        # A build in the source folder leaves its marks among the sources.
        return "CMakeLists.txt" not in names
    outputs = (f"{folder}/{name}" for name in names if name.startswith(_SETUPTOOLS_OUTPUT))
    return os.path.basename(folder) == "build" and any(map(os.path.isdir, outputs))


def is_compiled(file: Path) -> bool:
    """Whether it is a program or a library, for any platform."""
    with file.open("rb") as opened:
        return opened.read(8).startswith(_MAGIC)


def stamp(root: Path) -> str:
    """Changes when a file is added, removed or touched."""
    statuses = {file: file.stat() for file in walk(root) if file.parent.suffix != ".egg-info"}
    return digest([(file, status.st_size, status.st_mtime_ns) for file, status in statuses.items()])


def mirror(root: Path, copy: Path) -> None:
    """Copy the project so that a build can write beside its sources."""
    copy.mkdir(parents=True, exist_ok=True)
    for file in walk(root):
        if file.name.endswith(_EXTENSION_MODULES):
            continue
        target = copy / file.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, target)
        if file.suffix in (".o", ".obj") or is_compiled(file):
            # Perhaps left by a build for the host: make must not take it for up to date.
            os.utime(target, (1, 1))
    for folder, folders, _ in os.walk(copy):
        folders[:] = set(folders) - _LEFT_BY_TOOLS
        original = root / os.path.relpath(folder, copy)
        for entry in os.scandir(original) if original.is_dir() else ():
            if entry.is_symlink() and entry.is_dir() and not Path(folder, entry.name).exists():
                Path(folder, entry.name).symlink_to(os.readlink(entry))
