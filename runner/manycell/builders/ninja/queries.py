"""Asking Ninja about the targets and the inputs of a build."""

import json
import os
import re
from pathlib import Path

from msgspec import Struct

from manycell.builders import asserts
from manycell.system.process import query_program

_OBJECT_SUFFIXES = (".o", ".obj")
_EXTERNAL_PROJECT_STAMP = re.compile(r"-(stamp/|complete$)")
# `ninja -t deps` and `ninja -t query` both indent each input like this.
_INPUT_INDENT = "    "


class NinjaQueries(Struct, frozen=True):
    """The questions that Ninja can answer about a configured build tree."""

    ninja: Path
    tree: Path

    def list_rules_by_target(self) -> dict[str, str]:
        """Return each target's name, with the name of the rule that makes it."""
        rules_by_target = {}
        for line in self._run_ninja_tool("targets", "all").splitlines():
            target, _, rule = line.rpartition(": ")
            rules_by_target[target] = rule
        return rules_by_target

    def list_objects(self) -> list[Path]:
        """Return the object files of the build, whether they exist or not."""
        targets = self.list_rules_by_target()
        return [self._resolve(target) for target in targets if target.endswith(_OBJECT_SUFFIXES)]

    def list_generator_targets(self) -> dict[Path, str]:
        """Return the files that custom commands make, each with the name of its target."""
        targets_by_file = {}
        for target, rule in self.list_rules_by_target().items():
            # Without its stamps, an ExternalProject would be downloaded again.
            if rule.startswith("CUSTOM_") and not _EXTERNAL_PROJECT_STAMP.search(target):
                targets_by_file[self._resolve(target)] = target
        return targets_by_file

    def list_custom_targets(self) -> set[str]:
        """Return the names of the targets from CMake's `add_custom_target` that have a command."""
        names = set()
        for target, rule in self.list_rules_by_target().items():
            path = Path(target)
            if rule == "CUSTOM_COMMAND" and path.parent.name == "CMakeFiles":
                names.add(path.name)
        return names

    def list_inputs(self) -> set[Path]:
        """Return all files that a compiler or the configure step is known to have read."""
        compiler_inputs = self._run_ninja_tool("deps")
        configure_inputs, _, _ = self._run_ninja_tool("query", "build.ninja").partition("outputs:")
        files = set()
        for line in [*compiler_inputs.splitlines(), *configure_inputs.splitlines()]:
            if line.startswith(_INPUT_INDENT):
                # A bar marks an implicit input.
                files.add(self._resolve(line.strip(" |")))
        return files

    def list_ndebug_sources(self) -> set[Path]:
        """Return the sources that any command compiles with NDEBUG defined."""
        compilation_database = self._run_ninja_tool("compdb") or "[]"
        sources = set()
        for entry in json.loads(compilation_database, strict=False):
            if asserts.defines_ndebug(entry["command"]):
                sources.add(self._resolve(entry["file"]))
        return sources

    def _run_ninja_tool(self, *arguments: str) -> str:
        """Return the output of `ninja -t`, or an empty string if that fails."""
        return query_program([self.ninja, "-C", self.tree, "-t", *arguments]) or ""

    def _resolve(self, name: str) -> Path:
        """Return the absolute path for one of Ninja's names."""
        return Path(os.path.normpath(self.tree / name))
