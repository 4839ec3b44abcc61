"""Building the record of a run from its events."""

from collections import defaultdict
from typing import TypeVar

from msgspec.structs import asdict, replace

from manycell.model import events
from manycell.model.results import Benchmark, CellResult, Run, Test
from manycell.model.status import judged

Record = TypeVar("Record", Test, Benchmark)


def _without_suite(
    records: dict[tuple[str, str], Record], suite: str
) -> dict[tuple[str, str], Record]:
    return {key: record for key, record in records.items() if record.suite != suite}


class RunBuilder:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.cells = {cell.id: cell for cell in run.cells}
        self._tests: dict[str, dict[tuple[str, str], Test]] = defaultdict(dict)
        self._benchmarks: dict[str, dict[tuple[str, str], Benchmark]] = defaultdict(dict)

    def apply(self, event: events.Event) -> None:
        cell = self.cells[event.cell]
        match event:
            case events.CellInfoUpdated():
                news = {name: value for name, value in asdict(event).items() if value is not None}
                del news["cell"]
                news |= {"facts": cell.facts | event.facts, "tools": cell.tools | event.tools}
                cell = replace(cell, **news)
            case events.TestsRecorded(tests=tests, benchmarks=timings):
                self._tests[cell.id] |= {(test.suite, test.id): test for test in tests}
                self._benchmarks[cell.id] |= {(each.suite, each.id): each for each in timings}
            case events.FileKept():
                cell = replace(cell, files=[*cell.files, event.name])
            case events.SuiteReset(suite=suite):
                self._tests[cell.id] = _without_suite(self._tests[cell.id], suite)
                self._benchmarks[cell.id] = _without_suite(self._benchmarks[cell.id], suite)
            case events.StageEnded():
                cell = replace(cell, stages=[*cell.stages, event.stage])
            case events.CellEnded():
                cell = self._settled(replace(cell, finished=True))
            case events.CellReset():
                cell = replace(cell, stages=[], binaries=[], warnings=[], facts={}, tools={})
                cell = replace(cell, files=[], left_out=[])
                self._tests[cell.id] = {}
                self._benchmarks[cell.id] = {}
        self.cells[cell.id] = cell

    def _settled(self, cell: CellResult) -> CellResult:
        tests = self._tests[cell.id].values()
        benchmarks = self._benchmarks[cell.id].values()
        return judged(replace(cell, tests=list(tests), benchmarks=list(benchmarks)))

    def snapshot(self) -> Run:
        """The run as far as it has come."""
        cells = [cell if cell.finished else self._settled(cell) for cell in self.cells.values()]
        return replace(self._run, cells=cells)
