"""What a cell's settings ask of its copy: the paths that they name, `include` and `exclude`."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import translate
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import magic
from manycell.config.settings import Settings
from manycell.system import trees
from manycell.workspace import leftovers

MAKE_PROGRAMS = ("make", "gmake", "nmake")
_BEFORE_A_PATH = r"^(?:-[IL]|-isystem|-iquote|-idirafter|-include)\s*"


class Globs(Struct, frozen=True, dict=True):
    """Globs on files and folders. One without a slash fits a name at any depth."""

    names: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """These are absolute."""

    @classmethod
    def read(cls, patterns: Iterable[str], folder: Path) -> "Globs":
        names: list[str] = []
        paths: list[str] = []
        for given in patterns:
            pattern = given.replace(os.sep, "/").rstrip("/")
            if "/" not in pattern:
                names.append(pattern)
                continue
            if not Path(pattern).is_relative_to(folder):
                pattern = f"{glob.escape(folder.as_posix())}/{pattern.lstrip('/')}"
            path = posixpath.normpath(pattern)
            paths += dict.fromkeys([path, path.replace("/**/", "/")])
        return cls(tuple(names), tuple(paths))

    @cached_property
    def _name_pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, self.names)))

    @cached_property
    def _path_pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, self.paths)))

    def match(self, name: str, path: str) -> bool:
        if self.names and self._name_pattern.match(name):
            return True
        return bool(self.paths and self._path_pattern.match(path))

    def may_match_below(self, folder: str) -> bool:
        """Return whether one of the globs with a slash could fit something in a folder."""
        starts = (re.split(r"[*?[]", pattern)[0] for pattern in self.paths)
        prefix = f"{folder}/"
        return any(start.startswith(prefix) or prefix.startswith(start) for start in starts)


class CopyRequest(Struct, frozen=True):
    """Cells with equal requests share one snapshot. Paths are absolute, and they exist."""

    named: frozenset[Path] = frozenset()
    """Those that a setting such as `source` or `path` names."""
    mentioned: frozenset[Path] = frozenset()
    """Those that occur in a command, a flag or a variable. They may be a command's output."""
    include: Globs = Globs()
    exclude: Globs = Globs()


def read_request(
    settings: Settings, matrix_file: Path, dependencies: Iterable[Path]
) -> CopyRequest:
    """Work out a cell's request. `dependencies` are the files and folders that `deps` names."""
    folder = matrix_file.parent
    build = settings.build
    source = _join(folder, build.source)
    named = {folder, matrix_file, source, *dependencies}
    for suite in settings.suites.values():
        for path in suite.path:
            named.update(_expand(path.partition("::")[0], folder))
    for pattern in build.include:
        if pattern.startswith("../"):
            named.update(_expand(pattern, folder))
    if build.preset:
        named.add(source / "CMakeUserPresets.json")
    mentioned = set(_find_mentioned(_list_build_words(settings), source))
    mentioned.update(_find_mentioned(_list_test_words(settings), folder))
    linked = _find_paths(build.ldflags, source)
    mentioned.update(path for path in linked if os.path.isfile(path))
    return CopyRequest(
        frozenset(filter(os.path.exists, named)),
        frozenset(path for path in mentioned if not folder.is_relative_to(path)),
        Globs.read(build.include, folder),
        Globs.read(build.exclude, folder if source.is_relative_to(folder) else source),
    )


def _join(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


def _expand(pattern: str, folder: Path) -> list[Path]:
    return [_join(folder, name) for name in trees.expand_glob(pattern, folder)]


def _list_build_words(settings: Settings) -> Iterator[str]:
    build = settings.build
    yield from (*build.cflags, *build.cxxflags, *build.fflags, *build.cudaflags, *build.ldflags)
    yield from build.options.values()
    yield from _without_make_targets(build.command)


def _list_test_words(settings: Settings) -> Iterator[str]:
    yield from settings.env.values()
    for suite in settings.suites.values():
        command = suite.command or (("make",) if suite.kind == "make" else ())
        yield from _without_make_targets((*command, *suite.args))


def _without_make_targets(command: tuple[str, ...]) -> Iterator[str]:
    """A target is make's to make, so only the values of options and variables are paths."""
    is_make = bool(command) and command[0] in MAKE_PROGRAMS
    for before, word in zip(("", *command), command, strict=False):
        if not is_make or "=" in word or before in ("-f", "-C"):
            yield word


def _find_paths(words: Iterable[str], folder: Path) -> Iterator[Path]:
    """Yield the relative paths among some words. A bare word such as `build` is none."""
    for word in words:
        for part in dict.fromkeys([word, *re.split(r"[=:,;]", word)]):
            name = re.sub(_BEFORE_A_PATH, "", part).strip("'\"")
            is_like_path = name != part or "/" in name or "." in name
            if is_like_path and not os.path.isabs(name) and os.path.exists(folder / name):
                yield _join(folder, name)


def _find_mentioned(words: Iterable[str], folder: Path) -> Iterator[Path]:
    for path in _find_paths(words, folder):
        if folder.is_relative_to(path):
            continue
        is_output = leftovers.is_build_folder if path.is_dir() else magic.is_compiler_output
        if not is_output(path):
            yield path
