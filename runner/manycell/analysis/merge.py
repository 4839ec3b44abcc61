"""One run from the runs of several jobs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from manycell import __version__
from manycell.analysis import agreement
from manycell.analysis.findings import updated
from manycell.axes import ARCH, Cell, append_axes_hash
from manycell.model.failures import Failure, Kind
from manycell.model.results import BAD, FORMAT, GOOD, CellResult, Run, Test
from manycell.model.status import judged

_FULLNESS = ("missing", "skipped", "interrupted", "built", "partial", "passed", "failed")
Reported = tuple[int, CellResult]
"""The number of a job, and what it says of a cell."""


def merge_runs(runs: Sequence[Run], expected: Sequence[Cell]) -> tuple[Run, list[int | None]]:
    """The merged run, and for each of its cells the run whose stages and logs it has."""
    reported: dict[object, list[Reported]] = defaultdict(list)
    for number, run in enumerate(runs):
        for cell in run.cells:
            # A job's own majority does not count: the merged run has another.
            reported[cell.key].append((number, judged(agreement.alone(cell))))
    chosen = {key: _combine(results, runs) for key, results in reported.items()}
    # An id without `arch` means each host's own processor, so only the axes tell which cell it is.
    ordered: list[tuple[int | None, CellResult]] = []
    for listed in expected:
        reason = "no job reported this cell; run it, and merge its reports too"
        absent = CellResult(listed.id, listed.axes, "missing", reason)
        origin, cell = chosen.pop(absent.key, (None, absent))
        ordered.append((origin, replace(cell, id=listed.id)))
    ordered += chosen.values()
    merged = Run(
        FORMAT,
        runs[0].seed if runs else 0,
        list(_with_own_ids([cell for _, cell in ordered])),
        updated([], [each for run in runs for each in run.findings if each.is_by_experiment]),
        started=max((run.started for run in runs), default=datetime.now(UTC).isoformat()),
        seconds=max((run.seconds for run in runs), default=0),
        build_only=all(run.build_only for run in runs),
        selection=list(dict.fromkeys(word for run in runs for word in run.selection)),
        version=__version__,
        ignored_by=sorted({name for run in runs for name in run.ignored_by}),
        project=next((run.project for run in runs if run.project), ""),
        untracked="".join(sorted({run.untracked for run in runs})),
        dirty=any(run.dirty for run in runs),
        snippets={place: lines for run in runs for place, lines in run.snippets.items()},
    )
    if len(commits := {run.commit: run.commit_title for run in runs if run.commit}) == 1:
        merged = replace(merged, commit=min(commits), commit_title=min(commits.values()))
    if len(mixed := {*commits, *(each for run in runs for each in run.mixed_commits)}) > 1:
        merged = replace(merged, commit=None, commit_title="", mixed_commits=sorted(mixed))
    return merged, [origin for origin, _ in ordered]


def _with_own_ids(cells: list[CellResult]) -> Iterator[CellResult]:
    ids = {cell.id for cell in cells}
    taken = set[str]()
    for cell in cells:
        if cell.id in taken:
            name = f"{cell.id}-{Cell(cell.id, cell.axes)[ARCH]}"
            cell = replace(
                cell, id=append_axes_hash(name, cell.axes) if name in taken | ids else name
            )
        taken.add(cell.id)
        yield cell


def _combine(results: list[Reported], runs: Sequence[Run]) -> tuple[int | None, CellResult]:
    """The fullest result, unless one failed; with every test that any of them ran."""

    def weight(entry: Reported) -> tuple[int, bool]:
        return _FULLNESS.index(entry[1].status), entry[1].runtime == "native"

    (number, best), *others = sorted(results, key=weight, reverse=True)
    tests = {(test.suite, test.id): test for test in best.tests}
    timings = {(timing.suite, timing.id): timing for timing in best.benchmarks}
    stages = list(best.stages)
    for _, other in others:
        for test in other.tests:
            known = tests.get(key := (test.suite, test.id))
            tests[key] = _graver(known, test) if known else test
        own = {stage.name for stage in stages if stage.status != "interrupted"}
        for stage in other.stages:
            broke = stage.status == "failed" and stage.message
            if broke or (stage.suite and stage.name not in own):
                stages.append(replace(stage, log=""))
        for timing in other.benchmarks if other.machine == best.machine else ():
            timings.setdefault((timing.suite, timing.id), timing)
    jobs = [(runs[number], cell) for number, cell in results]
    finished = any(cell.finished for _, cell in jobs) and all(_made_up(*job, jobs) for job in jobs)
    stages = [stage for stage in stages if stage.status != "interrupted" or not finished]
    cell = replace(best, stages=stages, tests=[*tests.values()], benchmarks=[*timings.values()])
    if (cell := judged(replace(cell, finished=finished))).status == "interrupted":
        reason = "its job ended before the cell did; run it again"
        cell = replace(cell, status="missing", reason=reason)
    return number, cell


def _made_up(run: Run, cell: CellResult, jobs: list[tuple[Run, CellResult]]) -> bool:
    """Whether all that a job set out to do in the cell was done, by it or by others."""
    suites, words = _scope(run, cell)
    begun = {stage.suite for stage in cell.stages if stage.suite and stage.status == "interrupted"}
    undone = begun | ({"*"} if suites is None else set(suites))
    for other_run, other in jobs:
        other_suites, other_words = _scope(other_run, other)
        if other_words in ([], words):
            ran = [
                stage for stage in other.stages if stage.status not in ("interrupted", "skipped")
            ]
            undone -= {stage.suite for stage in ran}
            # What one host could not run, another may have been about to.
            if other.finished and (other_run.host == run.host or other.status == "passed"):
                undone -= undone - begun if other_suites is None else set(other_suites)
    return cell.finished or not undone


def _scope(run: Run, cell: CellResult) -> tuple[list[str] | None, list[str]]:
    """The suites of a job, where they are known, and the words that narrowed them."""
    named = list[str]()
    words = run.selection
    while words[:1] == ["--suite"]:
        named = [*named, *words[1:2]]
        words = words[2:]
    if cell.suites is not None or run.build_only:
        return cell.suites or [], words
    return named or None, words


def _graver(one: Test, other: Test) -> Test:
    graver = max(one, other, key=_gravity)
    if graver.outcome not in BAD and (name := agreement.conflict(one, other)):
        message = f"two jobs disagree on {name!r} in this cell"
        failure = Failure(Kind.DISAGREEMENT, name)
        return replace(graver, outcome="failed", message=message, failure=failure)
    return graver


def _gravity(test: Test) -> tuple[bool, ...]:
    outcome = test.outcome
    return outcome in BAD, outcome == "flaky", outcome in GOOD, outcome != "not_run"
