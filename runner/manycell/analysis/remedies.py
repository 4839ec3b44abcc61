"""The findings that advise what to do about a run's failures and their causes."""

from collections import defaultdict
from collections.abc import Iterator

from manycell.analysis.causes import Cause
from manycell.analysis.traits import Statement
from manycell.axes import Cell
from manycell.diagnosis.remedies import find_remedy
from manycell.model.results import CellResult, Finding, Run, Stage, Test

FOR_CAUSES = {
    Statement("long", "32 bits"): "Use int64_t or uint32_t where the width matters, and not long.",
    Statement("byte order", "big-endian"): "Read and write data byte by byte, in a fixed order.",
    Statement("char", "unsigned"): "Write `signed char` or int8_t where the sign matters.",
    Statement("fast math", "on"): "Fast math reorders sums and assumes away NaN. Build this code "
    "without -ffast-math.",
}
_CUT = "A pointer may be cut to 32 bits. With ctypes, declare restype and argtypes as c_void_p."


def find(run: Run, causes: list[Cause]) -> list[Finding]:
    """A finding holds for each of its tests in each of its cells, so those must have the same."""
    tests_of: dict[tuple[str, bool, str], dict[str, None]] = defaultdict(dict)
    for advice, cells, tests in [*_for_failures(run), *_for_causes(run, causes)]:
        for cell in cells:
            tests_of[advice, bool(tests), cell] |= dict.fromkeys(tests)
    found: dict[object, Finding] = {}
    for (advice, _, cell), names in tests_of.items():
        new = Finding([], [*names], advice, "remedy")
        found.setdefault((advice, frozenset(names)), new).cells.append(cell)
    return list(found.values())


def _for_failures(run: Run) -> Iterator[tuple[str, list[str], list[str]]]:
    for cell in run.cells:
        records: list[Stage | Test] = [*cell.stages, *cell.tests]
        for record in records:
            if advice := find_remedy(record, Cell(cell.id, cell.axes)):
                yield advice, [cell.id], [record.id] if isinstance(record, Test) else []


def _for_causes(run: Run, causes: list[Cause]) -> Iterator[tuple[str, list[str], list[str]]]:
    crashed = {test.id for cell in run.cells for test in _crashes_in_pytest(cell)}
    for finding, found in causes:
        crashes = [name for name in finding.tests if name in crashed]
        if found == [found[0][:1]] and (advice := FOR_CAUSES.get(found[0][0])):
            yield advice, finding.cells, finding.tests
        elif crashes and any(Statement("pointers", "64 bits") in each for each in found):
            yield _CUT, finding.cells, crashes


def _crashes_in_pytest(cell: CellResult) -> list[Test]:
    suites = {stage.suite for stage in cell.stages if stage.kind == "pytest"}
    return [test for test in cell.tests if test.outcome == "crashed" and test.suite in suites]
