"""What a project takes from beside its own folder, which must lie beside its copy too."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.system import repositories, trees
from manycell.system.patterns import lazy

_UPWARDS = lazy(r"(SOURCE_DIR\}\"?/)?(?<![\w.])((?:\.\.[/\\])*\.\.)(?![\w.])(?:[/\\]([\w.+-]+))?")
_PARENT_OF = lazy(r"_DIR\}?\"?\s+(?:DIRECTORY|PATH|PARENT_PATH)\b|\.parent\(")
_PROSE = (".md", ".rst", ".html")
_MOST_COPIED = 5000


class Surroundings(msgspec.Struct, frozen=True):
    levels: int = 0
    """How many folders above the project the copy has."""
    copied: tuple[str, ...] = ()
    """The folders there that the build files name, such as `../lib`. The rest is linked."""

    def __or__(self, other: "Surroundings") -> "Surroundings":
        copied = sorted({*self.copied, *other.copied})
        return Surroundings(max(self.levels, other.levels), tuple(copied))

    def link(self, top: Path, copy: Path, *, afresh: bool) -> None:
        ours, theirs = copy, top
        for _ in range(self.levels):
            with suppress(OSError):
                if afresh and theirs.with_name(".git").exists():
                    repositories.stand_in(theirs.with_name(".git"), ours.with_name(".git"))
                for name in set(os.listdir(theirs.parent)) - {".git", *os.listdir(ours.parent)}:
                    ours.with_name(name).symlink_to(theirs.with_name(name))
            ours, theirs = ours.parent, theirs.parent


def of(entries: Iterable[trees.Entry], top: Path) -> Surroundings:
    """What these files of the project at `top` may refer to."""
    above, levels, named = top.parents, 0, set[Path]()
    in_repository = next((n + 1 for n, up in enumerate(above) if (up / ".git").exists()), 0)
    for entry in entries:
        text = "" if entry.name.endswith(_PROSE) or entry.name.startswith("../") else entry.text
        if entry.is_script:
            levels = max(levels, min(len(_PARENT_OF.findall(text)), 3))
            levels = max(
                levels, in_repository if "ls-files" in text and not (top / ".git").exists() else 0
            )
        for level, paths in _references(entry, text, top):
            levels = max(levels, level)
            named.update(paths if entry.is_script else ())
    folders = (path for path in sorted(named) if os.path.isdir(path) and _can_be_copied(path, top))
    copied = tuple(Path(os.path.relpath(folder, top)).as_posix() for folder in folders)
    # What lies there may refer to more, anywhere in the repository.
    return Surroundings(levels and min(max(levels, in_repository), len(above)), copied)


def _references(entry: trees.Entry, text: str, top: Path) -> Iterator[tuple[int, list[Path]]]:
    above = top.parents
    for from_top, steps, word in set(_UPWARDS.findall(text)) if ".." in text else ():
        levels = min(steps.count(".."), len(above))
        inside = 0 if from_top else entry.name.count("/")
        if word:
            for level in (n for n in range(levels) if os.path.lexists(above[n] / word)):
                yield level + 1, [above[level] / word] if level + 1 == levels - inside else []
        elif entry.is_script and levels > inside:
            # CMake's search follows no link.
            is_searched = "GLOB_RECURSE" in text
            yield (
                levels - inside,
                list(above[levels - inside - 1].glob("[!.]*")) if is_searched else [],
            )


def _can_be_copied(folder: Path, top: Path) -> bool:
    if top.is_relative_to(folder) or folder.is_symlink():
        return False
    return len(list(itertools.islice(trees.entries(folder), _MOST_COPIED))) < _MOST_COPIED
