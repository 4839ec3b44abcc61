"""Giving each report of a sanitizer to the test that caused it.

All processes of a cell write their reports into one folder, which is a link. Tests run one at a
time, and before each the link is turned to a new folder.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from manycell.model.results import Test
from manycell.runtimes import sanitized
from manycell.suites.sanitizers import records, reports
from manycell.suites.sanitizers.places import OwnCode
from manycell.suites.sanitizers.reports import LEAK, SanitizerReport
from manycell.suites.sanitizers.settings import SanitizerSettings
from manycell.system.files import write_atomic
from manycell.system.process.output import decode
from manycell.system.scripts import Expanded, quoted, wrapper


class SanitizerWatch:
    def __init__(
        self,
        settings: SanitizerSettings,
        for_python: dict[str, object],
        for_whole_stacks: dict[str, object] | None = None,
    ) -> None:
        """The last is for a cell with extension modules, which allocate through Python."""
        self.settings = settings
        self._for_python = for_python
        self._for_whole_stacks = for_whole_stacks
        self.own = OwnCode(settings.folders)
        work = settings.folders.work
        self._link = work / sanitized.REPORTS
        self._store = work / "tmp" / "sanitizer"
        self._read: dict[Path, int] = {}
        self._names: dict[str, None] = {}
        self._blamed: dict[str, list[SanitizerReport]] = defaultdict(list)

    @property
    def checks_python_for_leaks(self) -> bool:
        return bool(self._for_python.get("leaks"))

    @property
    def has_seen_files(self) -> bool:
        """valgrind and compute-sanitizer leave one for each process that they have checked."""
        return any(self._store.glob("*/*"))

    @contextmanager
    def watching(self, suite: str) -> Iterator[None]:
        work = self.settings.folders.work
        self._store = self._store.with_name(f"sanitizer-{_key(suite)}")
        try:
            self.begin(suite)
            words = self.settings.valgrind("program", leaks_at_exit=True)
            write_atomic(
                work / sanitized.FOR_PROGRAMS, b"".join(os.fsencode(w) + b"\0" for w in words)
            )
            write_atomic(work / sanitized.FOR_PYTHON, json.dumps(self._for_python))
            yield
        finally:
            sanitized.stop_watching(work)

    @contextmanager
    def with_whole_stacks(self) -> Iterator[None]:
        """A Python that starts meanwhile allocates about ten times as slowly."""
        file = self.settings.folders.work / sanitized.FOR_PYTHON
        write_atomic(file, json.dumps(self._for_whole_stacks))
        yield
        write_atomic(file, json.dumps(self._for_python))

    def begin(self, name: str) -> None:
        """What is reported from now on belongs to that test."""
        self._names[name] = None
        (folder := self._store / _key(name)).mkdir(parents=True, exist_ok=True)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(folder)

    def starter(self, prefix: Sequence[str]) -> Path:
        """A script for `begin`. It takes the MD5 of a test's name, and the test's command."""
        folder = Expanded(f'{quoted([self._store])}/"$1"')
        lines = f"command -p mkdir -p {folder} && command -p ln -sfn {quoted([folder, self._link])}"
        script = wrapper(prefix, before=f"{lines} || exit\nshift")
        write_atomic(file := self._store / "start", script, executable=True)
        return file

    def take(self, name: str, *, also_unclear: bool = False) -> list[SanitizerReport]:
        """What has come since the last call, without Python's own."""
        return self._take(self._store / _key(name), also_unclear and bool(self._for_whole_stacks))

    def _take(self, folder: Path, also_unclear: bool) -> list[SanitizerReport]:
        found = []
        with suppress(FileNotFoundError):
            for file in sorted(folder.iterdir()):
                with file.open("rb") as opened:
                    opened.seek(self._read.get(file, 0))
                    text = decode(opened.read())
                    self._read[file] = opened.tell()
                found += [
                    each
                    for each in reports.read(text, file.name)
                    if not file.name.startswith("python")
                    or self.own.is_to_blame(each)
                    or (also_unclear and self.own.is_cut_short(each))
                ]
        return found

    def blame(self, name: str, found: Sequence[SanitizerReport]) -> None:
        self._blamed[name] += found

    def judged(self, test: Test) -> Test:
        """gcc's UBSan prints beside an ASan, in a program that the cell has not linked."""
        if test.outcome != "not_run":
            self.blame(test.id, self.take(test.id))
        found = self._blamed.get(test.id, [])
        if (
            not found
            and ": runtime error: " in test.output
            and "ubsan" in self.settings.active.names
        ):
            printed = (each for each in reports.read(test.output) if each.kind != LEAK)
            found = [each for each in printed if self.own.frames(each)]
        return records.with_reports(test, found, self.own) if found else test

    def unclaimed(self, suite: str, recorded: Collection[str]) -> list[Test]:
        """Records for the reports that no test has, such as one from a module's import."""
        known = set(map(_key, [*self._names, *recorded]))
        for folder in sorted(self._store.glob("*/")):
            if folder.name not in known:
                self.blame(suite, self._take(folder, also_unclear=False))
        names = (name for name in {**self._names, **self._blamed} if name not in recorded)
        bare = (Test(suite, name, "passed", 0, "") for name in names)
        return [test for test in bare if self.judged(test) is not test]


def _key(name: str) -> str:
    """CMake can work this out too."""
    return hashlib.md5(os.fsencode(name), usedforsecurity=False).hexdigest()
