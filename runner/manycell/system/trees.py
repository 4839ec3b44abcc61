"""A project's own files: those of its folder, without what tools leave there."""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from manycell.system import files, keys, repositories
from manycell.system.elf import LAUNCHER
from manycell.system.patterns import lazy

_LEFT_BY_TOOLS = frozenset(
    """.git .hg .svn .manycell .nox .tox .eggs __pycache__ .pytest_cache .mypy_cache .ruff_cache
    .hypothesis .benchmarks .import_linter_cache""".split()  # noqa: SIM905
)
_MARKERS = frozenset(("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-private"))
_REPORT_MARKERS = frozenset(("manycell-files.txt", ".manycell-lock"))
_IN_REPORTS = lazy(
    r"\..*|cells|history|manycell-files.txt|(index|junit|summary|results|events|timings|benchmarks"
    r"|compare)\.(html|xml|md|jsonl?)\b.*"
)
_SCRIPT = lazy(
    r"(CMakeLists\.txt|\.cmake|meson\.build|[Mm]akefile(\.\w+)?|\.mk|\.sh|\.m4|configure(\.ac|\.in)?)$"
)
_GIT = lazy(r"\bgit\b|GIT_EXECUTABLE|vcs_tag")
_SETUPTOOLS_OUTPUT = ("lib.", "temp.", "bdist.")
_MAGIC = (b"\x7fELF", b"MZ=;", b"MZ\x90", b"MZx", b"\xcf\xfa\xed\xfe", b"!<arch>")
_EXTENSION_MODULES = (".pyd", ".abi3.so", "-gnu.so", "-darwin.so")
_COMPILED = lazy(r"\.(c|cc|cpp|cxx|cu|f\d*|s)$", re.IGNORECASE)
_INCLUDED = lazy(r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc)$", re.IGNORECASE)
LARGE, MOST_COPIED = 1 << 18, 1 << 26


class Entry(NamedTuple):
    name: str
    """Relative to the root, with forward slashes."""
    path: Path
    kind: Literal["file", "folder", "link", "output", "repository"]
    """A link that is followed counts as what it points to. An output is a tool's folder."""

    @property
    def signature(self) -> str:
        """Changes with a file's content or mode, and with a link's target."""
        if self.kind == "link":
            return os.readlink(self.path)
        return str(keys.stamp(self.path)) if self.kind == "file" else self.kind

    @property
    def is_script(self) -> bool:
        """Whether it tells a build what to do."""
        return self.kind == "file" and bool(_SCRIPT.search(self.name))

    @property
    def text(self) -> str:
        """Of a small file."""
        with suppress(OSError):
            if self.kind == "file" and self.path.stat().st_size < LARGE:
                return files.read_text(self.path)
        return ""


def entries(
    root: Path, exclude: Collection[str] = (), *, with_git: bool = False
) -> Iterator[Entry]:
    """In a fixed order. A link to a folder is followed only if that lies elsewhere, and once."""
    globs = [pattern.strip("/").removeprefix("./") for pattern in exclude]
    seen = [root.resolve()]

    def below(folder: Path, prefix: str) -> Iterator[Entry]:
        try:
            with os.scandir(folder) as listing:
                found = sorted(listing, key=lambda item: item.name)
        except OSError:
            return
        is_for_reports = any(item.name in _REPORT_MARKERS for item in found)
        found = [
            item
            for item in found
            if not (prefix and is_for_reports and _IN_REPORTS.fullmatch(item.name))
        ]
        if prefix and _is_output(str(folder), [item.name for item in found], is_for_reports):
            yield Entry(prefix[:-1], folder, "output")
            return
        yield from [Entry(prefix[:-1], folder, "folder")] if prefix else []
        inner = []
        for item in found:
            name, path = prefix + item.name, folder / item.name
            if with_git and item.name == ".git":
                yield Entry(name, path, "repository")
            if item.name in _LEFT_BY_TOOLS or any(
                fnmatchcase(name, glob) or fnmatchcase(item.name, glob) for glob in globs
            ):
                continue
            if not item.is_symlink():
                inner += [path] if item.is_dir() else []
                yield from [Entry(name, path, "file")] if item.is_file() else []
            elif os.path.isfile(path):
                yield Entry(name, path, "file")
            elif os.path.isdir(path) and not any(_nested(path.resolve(), other) for other in seen):
                seen.append(path.resolve())
                inner.append(path)
            else:
                yield Entry(name, path, "link")
        for path in inner:
            yield from below(path, f"{prefix}{path.name}/")

    yield from [Entry(root.name, root, "file")] if os.path.isfile(root) else below(root, "")


def _nested(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def walk(root: Path) -> Iterator[Path]:
    return (entry.path for entry in entries(root) if entry.kind == "file")


def _is_output(folder: str, names: Collection[str], is_for_reports: bool) -> bool:
    if is_for_reports:
        # The project may have had a folder of that name for sources.
        return not any(is_source(name) or _SCRIPT.search(name) for name in names)
    if not _MARKERS.isdisjoint(names):
        # A build in the source folder leaves its marks among the sources.
        return "CMakeLists.txt" not in names
    outputs = (f"{folder}/{name}" for name in names if name.startswith(_SETUPTOOLS_OUTPUT))
    return os.path.basename(folder) == "build" and any(map(os.path.isdir, outputs))


@cache
def scripts_mention(root: Path, pattern: str) -> bool:
    """Whether a file that tells the project's build what to do has such words."""
    scripts = (entry.path for entry in entries(root) if entry.is_script)
    return any(
        os.access(file, os.R_OK) and re.search(pattern, files.read_text(file)) for file in scripts
    )


def is_compiled(file: Path) -> bool:
    """Whether it is a program or a library, for any platform."""
    with suppress(PermissionError), file.open("rb") as opened:
        return opened.read(32).startswith((*_MAGIC, LAUNCHER))
    return False


def is_source(name: str) -> bool:
    """Whether a compiler reads such a file: C, C++, CUDA, Fortran or assembly, or a header."""
    return is_header(name) or bool(_COMPILED.search(name))


def is_header(name: str) -> bool:
    return bool(_INCLUDED.search(name))


def stamp(root: Path, exclude: Collection[str] = ()) -> str:
    """Changes when a file is added, removed or touched."""
    own = (entry for entry in entries(root, exclude, with_git=True) if entry.kind != "output")
    listed = [entry for entry in own if ".egg-info" not in entry.name]
    plain = [(entry.name, entry.signature) for entry in listed if entry.kind != "repository"]
    return keys.digest(plain, git_state(root, listed))


def git_state(root: Path, listed: Collection[Entry]) -> list[str]:
    """Of the repositories in and around a project, if its build speaks of git."""
    inner = [entry.path for entry in listed if entry.kind == "repository"]
    outer = [up / ".git" for up in root.parents if os.path.exists(up / ".git")][:1]
    asks = inner + outer and any(entry.is_script and _GIT.search(entry.text) for entry in listed)
    return list(map(repositories.signature, inner + outer)) if asks else []


def bulk(listed: Iterable[Entry]) -> set[str]:
    """The large files that are no sources, if there is so much of them that reading takes long."""
    data = (entry for entry in listed if entry.kind == "file" and not is_source(entry.name))
    large = {entry.name: size for entry in data if (size := entry.path.stat().st_size) >= LARGE}
    return set(large) if sum(large.values()) > MOST_COPIED else set()


def place(entry: Entry, root: Path, copy: Path, *, linked: bool = False) -> None:
    """Give the copy its form of one entry. A file keeps its time."""
    target = copy / entry.name
    if entry.kind == "folder":
        target.mkdir(parents=True, exist_ok=True)
        return
    files.remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    if entry.kind == "repository":
        repositories.stand_in(entry.path, target)
        return
    if entry.kind == "link":
        real, top = Path(os.path.realpath(entry.path)), root.resolve()
        inside = real.is_relative_to(top)
        goal = os.path.relpath(copy / real.relative_to(top), target.parent) if inside else real
        with suppress(OSError):
            target.symlink_to(goal, entry.path.is_dir())
        return
    if linked or not os.access(entry.path, os.R_OK):
        # Windows lets few users make links.
        with suppress(OSError):
            target.symlink_to(entry.path, entry.kind == "output")
            return
    if entry.kind == "file":
        shutil.copy2(entry.path, target)
        target.chmod(target.stat().st_mode | stat.S_IWUSR)


def mirror(root: Path, copy: Path, exclude: Collection[str] = ()) -> None:
    """Copy the project so that a build can write beside its sources."""
    copy.mkdir(parents=True, exist_ok=True)
    listed = [
        entry
        for entry in entries(root, exclude, with_git=True)
        if not entry.name.endswith(_EXTENSION_MODULES)
    ]
    large = bulk(listed)
    for entry in (entry for entry in listed if entry.kind != "output"):
        is_built = entry.kind == "file" and (
            entry.path.suffix in (".o", ".obj") or is_compiled(entry.path)
        )
        place(entry, root, copy, linked=entry.name in large and not is_built)
        if is_built:
            # Perhaps left by a build for the host: make must not take it for up to date.
            os.utime(copy / entry.name, (1, 1))
