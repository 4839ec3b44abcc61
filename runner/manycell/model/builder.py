"""Adding up the events of the cells to the `Run` that results.json stores."""

from collections import defaultdict

from msgspec.structs import asdict, replace

from manycell.model import events
from manycell.model.results import Benchmark, CellResult, Run, Test, TestKey
from manycell.model.status import update_cell_status


class _TestRecords:
    """The latest record of each test and each benchmark of one cell.

    They keep the order in which they were first recorded.
    """

    def __init__(self) -> None:
        self.tests: dict[TestKey, Test] = {}
        self.benchmarks: dict[TestKey, Benchmark] = {}

    def add_records(self, event: events.TestsRecorded) -> None:
        """Take an event's records, in place of any earlier ones of the same tests."""
        for test in event.tests:
            self.tests[test.suite, test.id] = test
        for benchmark in event.benchmarks:
            self.benchmarks[benchmark.suite, benchmark.id] = benchmark

    def forget_suite(self, suite: str) -> None:
        """Drop the records of one suite."""
        self.tests = {key: test for key, test in self.tests.items() if test.suite != suite}
        self.benchmarks = {
            key: benchmark for key, benchmark in self.benchmarks.items() if benchmark.suite != suite
        }


class RunBuilder:
    """Builds the results of a run from the events of its cells.

    The events may come from cells that are running, or from the events.jsonl of a killed run.
    Those of different cells may be interleaved. A builder is not thread-safe.
    """

    def __init__(self, run: Run) -> None:
        """Start from a run that has not begun: it lists its cells, which have no results yet."""
        self._initial_run = run
        self.results_by_cell_id = {result.id: result for result in run.cells}
        """What is known of each cell, by its id. A cell gets its tests and status as it ends."""
        self._records_by_cell: dict[str, _TestRecords] = defaultdict(_TestRecords)

    def apply_event(self, event: events.Event) -> None:
        """Update the result of the event's cell. Events for the display change nothing."""
        cell_id = event.cell
        result = self.results_by_cell_id[cell_id]
        match event:
            case events.CellInfoUpdated():
                result = _update_cell_info(result, event)
            case events.TestsRecorded():
                self._records_by_cell[cell_id].add_records(event)
            case events.FileKept():
                result = replace(result, files=[*result.files, event.name])
            case events.SuiteReset():
                self._records_by_cell[cell_id].forget_suite(event.suite)
            case events.StageEnded():
                result = replace(result, stages=[*result.stages, event.stage])
            case events.CellEnded():
                result = replace(result, finished=True)
                result = self._add_tests_and_status(result)
            case events.CellReset():
                result = _clear_stage_results(result)
                self._records_by_cell[cell_id] = _TestRecords()
        self.results_by_cell_id[cell_id] = result

    def build_run(self) -> Run:
        """Return the run as far as it has come.

        A cell that has not ended has the tests that it has recorded so far. Its status is
        "interrupted", unless something in it has already failed.
        """
        results = []
        for result in self.results_by_cell_id.values():
            if not result.finished:
                result = self._add_tests_and_status(result)
            results.append(result)
        return replace(self._initial_run, cells=results)

    def _add_tests_and_status(self, result: CellResult) -> CellResult:
        """Return a cell's result with its tests, its benchmarks, and the status that follows."""
        records = self._records_by_cell[result.id]
        result = replace(
            result,
            tests=list(records.tests.values()),
            benchmarks=list(records.benchmarks.values()),
        )
        return update_cell_status(result)


def _update_cell_info(result: CellResult, event: events.CellInfoUpdated) -> CellResult:
    """Return a cell's result with the fields that the event sets."""
    changes = {name: value for name, value in asdict(event).items() if value is not None}
    del changes["cell"]
    changes["facts"] = result.facts | event.facts
    changes["tools"] = result.tools | event.tools
    return replace(result, **changes)


def _clear_stage_results(result: CellResult) -> CellResult:
    """Return a cell's result without what its stages have gathered, for a new start."""
    return replace(
        result, stages=[], binaries=[], warnings=[], facts={}, tools={}, files=[], left_out=[]
    )
