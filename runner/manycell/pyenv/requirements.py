"""Requirement lines, and everything on disk that they stand for."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.files import read_text
from manycell.system.keys import digest
from manycell.system.patterns import lazy

_INCLUDE = lazy(r"(-r|--requirement|-c|--constraint)[\s=]*(.+)")
_LOCAL = lazy(r"(?:-e\s*|--editable[\s=]+)?((?:\.|/|[\w.-]+/|[A-Za-z]:\\|[\w.+-]+\.whl)[^;\[]*)")


class Requirements(Struct, frozen=True):
    lines: tuple[str, ...]
    root: Path
    for_building: bool = False
    """Projects build with `numpy>=2` only so that their wheels run elsewhere, as these never do."""

    @property
    def key(self) -> str:
        """The same on every machine for the same lines and files."""
        return digest(list(self._contents(self.lines, self.root, set())))

    @property
    def local_stamp(self) -> str:
        """Changes with a folder or a wheel that a line names."""
        return digest(list(map(trees.stamp, self._local())))

    @property
    def has_folder(self) -> bool:
        return any(path.is_dir() for path in self._local())

    def _local(self) -> Iterator[Path]:
        for line in self._contents(self.lines, self.root, set()):
            line = unquote(line.partition("file://")[2]) or line.rpartition(" @ ")[2]
            if (match := _LOCAL.match(line)) and (path := self.root / match[1].strip()).exists():
                yield path

    def _contents(self, lines: Iterable[str], folder: Path, seen: set[Path]) -> Iterator[str]:
        for line in lines:
            yield (line := re.sub(r"(^|\s)#.*", "", line).strip())
            if (match := _INCLUDE.fullmatch(line)) and "://" not in line:
                file = (folder / match[2].strip("\"'")).resolve()
                if file not in seen:
                    seen.add(file)
                    yield from self._contents(_read(file), file.parent, seen)

    def arguments(self, folder: Path) -> list[str]:
        """For uv, which runs in the root. It reads a file's `-r` lines relative to that file."""
        includes = [match for line in self.lines if (match := _INCLUDE.fullmatch(line.strip()))]
        plain = [line for line in self.lines if not _INCLUDE.fullmatch(line.strip())]
        (file := folder / "requirements.txt").write_text("\n".join(plain) + "\n", "utf-8")
        named = [word for match in includes for word in (match[1], match[2].strip("\"'"))]
        # uv would keep a folder's wheel although its sources have changed.
        fresh = ["--no-cache"] if self.has_folder else []
        return ["-r", str(file), *named, *fresh]


def _read(file: Path) -> list[str]:
    try:
        return read_text(file).splitlines()
    except OSError as error:
        raise StageError(f"cannot read {file}: {error.strerror}. Correct `deps`") from None
