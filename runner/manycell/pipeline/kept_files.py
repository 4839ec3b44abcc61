"""`keep`: bringing a suite's output files into the reports, before the next suite resets them."""

import os
from collections.abc import Iterator
from pathlib import Path

from manycell.model import events
from manycell.pipeline.plan import Plan
from manycell.pipeline.stages import StageContext
from manycell.system import trees
from manycell.system.process.output import make_printable
from manycell.system.words import format_size
from manycell.workspace.checkpoint import CHECKPOINT_AREAS

MOST_BYTES = 100_000_000
"""For each suite of each cell."""
_OWN_FILES = ("manycell-", ".manycell", ".git")


class FileKeeper:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._taken: set[str] = set()

    def keep(self, suite: str, context: StageContext) -> None:
        """Send out the files that a suite's globs match."""
        plan = self._plan
        warn = context.provisioner.warn
        files: dict[str, Path] = {}
        for pattern in plan.suites[suite].keep:
            found = list(self._find(pattern))
            if not found and not plan.options.selection:
                warn(f"'{suite}' has left no file that matches {pattern}. Correct `keep`.")
            for name, file in found:
                files.setdefault(name, file)
        room = MOST_BYTES
        for name, file in files.items():
            size = file.stat().st_size
            if size > room:
                warn(
                    f"`keep` of '{suite}' is past {format_size(MOST_BYTES)}, so {name} is not kept."
                )
                continue
            room -= size
            own = f"{suite}/{name}" if name in self._taken else name
            self._taken.add(own)
            context.emit(events.FileKept(plan.id, own, file.read_bytes()))

    def _find(self, pattern: str) -> Iterator[tuple[str, Path]]:
        """Yield the files that match in a folder where tests start, each with its name there."""
        folders = self._plan.folders
        areas = [(folders.work / area).resolve() for area in CHECKPOINT_AREAS]
        for folder in dict.fromkeys([folders.project, folders.source, folders.build_tree]):
            for match in trees.expand_glob(pattern, folder):
                for file in trees.walk_files(folder / match):
                    is_inside = any(map(file.resolve().is_relative_to, areas))
                    if is_inside and not file.name.startswith(_OWN_FILES):
                        yield _name_file(file, folder), file


def _name_file(file: Path, folder: Path) -> str:
    parts = Path(os.path.relpath(file, folder)).parts
    name = "/".join(part for part in parts if part != "..")
    # The list of the reports' files has one name on each line.
    return " ".join(make_printable(name).splitlines())
