"""Working out from a cell's settings which files its copy of the project must have or omit."""

import fnmatch
import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import magic
from manycell.config.settings import Settings
from manycell.system import trees
from manycell.workspace import leftovers

MAKE_PROGRAMS = ("make", "gmake", "nmake")

# Examples: the `-I` of `-Ivendor`, the `-include ` of `-include config.h`
_PATH_OPTION = re.compile(r"^(?:-[IL]|-isystem|-iquote|-idirafter|-include)\s*")
# Example: the separators in `verbosity=1:suppressions=asan.supp`
_VALUE_SEPARATOR = re.compile(r"[=:,;]")
_WILDCARD = re.compile(r"[*?[]")


class GlobSet(Struct, frozen=True, dict=True):
    """The glob patterns of `build: include` or `build: exclude`, which match files and folders."""

    name_globs: tuple[str, ...] = ()
    """The patterns without a slash, which match a base name at any depth."""
    path_globs: tuple[str, ...] = ()
    """The patterns with a slash, made absolute."""

    @classmethod
    def parse(cls, patterns: Iterable[str], folder: Path) -> "GlobSet":
        """Return the set for patterns as the user wrote them. Paths start from `folder`."""
        name_globs = []
        path_globs = []
        for raw_pattern in patterns:
            pattern = raw_pattern.replace(os.sep, "/").rstrip("/")
            if "/" not in pattern:
                name_globs.append(pattern)
                continue
            path_glob = _make_glob_absolute(pattern, folder)
            path_globs.append(path_glob)
            # `a/**/b` must match `a/b` too, but fnmatch takes `**` for a mere `*`.
            if "/**/" in path_glob:
                path_globs.append(path_glob.replace("/**/", "/"))
        return cls(tuple(name_globs), tuple(path_globs))

    @cached_property
    def _name_regex(self) -> re.Pattern[str]:
        return _compile_globs(self.name_globs)

    @cached_property
    def _path_regex(self) -> re.Pattern[str]:
        return _compile_globs(self.path_globs)

    def matches(self, name: str, path: str) -> bool:
        """Return whether any pattern matches an entry with this base name and absolute path."""
        if self.name_globs and self._name_regex.match(name):
            return True
        return bool(self.path_globs and self._path_regex.match(path))

    def may_match_below(self, folder: str) -> bool:
        """Return whether one of the patterns with a slash could match something in a folder."""
        folder_prefix = f"{folder}/"
        for pattern in self.path_globs:
            literal_start = _WILDCARD.split(pattern)[0]
            if literal_start.startswith(folder_prefix) or folder_prefix.startswith(literal_start):
                return True
        return False


def _make_glob_absolute(pattern: str, folder: Path) -> str:
    if not Path(pattern).is_relative_to(folder):
        pattern = f"{glob.escape(folder.as_posix())}/{pattern.lstrip('/')}"
    return posixpath.normpath(pattern)


def _compile_globs(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(pattern) for pattern in patterns))


class CopyRequest(Struct, frozen=True):
    """The paths and globs that decide which files a cell's copy gets.

    Cells with equal requests share one snapshot. All paths are absolute, and they exist.
    """

    named: frozenset[Path] = frozenset()
    """The paths that a setting such as `source` or `path` names."""
    mentioned: frozenset[Path] = frozenset()
    """The paths that occur in a command, a flag or a variable. They may be a command's output."""
    include: GlobSet = GlobSet()
    exclude: GlobSet = GlobSet()


def build_copy_request(
    settings: Settings, matrix_file: Path, dependencies: Iterable[Path]
) -> CopyRequest:
    """Work out a cell's request. `dependencies` are the files and folders that `deps` names."""
    project = matrix_file.parent
    source = _join_normalised(project, settings.build.source)

    named = {project, matrix_file, source, *dependencies}
    named.update(_list_named_paths(settings, project, source))
    mentioned = _find_mentioned_paths(settings, project, source)
    exclude_base = project if source.is_relative_to(project) else source
    return CopyRequest(
        named=frozenset(path for path in named if os.path.exists(path)),
        mentioned=frozenset(mentioned),
        include=GlobSet.parse(settings.build.include, project),
        exclude=GlobSet.parse(settings.build.exclude, exclude_base),
    )


def _join_normalised(folder: Path, name: str) -> Path:
    """Return `folder / name` with any `..` removed, and without following links."""
    return Path(os.path.normpath(folder / name))


def _list_named_paths(settings: Settings, project: Path, source: Path) -> list[Path]:
    """Return the paths that the suites, `build: include` and `build: preset` call for."""
    paths = []
    for suite in settings.suites.values():
        for test_path in suite.path:
            # A path can select a single test, as in `tests/test_a.py::test_b`.
            file_pattern = test_path.partition("::")[0]
            paths.extend(_expand_glob(file_pattern, project))
    for pattern in settings.build.include:
        # The scan might not come across what lies above the matrix file.
        if pattern.startswith("../"):
            paths.extend(_expand_glob(pattern, project))
    if settings.build.preset:
        paths.append(source / "CMakeUserPresets.json")
    return paths


def _expand_glob(pattern: str, folder: Path) -> list[Path]:
    return [_join_normalised(folder, name) for name in trees.expand_glob(pattern, folder)]


def _find_mentioned_paths(settings: Settings, project: Path, source: Path) -> set[Path]:
    """Return the paths in the commands, flags and variables that seem to be inputs."""
    paths = set(_find_input_paths(_list_build_words(settings), source))
    paths.update(_find_input_paths(_list_test_words(settings), project))
    # A file among the linker's flags is an input even though it is compiled.
    for path in _find_existing_paths(settings.build.ldflags, source):
        if os.path.isfile(path):
            paths.add(path)
    return {path for path in paths if not project.is_relative_to(path)}


def _list_build_words(settings: Settings) -> list[str]:
    """Return the words of the settings in which a path is relative to the source folder."""
    build = settings.build
    return [
        *build.cflags,
        *build.cxxflags,
        *build.fflags,
        *build.cudaflags,
        *build.ldflags,
        *build.options.values(),
        *_drop_make_targets(build.command),
    ]


def _list_test_words(settings: Settings) -> list[str]:
    """Return the words of the settings in which a path is relative to the matrix file."""
    words = list(settings.env.values())
    for suite in settings.suites.values():
        command = suite.command
        if not command and suite.kind == "make":
            command = ("make",)
        words.extend(_drop_make_targets((*command, *suite.args)))
    return words


def _drop_make_targets(command: tuple[str, ...]) -> list[str]:
    """Return the words of a command that may name an input.

    Make builds its targets itself, so only the values of its variables and options count.
    """
    if not command or command[0] not in MAKE_PROGRAMS:
        return list(command)
    words = []
    previous_word = ""
    for word in command:
        if "=" in word or previous_word in ("-f", "-C"):
            words.append(word)
        previous_word = word
    return words


def _find_input_paths(words: Iterable[str], folder: Path) -> Iterator[Path]:
    """Yield the paths in these words, except a build's output, `folder` and its parents."""
    for path in _find_existing_paths(words, folder):
        if not folder.is_relative_to(path) and not _is_build_output(path):
            yield path


def _is_build_output(path: Path) -> bool:
    if path.is_dir():
        return leftovers.is_build_folder(path)
    return magic.is_compiler_output(path)


def _find_existing_paths(words: Iterable[str], folder: Path) -> Iterator[Path]:
    """Yield the files and folders that these words name by a path relative to `folder`.

    A bare word such as `build` does not count, unless it has quotes or an option such as `-I`.
    """
    for word in words:
        parts = [word, *_VALUE_SEPARATOR.split(word)]
        for part in dict.fromkeys(parts):
            name = _PATH_OPTION.sub("", part).strip("'\"")
            had_option_or_quotes = name != part
            is_path_like = had_option_or_quotes or "/" in name or "." in name
            if is_path_like and not os.path.isabs(name) and os.path.exists(folder / name):
                yield _join_normalised(folder, name)
