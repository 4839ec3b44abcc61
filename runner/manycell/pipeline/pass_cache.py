"""`--changed`: a cell's last pass stays valid while nothing that its tests can read has changed.

A fingerprint covers the binaries, the settings and most of the user's files. The remaining files
count only if a test has opened them; see `watched_files`.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from manycell.artifacts.code_hash import hash_code
from manycell.axes import combine_contributions
from manycell.builders.base import BuildOutput
from manycell.host import machine
from manycell.model import events
from manycell.pipeline.plan import Plan
from manycell.pipeline.watched_files import FileReadTracker, list_ctest_files
from manycell.system import trees
from manycell.system.files import SCAN_LOCK, write_atomic
from manycell.system.keys import FileStamp, compute_key, hash_own_source, stamp_file
from manycell.system.process import environment
from manycell.workspace.copy import CellCopy

PASS_FILE = "last-pass.json"
_PASS_FORMAT = 2
_HOST_VARIABLES = ("LANG", "LC_*", "TZ", "CI")
_MAX_FILES_PER_DATA_PATH = 100_000
# The files in these folders differ between a first build and a later one.
_BOOKKEEPING_FOLDER = re.compile(r"/(\.cmake|meson-(private|logs|info)|CMakeFiles|\.git)/")


class _SavedPass(msgspec.Struct):
    """The record of a cell's last pass."""

    format: int
    fingerprint: str
    read: dict[str, str]
    """The version of each watched file that the tests have opened, by the key of its name."""
    events: list[events.Event]


class PassCache:
    """Saves the results of a cell that has passed, and says whether they still hold."""

    def __init__(
        self, plan: Plan, copy: CellCopy, output: BuildOutput, surroundings: object
    ) -> None:
        """`surroundings` is whatever else the tests run with, such as packages and variables."""
        self._plan = plan
        self._copy = copy
        self._built_version = copy.mirror.compute_version()
        self._built_names = [
            name for name in copy.list_build_changes() if not _BOOKKEEPING_FOLDER.search(name)
        ]
        self._watched_files = FileReadTracker(plan, copy, output, self._built_names)
        self._fingerprint: str | None = None
        # If a file cannot be read there is no fingerprint, and so the tests run.
        with SCAN_LOCK, suppress(OSError):
            self._fingerprint = self._compute_fingerprint(output, surroundings)

    def load_valid_pass(self) -> list[events.Event] | None:
        """Return the events of the last pass, if there is one and it is still valid."""
        try:
            content = (self._plan.work / PASS_FILE).read_bytes()
            saved = msgspec.json.decode(content, type=_SavedPass)
            if saved.format != _PASS_FORMAT or saved.fingerprint != self._fingerprint:
                return None
            if not self._watched_files.have_versions(saved.read):
                return None
        except (OSError, msgspec.DecodeError):
            return None
        return saved.events

    @staticmethod
    def delete_saved_pass(plan: Plan) -> None:
        """Delete the record of a cell's last pass."""
        with suppress(OSError):
            (plan.work / PASS_FILE).unlink()

    def watch_reads(self) -> None:
        """Begin to note which files the tests open."""
        self._watched_files.start_watching()

    def note_reads(self) -> None:
        """Note which files a suite has opened, before the next suite resets them."""
        self._watched_files.note_reads()

    def save_if_passed(self, sent_events: list[events.Event]) -> None:
        """Save the events of the suites, if they are a clean pass of this very build."""
        if self._fingerprint is None:
            return
        kept_events = _select_events_to_replay(sent_events)
        if any(_is_failed_or_flaky(event) for event in kept_events):
            return
        # If the copy's files have changed since the build, the fingerprint is not of what was
        # tested.
        if self._copy.mirror.compute_version() != self._built_version:
            return
        with SCAN_LOCK, suppress(OSError):
            saved = _SavedPass(
                format=_PASS_FORMAT,
                fingerprint=self._fingerprint,
                read=self._watched_files.list_read_versions(),
                events=kept_events,
            )
            write_atomic(self._plan.work / PASS_FILE, msgspec.json.encode(saved))

    def _compute_fingerprint(self, output: BuildOutput, surroundings: object) -> str:
        """Return a key for all that the tests depend on, except the watched files."""
        plan = self._plan
        watched_names = self._watched_files.users_file_names
        return compute_key(
            # The host
            hash_own_source(),
            machine.describe_machine(),
            environment.select_variables(_HOST_VARIABLES),
            # How the tests run
            combine_contributions(plan.cell),
            msgspec.to_builtins(plan.settings),
            plan.options.seed,
            plan.options.selection,
            surroundings,
            # What the build has made
            [(file, hash_code(file)) for file in self._list_tested_files(output)],
            sorted(self._built_names),
            # The user's files
            self._copy.mirror.compute_version(without=watched_names),
            list(plan.snapshot.repositories),
            plan.snapshot.left_out_data,
            _stamp_external_data(plan),
        )

    def _list_tested_files(self, output: BuildOutput) -> list[Path]:
        """Return the files of the build whose content always counts."""
        plan = self._plan
        ctest_files = list_ctest_files(plan.work, self._built_names)
        files = sorted([*output.files, *plan.folders.lib.iterdir(), *ctest_files])
        if output.wheel and plan.options.wheels:
            files.append(output.wheel)
        return files


def _stamp_external_data(plan: Plan) -> dict[str, FileStamp]:
    """Return the stamps of the files at or below the absolute paths in the setting `env`."""
    stamps = {}
    for value in plan.settings.env.values():
        if not os.path.isabs(value):
            continue
        for file in islice(trees.walk_files(Path(value)), _MAX_FILES_PER_DATA_PATH):
            stamps[str(file)] = stamp_file(file)
    return stamps


def _select_events_to_replay(sent_events: Iterable[events.Event]) -> list[events.Event]:
    """Return the events that hold results, without logs and without tries that do not count."""
    selected: list[events.Event] = []
    for event in sent_events:
        if isinstance(event, events.SuiteReset):
            selected = [earlier for earlier in selected if not _has_tests_of(earlier, event.suite)]
        elif isinstance(event, events.StageEnded):
            stage = replace(event.stage, waiting_seconds=0)
            selected.append(events.StageEnded(event.cell, stage=stage))
        elif isinstance(event, events.TestsRecorded | events.FileKept | events.CellInfoUpdated):
            selected.append(event)
    return selected


def _has_tests_of(event: events.Event, suite_name: str) -> bool:
    if not isinstance(event, events.TestsRecorded):
        return False
    return any(test.suite == suite_name for test in event.tests)


def _is_failed_or_flaky(event: events.Event) -> bool:
    if isinstance(event, events.TestsRecorded):
        return any(test.outcome == "flaky" for test in event.tests)
    if isinstance(event, events.StageEnded):
        return event.stage.status == "failed"
    return False
