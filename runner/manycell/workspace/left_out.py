"""Telling the user of the files that a cell's copy lacks."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from manycell.artifacts import magic
from manycell.system.process.output import printable
from manycell.system.words import some
from manycell.workspace import leftovers
from manycell.workspace.folders import CellFolders
from manycell.workspace.snapshot import LeftOut

_INCLUDE_IT = "name it in `build: include`"
_ADVICE = {
    LeftOut.IGNORED: f"git ignores it; {_INCLUDE_IT}",
    LeftOut.COMPILED: f"it is compiled and not in git; let the build make it, or {_INCLUDE_IT}",
    LeftOut.TOOL_OUTPUT: f"it lies in a folder that a tool has made; {_INCLUDE_IT}",
    LeftOut.CONFIGURED: f"your own run of CMake seems to have made it; {_INCLUDE_IT}",
    LeftOut.EMPTY: f"a fresh clone has no empty folder; let the build make it, or {_INCLUDE_IT}",
    LeftOut.EXCLUDED: "`build: exclude` names it; take it out of that list",
    LeftOut.OUTSIDE_ROOT: "it lies outside `root`; set `root` to a folder that holds it",
}
_SAYS_MISSING = re.compile(
    r"(?i)no such file|not found|no rule to make|no module named|not (an )?exist|doesn't exist"
    r"|missing|nonexistent|no makefile found"
    r"|(cannot|can't|could ?not|couldn't|unable to|failed to) (open|find|read|load|stat|access)"
)
_GOES_ON = re.compile(r"(?i)\W*(warning|optional|defaults?|fallback)\W*$")
_USES_A_FILE = re.compile(r"(?i)(\b|_)(f?open|load|read|exist|is_?(file|dir))")
# CMake names the file two lines below its complaint.
_CONTINUED_LINE = re.compile(r":\n\n +")
_WORD = re.compile(r"[\w@.+~/-]*[\w+]")
_QUOTED = re.compile(r"""["'`\u2018]([^"'`\u2019\n]+)["'\u2019]""")
_NAMED_AS_FILE = re.compile(
    r"([\w+-]+): (?:No such file|(?:command )?not found)|(?<!\S)(-l[\w+-]+)"
)
_IN_COPY = "@copy@"
_IN_AREA = "@area@"
_MOST_WORDS = 300
_MOST_INDEXED = 5000


class MissingFile(NamedTuple):
    name: str
    """Relative to the matrix file."""
    reason: LeftOut

    def describe(self) -> str:
        return f"the cell's copy lacks {self.name}, since {_ADVICE[self.reason]}"


def list_unmade_data(folders: CellFolders) -> list[str]:
    """Return the left-out files that tests may want: those that the cell has not made itself."""
    names = []
    for name in folders.snapshot.left_out_data:
        copy = folders.copy / name
        places = [copy]
        if copy.is_relative_to(folders.source):
            places.append(folders.tree / copy.relative_to(folders.source))
        # A folder that tests write to may lack their data all the same.
        if name.endswith("/") or not any(map(os.path.lexists, places)):
            ending = "/" if name.endswith("/") else ""
            names.append(_name_for_user(folders, copy) + ending)
    return names


def describe_unmade_data(names: Sequence[str]) -> str:
    return (
        f"the cells' copies lack {some(names, 10)}, which git ignores or does not track. If a "
        "test needs one, name it in `build: include`. Naming it in `build: exclude` silences this."
    )


def _name_for_user(folders: CellFolders, path: Path) -> str:
    name = os.path.relpath(folders.find_original(path), folders.users_project)
    return printable(Path(name).as_posix())


class MissingFileFinder:
    """Finds, in the words of a failure, a file that the user has and the copy does not."""

    def __init__(self, folders: CellFolders) -> None:
        self._folders = folders
        self._snapshot = folders.snapshot

    def find(self, text: str, *, is_of_test: bool) -> MissingFile | None:
        """Return the file whose absence a failure complains of.

        A test has words of its own, so there it is enough that it tried to use ignored data.
        """
        lines = _CONTINUED_LINE.sub(": ", self._mark_paths(text)).split("\n")
        complaints = [line for line in filter(_SAYS_MISSING.search, lines) if not _goes_on(line)]
        found = [
            missing
            for word in _list_words("\n".join(complaints))
            for name in _list_file_names(word)
            for missing in self._look_up(name)
        ]
        if not found and is_of_test and self._snapshot.left_out_data:
            uses = [line for line in filter(_USES_A_FILE.search, lines) if not _goes_on(line)]
            return next(self._find_mentioned_data("\n".join(uses)), None)
        # A leftover of the host's build is seldom what is wanted, if anything else is missing too.
        return min(found, key=lambda missing: missing.reason is LeftOut.COMPILED, default=None)

    def _mark_paths(self, text: str) -> str:
        """Return the text with forward slashes, and with marks for folders that may hold spaces."""
        text = re.sub(r"\\+", "/", text)
        text = text.replace(self._folders.copy.as_posix(), f" {_IN_COPY}")
        return text.replace(self._folders.copy_area.as_posix(), f" {_IN_AREA}")

    def _find_mentioned_data(self, text: str) -> Iterator[MissingFile]:
        data = self._snapshot.left_out_data[:_MOST_WORDS]
        starts = {name.rstrip("/").rpartition("/")[2] for name in data}
        starts = {start for start in starts if start in text}
        for word in _WORD.findall(text) if starts else ():
            if _is_like_path(word) and not starts.isdisjoint(word.split("/")):
                found = self._look_up_path(word)
                yield from (missing for missing in found if missing.reason is LeftOut.IGNORED)

    def _look_up(self, name: str) -> Iterator[MissingFile]:
        yield from self._look_up_path(name)
        # The program may have been in any folder, or have searched several.
        for candidate in self._by_base_name.get(posixpath.basename(name), ()):
            if _is_like_path(name) and f"/{candidate}".endswith(f"/{name.lstrip('./')}"):
                yield from self._check(self._folders.copy / candidate)

    def _look_up_path(self, name: str) -> Iterator[MissingFile]:
        folders = self._folders
        name = name.strip().replace(_IN_COPY, folders.copy.as_posix())
        name = name.replace(_IN_AREA, folders.copy_area.as_posix())
        for place in dict.fromkeys([folders.project, folders.source, folders.tree]):
            path = Path(os.path.normpath(place / name))
            if folders.copy_area in path.parents:
                yield from self._check(path)

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        """What was left out, and the files in the folders among that, by their last part."""
        snapshot = self._snapshot
        folders = (name for name, why in snapshot.left_out.items() if why is LeftOut.IGNORED)
        files = (file for name in folders for file in leftovers.walk_data(f"{snapshot.top}/{name}"))
        inner = (os.path.relpath(file, snapshot.top) for file in islice(files, _MOST_INDEXED))
        names: dict[str, list[str]] = {}
        for name in dict.fromkeys([*snapshot.left_out, *snapshot.left_out_data, *inner]):
            names.setdefault(os.path.basename(name), []).append(name.replace(os.sep, "/"))
        return names

    def _check(self, path: Path) -> Iterator[MissingFile]:
        """Yield what was left out, if that is why a path of the copy does not exist."""
        folders = self._folders
        if os.path.islink(path):
            path = Path(os.path.normpath(path.parent / os.readlink(path)))
        if os.path.exists(path) or folders.copy_area not in path.parents:
            return
        original = folders.find_original(path)
        outermost = next(each for each in (path, *path.parents) if os.path.exists(each.parent))
        reason = self._find_reason(path)
        if reason is None:
            # make asks for `../lib/a.o` where `../lib/a.c` is what it lacks.
            wanted = path if os.path.exists(original) else outermost
            if self._is_outside_root(outermost):
                yield MissingFile(_name_for_user(folders, wanted), LeftOut.OUTSIDE_ROOT)
        elif reason is LeftOut.EMPTY:
            yield MissingFile(_name_for_user(folders, outermost), reason)
        # A Dask worker has none of the files that were left out.
        elif os.path.exists(original) or self._snapshot.users_top:
            if reason is LeftOut.IGNORED and magic.is_compiler_output(original):
                reason = LeftOut.COMPILED
            yield MissingFile(_name_for_user(folders, path), reason)

    def _find_reason(self, path: Path) -> LeftOut | None:
        for each in (path, *path.parents):
            if self._folders.copy in each.parents:
                name = each.relative_to(self._folders.copy).as_posix()
                if name in self._snapshot.vendored:
                    return LeftOut.COMPILED
                if name in self._snapshot.left_out:
                    return self._snapshot.left_out[name]
        return None

    def _is_outside_root(self, path: Path) -> bool:
        original = self._folders.find_original(path)
        is_scanned = any(map(original.is_relative_to, self._snapshot.scanned))
        is_above = Path(self._snapshot.top).is_relative_to(original)
        return os.path.exists(original) and not is_scanned and not is_above


def _goes_on(line: str) -> bool:
    """Return whether a program says that it can do without. No word of a path counts."""
    return any(
        _GOES_ON.match(word) for word in line.split() if "/" not in word and "." not in word[:-1]
    )


def _is_like_path(word: str) -> bool:
    return "/" in word or "." in word


def _list_words(text: str) -> list[str]:
    """Return the words of a complaint that may name a file, and are not just its prose."""
    words = [*_QUOTED.findall(text), *filter(_is_like_path, _WORD.findall(text))]
    words += map("".join, _NAMED_AS_FILE.findall(text))
    if "no makefile found" in text:
        words.append("Makefile")
    return list(dict.fromkeys(words))[:_MOST_WORDS]


def _list_file_names(word: str) -> Iterator[str]:
    """Yield the files that a word may stand for: a source for its object, or a library for `-l`."""
    if word.endswith(".o"):
        yield from (word.removesuffix(".o") + ending for ending in (".c", ".cc", ".cpp"))
    yield word
    if word.startswith("-l"):
        yield from (f"lib{word.removeprefix('-l')}{ending}" for ending in (".a", ".so"))
    elif re.fullmatch(r"[\w.]+", word):
        yield f"{word.replace('.', '/')}.py"
