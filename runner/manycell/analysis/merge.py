"""One run from the runs of several jobs."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from manycell import __version__
from manycell.analysis import agreement
from manycell.axes.arch import ARCH
from manycell.axes.cell import Cell, with_suffix
from manycell.model.results import BAD, FORMAT, GOOD, CellResult, Run, Test
from manycell.model.status import judge

_FULLNESS = ("missing", "skipped", "interrupted", "built", "partial", "passed")


def merge_runs(runs: Sequence[Run], expected: Sequence[Cell]) -> tuple[Run, list[int | None]]:
    """The merged run, and for each of its cells the run whose stages and logs it has."""
    reported: dict[object, list[tuple[int, CellResult]]] = defaultdict(list)
    for number, run in enumerate(runs):
        for cell in run.cells:
            # A job's own majority does not count: the merged run has another.
            agreement.undo(cell)
            judge(cell)
            reported[cell.key].append((number, cell))
    chosen = [_combine(results) for results in reported.values()]
    # An id without `arch` means each host's own processor, so only the axes tell which cell it is.
    names = {tuple(sorted(it.axes.items())): it.id for it in expected}
    for _, cell in chosen:
        cell.id = names.get(cell.key, cell.id)
    keys, ids = set(reported), {cell.id for _, cell in chosen}
    for it in expected:
        if tuple(sorted(it.axes.items())) not in keys:
            reason = "no job reported this cell; run it, and merge its reports too"
            chosen.append((None, CellResult(it.id, it.axes, "missing", reason)))
    order = {key: n for n, key in enumerate(names)}
    chosen.sort(key=lambda entry: order.get(entry[1].key, len(order)))
    taken: set[str] = set()
    for _, result in chosen:
        if result.id in taken:
            name = f"{result.id}-{Cell(result.id, result.axes)[ARCH]}"
            result.id = name if name not in taken | ids else with_suffix(name, result.axes)
        taken.add(result.id)
    merged = Run(
        FORMAT,
        runs[0].seed if runs else 0,
        [cell for _, cell in chosen],
        started=max((run.started for run in runs), default=datetime.now(UTC).isoformat()),
        seconds=max((run.seconds for run in runs), default=0),
        build_only=all(run.build_only for run in runs),
        selection=list(dict.fromkeys(word for run in runs for word in run.selection)),
        version=__version__,
    )
    for cell in merged.cells:
        if cell.status == "interrupted":
            cell.status, cell.reason = "missing", "its job ended before the cell did; run it again"
    return merged, [number for number, _ in chosen]


def _combine(results: list[tuple[int, CellResult]]) -> tuple[int | None, CellResult]:
    """The fullest result, unless one failed; with every test that any of them ran."""

    def weight(entry: tuple[int, CellResult]) -> tuple[int, bool]:
        cell = entry[1]
        rank = len(_FULLNESS) if cell.status == "failed" else _FULLNESS.index(cell.status)
        return rank, cell.runtime == "native"

    (number, best), *others = sorted(results, key=weight, reverse=True)
    tests = {(test.suite, test.id): test for test in best.tests}
    cell = replace(best, stages=list(best.stages))
    suites = {stage.name for stage in best.stages}
    for _, other in others:
        for test in other.tests:
            known = tests.get(key := (test.suite, test.id))
            tests[key] = _graver(known, test) if known else test
        for stage in other.stages:
            if (stage.suite and stage.name not in suites) or (
                stage.status == "failed" and stage.message
            ):
                cell.stages.append(replace(stage, log=""))
        timed = {(it.suite, it.id) for it in cell.benchmarks}
        if other.machine == cell.machine:
            cell.benchmarks += [it for it in other.benchmarks if (it.suite, it.id) not in timed]
    cell.tests = list(tests.values())
    # A job that was interrupted in a suite of its own leaves the cell unfinished.
    cell.finished &= not any(stage.status == "interrupted" for stage in cell.stages)
    judge(cell)
    return number, cell


def _graver(one: Test, other: Test) -> Test:
    graver = max(one, other, key=_gravity)
    if graver.outcome not in BAD and (name := agreement.conflict(one, other)):
        return replace(
            graver, outcome="failed", message=f"two jobs disagree on {name!r} in this cell"
        )
    return graver


def _gravity(test: Test) -> tuple[bool, ...]:
    outcome = test.outcome
    return outcome in BAD, outcome == "flaky", outcome in GOOD, outcome != "not_run"
