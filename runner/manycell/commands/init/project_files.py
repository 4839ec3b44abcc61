"""This module lists and reads a project's files for `manycell init`."""

import configparser
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from manycell.builders import systems
from manycell.system.files import read_text
from manycell.workspace.root import list_project_files

BUILD_FILE_PATTERNS = {
    "cmake": r"(^|/)CMakeLists\.txt$|\.cmake$",
    "meson": r"(^|/)meson\.build$",
    "autotools": r"(^|/)configure\.(ac|in)$|\.am$",
    "command": r"(?i)(^|/)(gnu)?makefile(\.in)?$|\.mk$",
    "python": r"(^|/)(setup\.py|CMakeLists\.txt|meson\.build)$",
}
"""For each build system, a regular expression for the names of the files that describe a build."""

# This matches a path through a folder such as "examples/", "docs/" or "third_party/".
_IN_UNRELATED_FOLDER = re.compile(
    r"(?i)(^|/)(examples?|samples?|docs?|third[-_]?party|3rdparty"
    r"|_?vendor\w*|extern\w*|deps|subprojects|contrib)/"
)
_IN_BENCHMARK_FOLDER = re.compile(r"(?i)(^|/)bench\w*/")
# This matches "tests/gtest/LICENSE.txt".
_LICENCE_FILE = re.compile(r"(?i)(?P<folder>.+)/(licen[cs]e|copying)[^/]*")
# This matches the line "path = lib/zlib/" of .gitmodules, and captures "lib/zlib".
_SUBMODULE_PATH = re.compile(r"(?m)^\s*path\s*=\s*(.*?)/?\s*$")
_CMAKE_PROJECT_CALL = re.compile(r"(?im)^\s*project\s*\(")
_HASH_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_NEVER_VENDORED_FOLDERS = ("src", "test", "tests")


class ProjectFiles:
    """The files of a project. Their names are relative to `root`, and have forward slashes.

    A file that is missing or malformed reads as an empty one, because `init` only makes a guess.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.all_files = list_project_files(root)
        self.own_and_benchmark_names = self._list_own_names()
        """The names of all files except examples, documentation and other people's code."""
        self.own_names = [
            name for name in self.own_and_benchmark_names if not _IN_BENCHMARK_FOLDER.search(name)
        ]
        """Those of them that are in no folder of benchmarks."""

    def _list_own_names(self) -> list[str]:
        vendored_prefixes = tuple(f"{folder}/" for folder in self._list_vendored_folders())
        own_names = []
        for name in self.all_files:
            if not _IN_UNRELATED_FOLDER.search(name) and not name.startswith(vendored_prefixes):
                own_names.append(name)
        return own_names

    def _list_vendored_folders(self) -> list[str]:
        """Return the submodules, and copies of a licensed CMake project such as GoogleTest."""
        if systems.detect_build_system(
            self.root
        ) != "python" and not systems.list_native_build_systems(self.root):
            # The top folder cannot be built, so one of those folders may be the thing to build.
            return []
        folders = _SUBMODULE_PATH.findall(self.read_file(".gitmodules"))
        for name in self.all_files:
            licence = _LICENCE_FILE.fullmatch(name)
            if not licence:
                continue
            folder = licence["folder"]
            if folder not in _NEVER_VENDORED_FOLDERS and self._is_cmake_project(folder):
                folders.append(folder)
        return folders

    def _is_cmake_project(self, folder: str) -> bool:
        return bool(_CMAKE_PROJECT_CALL.search(self.read_file(f"{folder}/CMakeLists.txt")))

    def find_names(self, pattern: str) -> list[str]:
        """Return the names of the project's own files in which a regular expression is found."""
        return [name for name in self.own_names if re.search(pattern, name)]

    def read_file(self, name: str) -> str:
        """Return a file's text with Unix line endings, or "" if the file cannot be read."""
        file = self.root / name
        if not file.is_file() or not os.access(file, os.R_OK):
            return ""
        return read_text(file).replace("\r\n", "\n")

    def read_without_comments(self, name_pattern: str) -> str:
        """Return the joined text of all files whose names match, without `#` comments."""
        texts = [self.read_file(name) for name in self.find_names(name_pattern)]
        return "\n".join(map(remove_comments, texts))

    def read_toml_table(self, name: str, *keys: str) -> dict[str, object]:
        """Return the table of a TOML file to which `keys` lead, or {} if there is none."""
        try:
            table = tomllib.loads(self.read_file(name))
        except ValueError:
            return {}
        for key in keys:
            value = table.get(key)
            if not isinstance(value, dict):
                return {}
            table = value
        return table

    def read_ini_section(self, name: str, section: str) -> dict[str, str]:
        """Return a section of an INI file such as setup.cfg, or {} if there is none."""
        parser = configparser.RawConfigParser(strict=False)
        # After a syntax error, the parser still has whatever it could read.
        with suppress(configparser.Error):
            parser.read_string(self.read_file(name))
        if section not in parser:
            return {}
        return dict(parser[section])


def remove_comments(text: str) -> str:
    """Return the text of a build file without its `#` comments."""
    return _HASH_COMMENT.sub("", text)
