"""Finding the files with compiler warnings whose code a failed test can reach."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from manycell.model.results import Binary, Test
from manycell.workspace.folders import CellFolders

_WORD = re.compile(r"[\w.+-]+")


class WarnedCodeFinder:
    """Looks for the names of the warned files in a cell's binaries, whose line tables have them."""

    def __init__(
        self, warned_files: Sequence[str], binaries: Sequence[Binary], folders: CellFolders
    ) -> None:
        self._warned_files = warned_files
        self._binaries = binaries
        self._folders = folders
        self._files_by_binary: dict[str, set[str]] = {}

    def find_reached_files(self, test: Test, command: Sequence[str]) -> tuple[str, ...]:
        """Return the warned files that have code in a test's programs, or in their libraries.

        A test that starts no known program, such as one of pytest, may load any library.
        """
        if not self._warned_files:
            return ()
        # An Automake test is named after its program, and make prints the commands that it runs.
        programs = self._find_programs([*command, test.id]) or self._find_programs([test.output])
        if programs:
            binaries = self._add_dependencies(programs)
        else:
            binaries = [binary for binary in self._binaries if binary.kind == "library"]
        reached: set[str] = set()
        for binary in binaries:
            if binary.name not in self._files_by_binary:
                self._files_by_binary[binary.name] = self._read_warned_files(binary)
            reached |= self._files_by_binary[binary.name]
        return tuple(sorted(reached))

    def _find_programs(self, texts: Iterable[str]) -> list[Binary]:
        """Return the built programs whose names are among the words of some texts."""
        words = {word.removesuffix(".exe") for word in _WORD.findall(" ".join(texts))}
        return [
            binary
            for binary in self._binaries
            if binary.kind == "executable" and binary.name.removesuffix(".exe") in words
        ]

    def _add_dependencies(self, programs: list[Binary]) -> list[Binary]:
        """Return programs, followed by the built libraries that they need, directly or not."""
        needed = list(programs)
        # The list grows while it is gone through.
        for binary in needed:
            names = {PurePosixPath(name).name for name in binary.dependencies}
            for library in self._binaries:
                if library not in needed and (library.name in names or library.soname in names):
                    needed.append(library)
        return needed

    def _read_warned_files(self, binary: Binary) -> set[str]:
        content = b""
        # A test may have deleted the binary.
        with suppress(OSError):
            content = (self._folders.lib / binary.name).read_bytes()
        return {file for file in self._warned_files if self._names_file(content, file)}

    def _names_file(self, content: bytes, file: str) -> bool:
        """Return whether a binary names a source, and not just another of the same base name."""
        path = self._folders.project / file
        namesakes = self._folders.snapshot.names_by_base_name.get(path.name, [])
        name = f"{path.parent.name}/{path.name}" if len(namesakes) > 1 else path.name
        ending = os.fsencode(name) + b"\0"
        return b"/" + ending in content or b"\0" + ending in content
