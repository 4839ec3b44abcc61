"""A project's files, for `init` to search."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from manycell.builders import systems
from manycell.system.files import read_text
from manycell.workspace.root import list_project

_OF_OTHERS = re.compile(
    r"(?i)(^|/)(examples?|samples?|docs?|bench\w*|third[-_]?party|3rdparty"
    r"|_?vendor\w*|extern\w*|deps|subprojects|contrib)/"
)
_LICENCE = re.compile(r"(?i)(.+)/(licen[cs]e|copying)[^/]*")


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.everything = list_project(root)
        names = list(self.everything)
        bundled = tuple(f"{folder}/" for folder in self._bundled(names))
        self.names = [
            name for name in names if not _OF_OTHERS.search(name) and not name.startswith(bundled)
        ]
        """Without examples, documentation and other people's code."""

    def _bundled(self, names: list[str]) -> list[str]:
        """Submodules, and copies of a CMake project with its licence, such as GoogleTest."""
        # Otherwise one of them may be what there is to build.
        if systems.detect(self.root) != "python" and not systems.native_systems(self.root):
            return []
        licensed = (found[1] for name in names if (found := _LICENCE.fullmatch(name)))
        return re.findall(r"(?m)^\s*path\s*=\s*(.*?)/?\s*$", self.text(".gitmodules")) + [
            folder
            for folder in licensed
            if re.search(r"(?im)^\s*project\s*\(", self.text(f"{folder}/CMakeLists.txt"))
            and not re.fullmatch(r"src|tests?", folder)
        ]

    def text(self, name: str) -> str:
        """Empty for a file that is not there."""
        file = self.root / name
        return (
            read_text(file).replace("\r\n", "\n")
            if file.is_file() and os.access(file, os.R_OK)
            else ""
        )

    def matching(self, pattern: str) -> list[str]:
        return [name for name in self.names if re.search(pattern, name)]

    def code(self, pattern: str) -> str:
        """The files whose names fit, as one text without `#` comments."""
        return "\n".join(
            re.sub(r"(?m)(^|\s)#.*", "", self.text(name)) for name in self.matching(pattern)
        )

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        """A table of a TOML file. Empty if the file has none there, or cannot be read."""
        found: Any = {}
        with suppress(ValueError):
            found = tomllib.loads(self.text(name))
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}
