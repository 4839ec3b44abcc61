"""Building the record of a run from its events."""

from manycell.model import events
from manycell.model.results import Benchmark, CellResult, Run, Test
from manycell.model.status import judge


class Record:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.cells = {cell.id: cell for cell in run.cells}
        self._tests: dict[str, dict[tuple[str, str], Test]] = {}
        self._benchmarks: dict[str, dict[tuple[str, str], Benchmark]] = {}

    def apply(self, event: events.Event) -> None:
        cell = self.cells[event.cell]
        match event:
            case events.Learned():
                self._learn(cell, event)
            case events.Tested():
                tests = self._tests.setdefault(cell.id, {})
                tests.update(((test.suite, test.id), test) for test in event.tests)
                benchmarks = self._benchmarks.setdefault(cell.id, {})
                benchmarks.update(((each.suite, each.id), each) for each in event.benchmarks)
            case events.StageEnded():
                cell.stages.append(event.stage)
            case events.CellEnded():
                cell.finished = True
                self._settle(cell)
            case events.CellReset():
                cell.stages, cell.binaries, cell.facts, cell.tools = [], [], {}, {}
                self._tests.pop(cell.id, None)
                self._benchmarks.pop(cell.id, None)

    @staticmethod
    def _learn(cell: CellResult, event: events.Learned) -> None:
        for name in ("runtime", "machine", "worker", "cached", "flags", "binaries"):
            if (value := getattr(event, name)) is not None:
                setattr(cell, name, value)
        cell.facts |= event.facts or {}
        cell.tools |= event.tools or {}

    def _settle(self, cell: CellResult) -> None:
        cell.tests = list(self._tests.get(cell.id, {}).values())
        cell.benchmarks = list(self._benchmarks.get(cell.id, {}).values())
        judge(cell)

    def snapshot(self) -> Run:
        """The run as far as it has come."""
        for cell in self._run.cells:
            if not cell.finished:
                self._settle(cell)
        return self._run
