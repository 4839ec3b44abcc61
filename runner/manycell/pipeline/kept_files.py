"""The setting `keep`, which brings a suite's output files into the reports.

They are taken right after the suite, because the next one resets the cell's files.
"""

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

_MAX_BYTES_PER_SUITE = 100_000_000
# The starts of the names of manycell's own files in a cell's copy and build tree.
_OWN_FILE_PREFIXES = ("manycell-", ".manycell", ".git")


class FileKeeper:
    """Emits the files that one cell's suites keep, each under a unique name."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._used_names: set[str] = set()

    def keep_suite_files(self, suite_name: str, context: StageContext) -> None:
        """Emit the files that a suite's `keep` matches, as far as the size limit allows."""
        bytes_left = _MAX_BYTES_PER_SUITE
        for name, file in self._find_suite_files(suite_name, context).items():
            size = file.stat().st_size
            if size > bytes_left:
                limit = format_size(_MAX_BYTES_PER_SUITE)
                context.provisioner.warn(
                    f"`keep` of '{suite_name}' is past {limit}, so {name} is not kept."
                )
                continue
            bytes_left -= size
            unique_name = f"{suite_name}/{name}" if name in self._used_names else name
            self._used_names.add(unique_name)
            context.emit(events.FileKept(self._plan.id, unique_name, content=file.read_bytes()))

    def _find_suite_files(self, suite_name: str, context: StageContext) -> dict[str, Path]:
        """Return the files that a suite's `keep` matches, by name.

        Warn of a glob without a match.
        """
        files_by_name: dict[str, Path] = {}
        for pattern in self._plan.suites[suite_name].keep:
            matches = list(self._find_matches(pattern))
            # The test that writes the file may have been left out of this run.
            if not matches and not self._plan.options.selection:
                context.provisioner.warn(
                    f"'{suite_name}' has left no file that matches {pattern}. Correct `keep`."
                )
            for name, file in matches:
                files_by_name.setdefault(name, file)
        return files_by_name

    def _find_matches(self, pattern: str) -> Iterator[tuple[str, Path]]:
        """Yield the name and the path of each match in the folders where tests start."""
        folders = self._plan.folders
        start_folders = dict.fromkeys([folders.project, folders.source, folders.build_tree])
        for folder in start_folders:
            for match in trees.expand_glob(pattern, folder):
                for file in trees.walk_files(folder / match):
                    if self._may_keep(file):
                        yield _name_kept_file(file, folder), file

    def _may_keep(self, file: Path) -> bool:
        """Return whether a file really lies in the cell's copy or build, and is not manycell's."""
        if file.name.startswith(_OWN_FILE_PREFIXES):
            return False
        real_path = file.resolve()
        areas = [(self._plan.folders.work / area).resolve() for area in CHECKPOINT_AREAS]
        return any(real_path.is_relative_to(area) for area in areas)


def _name_kept_file(file: Path, folder: Path) -> str:
    """Return a file's name in the reports: its path from a folder, without any `..`."""
    parts = Path(os.path.relpath(file, folder)).parts
    name = "/".join(part for part in parts if part != "..")
    # The list of the reports' files has one name on each line.
    return " ".join(make_printable(name).splitlines())
