"""Earlier runs' outcomes and timings: one small file each, in reports/history."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.model.results import LETTERS, CellResult, Run, Status
from manycell.system.files import write_atomic
from manycell.system.keys import compute_key

FORMAT = 1
NO_RECORD = " "
_NAME = re.compile(r"run-\d{8}T\d{9}-[0-9a-f]{8}\.json")


class PastCell(Struct, frozen=True):
    id: str
    axes: dict[str, str]
    status: Status
    machine: str
    runtime: str | None
    outcomes: str
    """One letter for each of the run's tests."""
    timings: dict[str, float]
    asserts: bool | None = None
    stages: dict[str, bool] | None = None

    @property
    def known_stages(self) -> dict[str, bool]:
        """Whether each was sound. An older file tells only that a cell was built."""
        was_built = self.status in ("passed", "partial", "built") or self.outcomes.strip()
        return self.stages or ({"build": True, "inspect": True} if was_built else {})


class PastRun(Struct, frozen=True):
    format: int
    started: str
    tests: list[tuple[str, str]]
    cells: list[PastCell]
    commit: str | None = None
    commit_title: str = ""
    dirty: bool = False
    inputs: str = ""
    """A hash of what else can change a result: the seed, options and untracked files."""

    @property
    def clean_commit(self) -> str | None:
        return None if self.dirty else self.commit


def stage_results(cell: CellResult) -> dict[str, bool]:
    """For each stage that ran to its end, whether it was sound, whatever its tests did."""
    ended = (stage for stage in cell.stages if stage.status not in ("skipped", "interrupted"))
    return {stage.name: not (stage.status == "failed" and stage.message) for stage in ended}


def condense(run: Run) -> PastRun:
    tests = [*dict.fromkeys((test.suite, test.id) for cell in run.cells for test in cell.tests)]
    cells = []
    for cell in run.cells:
        letters = {(test.suite, test.id): LETTERS[test.outcome] for test in cell.tests}
        outcomes = "".join(letters.get(test, NO_RECORD) for test in tests)
        timings = {row.id: row.median_seconds for row in cell.benchmarks if not cell.cached}
        about = cell.id, cell.axes, cell.status, cell.machine, cell.runtime
        cells.append(PastCell(*about, outcomes, timings, cell.asserts, stage_results(cell)))
    revision = run.commit, run.commit_title, run.dirty
    inputs = compute_key(run.seed, run.selection, run.untracked)[:16]
    return PastRun(FORMAT, run.started, tests, cells, *revision, inputs)


class History:
    def __init__(self, reports: Path) -> None:
        self._folder = reports / "history"

    def _files(self) -> list[Path]:
        return sorted(file for file in self._folder.glob("*.json") if _NAME.fullmatch(file.name))

    def _file(self, run: Run) -> Path:
        digits = re.sub(r"\D", "", run.started)[:17].ljust(17, "0")
        which = compute_key([cell.id for cell in run.cells])[:8]
        return self._folder / f"run-{digits[:8]}T{digits[8:]}-{which}.json"

    def before(self, run: Run) -> Iterator[PastRun]:
        """Oldest first. A file that this version cannot read is passed over."""
        own = self._file(run)
        for file in self._files():
            with suppress(OSError, msgspec.DecodeError):
                past = msgspec.json.decode(file.read_bytes(), type=PastRun)
                if file != own and past.format <= FORMAT:
                    yield past

    def add(self, run: Run, past: PastRun, keep: int) -> None:
        if keep:
            write_atomic(self._file(run), msgspec.json.encode(past))
        for file in self._files()[: -keep or None]:
            file.unlink()
