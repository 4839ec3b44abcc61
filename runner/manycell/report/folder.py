"""The reports folder. manycell lists each file that it writes there, and deletes no other."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.analysis.finding_scope import recover_suites
from manycell.diagnosis.upgrade import upgrade_old_results
from manycell.model.builder import RunBuilder
from manycell.model.events import Event
from manycell.model.old_options import recover_options
from manycell.model.results import RESULTS_FORMAT, Run
from manycell.system.errors import UsageError
from manycell.system.files import read_text, write_atomic

RESULTS = "results.json"
EVENTS = "events.jsonl"
"""The events of the run in progress, from which the results of a killed run are recovered."""
EARLIER = "history/earlier.json"
"""The results of earlier runs that no later run has replaced."""
COMPARISON = "comparison.json"
MANIFEST = "manycell-files.txt"
"""The list of the files that manycell has written."""
LOCK = ".manycell-lock"

# Add new patterns at the end, so that an earlier release's .gitignore is the start of this one.
_GITIGNORE_PATTERNS = (
    ".gitignore",
    RESULTS,
    EVENTS,
    MANIFEST,
    LOCK,
    "index.html",
    "junit.xml",
    "summary.md",
    "timings.json",
    "benchmarks.json",
    "cells/*/*.log",
    "cells/*/junit.xml",
    "history/run-*.json",
    "cells/*/files/",
    EARLIER,
    COMPARISON,
)
# A cell's id becomes the name of a folder, so it has no slash and does not start with a dot.
_VALID_CELL_ID = re.compile(r"[\w+-][\w.+-]*")


def name_kept_file(cell_id: str, name: str) -> str:
    """Return the path in the reports folder of a file that a suite's `keep` has chosen."""
    return f"cells/{cell_id}/files/{name}"


class ReportFolder:
    """A folder of reports, which may hold the user's own files too."""

    def __init__(self, path: Path, warn: Callable[[str], object] = print) -> None:
        self.path = path
        self._real_path = Path(os.path.realpath(path))
        self._warn = warn
        self._owned_names = _read_manifest(path / MANIFEST)

    def clear(self, keep: Collection[str] = ()) -> None:
        """Delete the earlier run's files, except for those with the given names."""
        kept_names = self._owned_names.intersection(keep)
        for name in self._owned_names - kept_names:
            self._delete_file(name)
        # The manifest changes last, so that a kill cannot leave a file that it does not list.
        write_atomic(self.path / MANIFEST, "".join(f"{name}\n" for name in sorted(kept_names)))
        self._owned_names = kept_names

    def list_names(self) -> list[str]:
        """Return the names of the files that manycell has written."""
        return sorted(self._owned_names)

    def owns(self, name: str) -> bool:
        """Return whether manycell has written a file of this name inside the folder."""
        return name in self._owned_names and self._contains(self.path / name)

    def _delete_file(self, name: str) -> None:
        """Delete a file, and the folders that this leaves empty."""
        file = self.path / name
        if not file.is_file() or not self._contains(file):
            return
        file.unlink()
        # The last of the parents is the reports folder itself.
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (self.path / parent).rmdir()

    def _contains(self, file: Path) -> bool:
        """Return whether a file lies inside the folder, whatever links and `..` its path has."""
        return Path(os.path.realpath(file.parent)).is_relative_to(self._real_path)

    def hide_from_git(self) -> None:
        """Write a .gitignore for manycell's own files, unless the user has one here."""
        file = self.path / ".gitignore"
        text = "".join(f"/{pattern}\n" for pattern in _GITIGNORE_PATTERNS)
        if file.exists():
            old_text = read_text(file)
            # One that is the start of ours is an earlier release's, and any other is the user's.
            is_outdated = old_text not in ("", text) and text.startswith(old_text)
            if not is_outdated:
                return
        write_atomic(file, text)

    def claim(self, name: str) -> Path:
        """Add a file's name to the manifest, and return its path.

        Someone else's file of that name is renamed, so that it is not lost.
        """
        file = self.path / name
        if not self._contains(file):
            raise UsageError(f"{file} lies outside {self.path}. Choose another --reports.")
        if name in self._owned_names:
            return file
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists():
            backup = file.rename(_choose_backup_path(file))
            self._warn(f"manycell did not write {file}, so it is kept as {backup.name}.")
        with (self.path / MANIFEST).open("a", encoding="utf-8") as manifest:
            manifest.write(name + "\n")
        self._owned_names.add(name)
        return file

    def write(self, name: str, data: bytes | str) -> None:
        """Write a file as one of manycell's own."""
        if isinstance(data, str):
            data = data.encode()
        write_atomic(self.claim(name), data)

    def save(self, run: Run) -> None:
        """Write results.json."""
        self.write(RESULTS, msgspec.json.encode(run) + b"\n")

    def load(self) -> Run:
        """Return the latest run. If it was killed, this has everything that it had finished."""
        run = _read_results(self.path / RESULTS)
        has_records = any(cell_result.stages or cell_result.tests for cell_result in run.cells)
        if run.interrupted and not has_records and (self.path / EVENTS).exists():
            builder = RunBuilder(run)
            for event in _read_events(self.path / EVENTS):
                builder.apply_event(event)
            run = builder.build_run()
        return recover_suites(recover_options(upgrade_old_results(run)))


def _read_manifest(file: Path) -> set[str]:
    try:
        return set(file.read_text("utf-8", "replace").splitlines())
    except FileNotFoundError:
        return set()


def _choose_backup_path(file: Path) -> Path:
    """Return the first free one of FILE.kept-1, FILE.kept-2 and so on."""
    number = 1
    while (backup := file.with_name(f"{file.name}.kept-{number}")).exists():
        number += 1
    return backup


def _read_events(file: Path) -> Iterator[Event]:
    decoder = msgspec.json.Decoder(Event)
    with file.open("rb") as stream:
        for line in stream:
            # A kill or a full disk can cut the last line short.
            with suppress(msgspec.DecodeError):
                yield decoder.decode(line)


class _Versioned(msgspec.Struct):
    """The one field that results.json has in every format."""

    format: int


def _read_results(file: Path) -> Run:
    """Return the run in a results.json, or raise a UsageError that says what is wrong with it."""
    try:
        data = file.read_bytes()
    except OSError as error:
        raise UsageError(
            f"cannot read {file}: {error.strerror}. Name a folder that `manycell run` wrote."
        ) from None

    try:
        version = msgspec.json.decode(data, type=_Versioned).format
        if version > RESULTS_FORMAT:
            raise UsageError(
                f"{file} has format {version}, from a newer manycell. Upgrade manycell."
            )
        run = msgspec.json.decode(data, type=Run)
    except msgspec.DecodeError as error:
        raise _make_damage_error(file, str(error)) from None

    for cell_result in run.cells:
        if not _VALID_CELL_ID.fullmatch(cell_result.id):
            raise _make_damage_error(file, f"{cell_result.id!r} cannot be a cell's id")
    return run


def _make_damage_error(file: Path, detail: str) -> UsageError:
    return UsageError(f"{file} is damaged, or not manycell's ({detail}). Run again.")
