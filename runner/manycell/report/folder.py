"""The reports folder. manycell lists each file that it writes there, and deletes no other."""

import itertools
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.diagnosis.upgrade import upgraded
from manycell.model.builder import RunBuilder
from manycell.model.events import Event
from manycell.model.results import FORMAT, Run
from manycell.system.errors import UsageError
from manycell.system.files import read_text, write_atomic

RESULTS = "results.json"
EVENTS = "events.jsonl"
MANIFEST = "manycell-files.txt"
LOCK = ".manycell-lock"
_FOR_GIT = (
    *(".gitignore", RESULTS, EVENTS, MANIFEST, LOCK, "index.html", "junit.xml", "summary.md"),
    *(
        "timings.json",
        "benchmarks.json",
        "cells/*/*.log",
        "cells/*/junit.xml",
        "history/run-*.json",
        "cells/*/files/",
    ),
)
_PLAIN_NAME = re.compile(r"[\w+-][\w.+-]*")


def name_kept_file(cell: str, name: str) -> str:
    """Return where in the reports a file that `keep` has chosen lies."""
    return f"cells/{cell}/files/{name}"


class _Versioned(msgspec.Struct):
    format: int


class ReportFolder:
    def __init__(self, path: Path, warn: Callable[[str], object] = print) -> None:
        self.path = path
        self._real = os.path.join(os.path.realpath(path), "")
        self._warn = warn
        self._owned: set[str] = set()
        with suppress(FileNotFoundError):
            self._owned = set((path / MANIFEST).read_text("utf-8", "replace").splitlines())

    def clear(self, keep_logs_of: Collection[str] = ()) -> None:
        """Delete the earlier run's files. The list goes last, so a kill cannot orphan one."""
        logs = {
            name: name.split("/")[1]
            for name in self._owned
            if re.match(r"cells/[^/]+/[^/]+\.log$", name)
        }
        kept = {name for name, cell in logs.items() if cell in keep_logs_of}
        for name in self._owned - kept:
            file = self.path / name
            if file.is_file() and self._holds(file):
                file.unlink()
                for parent in Path(name).parents[:-1]:
                    with suppress(OSError):
                        (self.path / parent).rmdir()
        write_atomic(self.path / MANIFEST, "".join(f"{name}\n" for name in sorted(kept)))
        self._owned = kept

    def _holds(self, file: Path) -> bool:
        """Whether it lies inside, whatever links and `..` its name has."""
        return os.path.join(os.path.realpath(file.parent), "").startswith(self._real)

    def hide_from_git(self) -> None:
        """Only manycell's own files: the folder may hold the user's too."""
        file = self.path / ".gitignore"
        text = "".join(f"/{name}\n" for name in _FOR_GIT)
        present = read_text(file) if file.exists() else None
        # One that is the start of ours is an earlier release's, and any other is the user's.
        if present is None or (present and present != text and text.startswith(present)):
            write_atomic(file, text)

    def claim(self, name: str) -> Path:
        """Take a file name for manycell. Someone else's file of that name is renamed, not lost."""
        file = self.path / name
        if not self._holds(file):
            raise UsageError(f"{file} lies outside {self.path}. Choose another --reports.")
        if name not in self._owned:
            file.parent.mkdir(parents=True, exist_ok=True)
            if file.exists():
                spares = (file.with_name(f"{file.name}.kept-{n}") for n in itertools.count(1))
                kept = file.rename(next(spare for spare in spares if not spare.exists()))
                self._warn(f"manycell did not write {file}, so it is kept as {kept.name}.")
            with (self.path / MANIFEST).open("a", encoding="utf-8") as manifest:
                manifest.write(name + "\n")
            self._owned.add(name)
        return file

    def write(self, name: str, data: bytes | str) -> None:
        write_atomic(self.claim(name), data.encode() if isinstance(data, str) else data)

    def save(self, run: Run) -> None:
        self.write(RESULTS, msgspec.json.encode(run) + b"\n")

    def load(self) -> Run:
        """The latest run. If it was killed, everything that it had finished."""
        run = read_results(self.path / RESULTS)
        if run.interrupted and (self.path / EVENTS).exists() and not _has_begun(run):
            builder = RunBuilder(run)
            for event in self._events():
                builder.apply(event)
            run = builder.snapshot()
        return upgraded(run)

    def _events(self) -> Iterator[Event]:
        decoder = msgspec.json.Decoder(Event)
        with (self.path / EVENTS).open("rb") as file:
            for line in file:
                # A kill or a full disk can cut the last line short.
                with suppress(msgspec.DecodeError):
                    yield decoder.decode(line)


def _has_begun(run: Run) -> bool:
    return any(cell.stages or cell.tests for cell in run.cells)


def read_results(file: Path) -> Run:
    try:
        data = file.read_bytes()
        found = msgspec.json.decode(data, type=_Versioned).format
        if found > FORMAT:
            raise UsageError(f"{file} has format {found}, from a newer manycell. Upgrade manycell.")
        run = msgspec.json.decode(data, type=Run)
        for cell in (cell for cell in run.cells if not _PLAIN_NAME.fullmatch(cell.id)):
            raise msgspec.DecodeError(f"{cell.id!r} cannot be a cell's id")
        return run
    except OSError as error:
        raise UsageError(
            f"cannot read {file}: {error.strerror}. Name a folder that `manycell run` wrote."
        ) from None
    except msgspec.DecodeError as error:
        raise UsageError(f"{file} is damaged, or not manycell's ({error}). Run again.") from None
