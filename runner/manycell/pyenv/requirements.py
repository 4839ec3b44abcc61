"""Requirement lines, and everything on disk that they stand for."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.files import read_text
from manycell.system.keys import digest, stamp
from manycell.workspace.copy import CellCopy

_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[\s=]*(.+)")
_LOCAL = re.compile(
    r"(?:-e\s*|--editable[\s=]+)?((?:\.|/|[\w.-]+/|[A-Za-z]:\\|[\w.+-]+\.whl)[^;\[]*)"
)


class Requirements(Struct, frozen=True):
    lines: tuple[str, ...]
    folder: Path
    """Where their relative paths start."""
    for_building: bool = False
    """Projects build with `numpy>=2` only so that their wheels run elsewhere, as these never do."""
    copy: CellCopy | None = None
    """The cell's copy of the project, if `folder` lies in one."""

    @property
    def key(self) -> str:
        """The same on every machine for the same lines and files."""
        return digest(list(self._contents(self.lines, self.folder, set())))

    @property
    def local_stamp(self) -> str:
        """Changes with a folder or a wheel that a line names."""
        # An editable package stays in the cell's copy, with all that its build has left there.
        instance = self.copy and self.is_editable and (self.copy.instance, self.copy.folders.copy)
        return digest(list(map(self._stamp_path, self._local())), instance)

    @property
    def has_folder(self) -> bool:
        return any(path.is_dir() for path in self._local())

    @property
    def is_editable(self) -> bool:
        lines = self._contents(self.lines, self.folder, set())
        return self.has_folder and any(line.startswith(("-e", "--editable")) for line in lines)

    def list_paths(self) -> list[Path]:
        """Return the files and folders that the lines name, as far as they can be read."""
        files: set[Path] = set()
        paths = []
        with suppress(StageError):
            paths = list(self._local(files))
        return [*files, *paths]

    def _stamp_path(self, path: Path) -> object:
        if self.copy and path.is_relative_to(self.copy.folders.copy):
            return self.copy.mirror.list_versions(path)
        return [(file, stamp(file)) for file in trees.walk(path) if not _is_left_by_pip(file, path)]

    def _local(self, seen: set[Path] | None = None) -> Iterator[Path]:
        for line in self._contents(self.lines, self.folder, set() if seen is None else seen):
            line = unquote(line.partition("file://")[2]) or line.rpartition(" @ ")[2]
            if (match := _LOCAL.match(line)) and (path := self.folder / match[1].strip()).exists():
                yield Path(os.path.normpath(path))

    def _contents(self, lines: Iterable[str], folder: Path, seen: set[Path]) -> Iterator[str]:
        for line in lines:
            yield (line := re.sub(r"(^|\s)#.*", "", line).strip())
            if (match := _INCLUDE.fullmatch(line)) and "://" not in line:
                file = (folder / match[2].strip("\"'")).resolve()
                if file not in seen:
                    seen.add(file)
                    yield from self._contents(_read(file), file.parent, seen)

    def arguments(self, folder: Path) -> list[str]:
        """For uv, which runs in our folder. It reads a file's `-r` lines relative to that file."""
        includes = [match for line in self.lines if (match := _INCLUDE.fullmatch(line.strip()))]
        plain = [line for line in self.lines if not _INCLUDE.fullmatch(line.strip())]
        (file := folder / "requirements.txt").write_text("\n".join(plain) + "\n", "utf-8")
        named = [word for match in includes for word in (match[1], match[2].strip("\"'"))]
        # uv would keep a folder's wheel although its sources have changed.
        fresh = ["--no-cache"] if self.has_folder else []
        return ["-r", str(file), *named, *fresh]


def _is_left_by_pip(file: Path, package: Path) -> bool:
    parts = file.relative_to(package).parts
    return parts[:1] == ("build",) or any(part.endswith(".egg-info") for part in parts)


def _read(file: Path) -> list[str]:
    try:
        return read_text(file).splitlines()
    except OSError as error:
        raise StageError(f"cannot read {file}: {error.strerror}. Correct `deps`") from None
