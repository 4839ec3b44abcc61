"""`--changed`: a cell's last pass stands for as long as nothing that its tests can read differs.

Any change in the user's files ends a pass, with one exception. A source that the build has
compiled stands behind its binary, if no test has opened it or names it. The files' access times
show the first.
"""

import os
import re
from contextlib import suppress
from functools import lru_cache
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
from manycell.system import trees
from manycell.system.files import SCAN_LOCK, read_text, write_atomic
from manycell.system.keys import compute_key, hash_own_source, stamp_file
from manycell.system.process import environment
from manycell.workspace import file_kinds
from manycell.workspace.copy import CellCopy
from manycell.workspace.snapshot import FileList

FORMAT = 2
FILE = "last-pass.json"
_FOR_CTEST = re.compile(r"(CTest\w+|_tests|_include)\.cmake$")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]+\.\w+(?![\w.-])")
_SCRIPT_ENDINGS = (".py", ".sh", ".bat", ".ps1")
_MOST_OUTSIDE = 100_000
# Which files are here differs between a first build and a later one.
_BOOKKEEPING = re.compile(r"/(\.cmake|meson-(private|logs|info)|CMakeFiles|\.git)/")


class _Pass(msgspec.Struct):
    format: int
    fingerprint: str
    read: dict[str, str]
    """The watched files that the tests have opened: by a hash of its name, each one's version."""
    events: list[events.Event]


class PassCache:
    def __init__(
        self, plan: Plan, copy: CellCopy, output: BuildOutput, surroundings: object
    ) -> None:
        """`surroundings` is whatever else the tests run with, such as packages and variables."""
        self._plan = plan
        self._copy = copy
        self._version = copy.mirror.compute_version()
        self._made = [name for name in copy.list_build_changes() if not _BOOKKEEPING.search(name)]
        self._excused = self._list_excused(output)
        self._versions = self._list_versions()
        self._watched = [*self._versions, *self._list_generated(output)]
        """These count only if a test opens them. They have their names in the cell's folder."""
        self._unread: set[str] = set()
        self._fingerprint = ""
        # A file that cannot be read is doubt, and doubt means that the tests run.
        with SCAN_LOCK, suppress(OSError):
            self._fingerprint = compute_key(self._measure(output), surroundings)

    def recall(self) -> list[events.Event] | None:
        with suppress(OSError, msgspec.DecodeError):
            last = msgspec.json.decode((self._plan.work / FILE).read_bytes(), type=_Pass)
            if (last.format, last.fingerprint) == (FORMAT, self._fingerprint):
                read = [name for name in self._watched if compute_key(name) in last.read]
                return last.events if self._describe(read) == last.read else None
        return None

    @staticmethod
    def forget(plan: Plan) -> None:
        with suppress(OSError):
            (plan.work / FILE).unlink()

    def watch_reads(self) -> None:
        """Begin to note which files the tests open. Where that cannot be seen, all count."""
        with SCAN_LOCK, suppress(OSError):
            if self._copy.checkpoint.has_access_times():
                self._copy.mark_unread(self._watched)
                self._unread = set(self._watched)

    def note_reads(self) -> None:
        """Note what a suite has opened, before the next one resets the files."""
        with SCAN_LOCK:
            was_read = self._copy.checkpoint.was_read
            self._unread = {name for name in self._unread if not was_read(name)}

    def keep(self, happened: list[events.Event]) -> None:
        """Only a clean pass, and only if each suite had the files that the build had."""
        kept: list[events.Event] = []
        for event in happened:
            if isinstance(event, events.SuiteReset):
                kept = [each for each in kept if not _is_of_suite(each, event.suite)]
            elif isinstance(event, events.StageEnded):
                kept.append(events.StageEnded(event.cell, replace(event.stage, waiting_seconds=0)))
            elif isinstance(event, events.TestsRecorded | events.FileKept | events.CellInfoUpdated):
                kept.append(event)
        if all(map(_is_clean, kept)) and self._copy.mirror.compute_version() == self._version:
            with SCAN_LOCK, suppress(OSError):
                read = self._describe([name for name in self._watched if name not in self._unread])
                if self._fingerprint:
                    last = _Pass(FORMAT, self._fingerprint, read, kept)
                    write_atomic(self._plan.work / FILE, msgspec.json.encode(last))

    def _list_excused(self, output: BuildOutput) -> set[str]:
        """The settings stand for the matrix file, and the binaries for the compiled sources."""
        folders = self._plan.folders
        files = [file for file in output.compiled if file_kinds.is_source(file.name)]
        files.append(folders.find_copy(Path(self._plan.matrix_file)))
        prefix = os.path.join(folders.copy, "")
        names = {str(file).removeprefix(prefix).replace(os.sep, "/") for file in files}
        made = set(self._made)
        # A test can ask for a file's size without opening it.
        named = self._list_named_sources() if output.compiled else set()
        return {
            name
            for name in names.intersection(self._copy.files)
            if name.rpartition("/")[2] not in named
            if self._copy.mirror.prefix + name not in made and self._copy.mirror.is_present(name)
        }

    def _list_named_sources(self) -> set[str]:
        """Return the base names of the sources that occur in a test's command or in a script."""
        texts = [read_text(file) for file in self._list_ctest_files()]
        texts += [" ".join([*suite.command, *suite.args]) for suite in self._plan.suites.values()]
        in_scripts = _find_sources_in_scripts(self._plan.folders.all_files)
        return _find_source_names("\n".join(texts)) | in_scripts

    def _list_ctest_files(self) -> list[Path]:
        names = (name for name in self._made if _FOR_CTEST.search(name))
        return [self._plan.work / name for name in names]

    def _stamp_outside_data(self) -> list[object]:
        """Return the stamps of the files that `env` names by their absolute paths."""
        paths = [Path(value) for value in self._plan.settings.env.values() if os.path.isabs(value)]
        files = (file for path in paths for file in islice(trees.walk_files(path), _MOST_OUTSIDE))
        return [(file, stamp_file(file)) for file in files]

    def _list_versions(self) -> dict[str, str]:
        """Return those of the excused files, and of each repository: git always opens its HEAD."""
        copy = self._copy
        versions = {name: copy.files[name].version for name in self._excused}
        for name, signature in self._plan.snapshot.repositories.items():
            if copy.mirror.is_present(f"{name}/HEAD"):
                versions[f"{name}/HEAD"] = signature
        return {copy.mirror.prefix + name: version for name, version in versions.items()}

    def _list_generated(self, output: BuildOutput) -> list[str]:
        """Return what the build has made beside its binaries. It may come from an excused file."""
        work = self._plan.work
        backups = self._copy.checkpoint.record.backups
        binaries = {os.path.relpath(file, work).replace(os.sep, "/") for file in output.files}
        return [name for name in self._made if name in backups and name not in binaries]

    def _describe(self, names: list[str]) -> dict[str, str]:
        checkpoint = self._copy.checkpoint
        return {
            compute_key(name): self._versions.get(name) or checkpoint.hash_backup(name)
            for name in names
        }

    def _measure(self, output: BuildOutput) -> object:
        plan = self._plan
        built = sorted([*output.files, *plan.folders.lib.iterdir(), *self._list_ctest_files()])
        built += [output.wheel] if output.wheel and plan.options.wheels else []
        return (
            (
                hash_own_source(),
                machine.describe_machine(),
                environment.select_variables(["LANG", "LC_*", "TZ", "CI"]),
            ),
            (combine_contributions(plan.cell), msgspec.to_builtins(plan.settings)),
            (plan.options.seed, plan.options.selection),
            [(file, hash_code(file)) for file in built],
            (self._copy.mirror.compute_version(without=self._excused), sorted(self._made)),
            (list(plan.snapshot.repositories), plan.snapshot.left_out_data),
            self._stamp_outside_data(),
        )


@lru_cache(maxsize=8)
def _find_sources_in_scripts(files: FileList) -> frozenset[str]:
    scripts = (name for name in files if name.endswith(_SCRIPT_ENDINGS))
    return frozenset(_find_source_names("\n".join(map(files.read_text, scripts))))


def _find_source_names(text: str) -> set[str]:
    return set(filter(file_kinds.is_source, _FILE_NAME.findall(text)))


def _is_of_suite(event: events.Event, suite: str) -> bool:
    if not isinstance(event, events.TestsRecorded):
        return False
    return any(test.suite == suite for test in event.tests)


def _is_clean(event: events.Event) -> bool:
    if isinstance(event, events.TestsRecorded):
        return not any(test.outcome == "flaky" for test in event.tests)
    return not (isinstance(event, events.StageEnded) and event.stage.status == "failed")
