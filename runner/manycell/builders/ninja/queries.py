"""What Ninja knows of a build."""

import json
import os
import re
from pathlib import Path

from msgspec import Struct

from manycell.builders import asserts
from manycell.system.process import query_program


class NinjaQueries(Struct, frozen=True):
    ninja: Path
    tree: Path

    def _ask(self, *words: str) -> str:
        return query_program([self.ninja, "-C", self.tree, "-t", *words]) or ""

    def _file(self, name: str) -> Path:
        return Path(os.path.normpath(self.tree / name))

    def rules(self) -> dict[str, str]:
        """By the name of each target."""
        lines = (line.rpartition(": ") for line in self._ask("targets", "all").splitlines())
        return {name: rule for name, _, rule in lines}

    def targets(self) -> tuple[list[Path], dict[Path, str]]:
        """The objects; and the files of generators, each with Ninja's name for it."""
        rules = self.rules()
        # Without its stamps, an ExternalProject would be downloaded again.
        own = [name for name in rules if not re.search(r"-(stamp/|complete$)", name)]
        generated = {self._file(name): name for name in own if rules[name].startswith("CUSTOM_")}
        return [self._file(name) for name in rules if name.endswith((".o", ".obj"))], generated

    def custom_targets(self) -> set[str]:
        """Those of CMake's `add_custom_target` that have a command."""
        commands = (Path(name) for name, rule in self.rules().items() if rule == "CUSTOM_COMMAND")
        return {file.name for file in commands if file.parent.name == "CMakeFiles"}

    def inputs(self) -> set[Path]:
        """All that a compiler or the configure step is known to have read."""
        lines = self._ask("deps").splitlines()
        lines += self._ask("query", "build.ninja").partition("outputs:")[0].splitlines()
        return {self._file(line.strip(" |")) for line in lines if line.startswith("    ")}

    def with_ndebug(self) -> set[Path]:
        entries = json.loads(self._ask("compdb") or "[]", strict=False)
        return {self._file(entry["file"]) for entry in entries if asserts.are_off(entry["command"])}
