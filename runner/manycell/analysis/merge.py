"""Merging the runs of several jobs, such as those of a CI pipeline, into one run."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from manycell import __version__
from manycell.analysis import agreement
from manycell.analysis.findings import merge_experiment_findings
from manycell.analysis.merge_cell import JobResult, MergedCell, merge_cell_results
from manycell.axes import ARCH, Cell, append_axes_hash
from manycell.model.results import (
    RESULTS_FORMAT,
    AxesKey,
    CellResult,
    Finding,
    Run,
    SourceSnippet,
    make_axes_key,
)
from manycell.model.status import update_cell_status


def merge_runs(runs: Sequence[Run], expected: Sequence[Cell]) -> tuple[Run, list[int | None]]:
    """Return the merged run, and for each of its cells the index of the run that has its logs.

    The expected cells come first. One that no run has is "missing", and its index is None.
    """
    merged_cells = _order_cells(_merge_reported_cells(runs), expected)
    results = _make_ids_unique([merged.result for merged in merged_cells])
    merged_run = _merge_run_fields(runs, results)
    merged_run = _add_commit(merged_run, runs)
    return merged_run, [merged.job_index for merged in merged_cells]


def _merge_reported_cells(runs: Sequence[Run]) -> dict[AxesKey, MergedCell]:
    """Return one result for each cell that any job has reported.

    An id without `arch` means each host's own processor, so only the axes tell which cell it is.
    """
    results_by_cell = defaultdict(list)
    for job_index, run in enumerate(runs):
        for result in run.cells:
            # The job's own majority in `cell.agree` does not count: the merged run has another.
            own_result = update_cell_status(agreement.restore_own_outcomes(result))
            job_result = JobResult(job_index=job_index, run=run, result=own_result)
            results_by_cell[result.axes_key].append(job_result)
    return {key: merge_cell_results(job_results) for key, job_results in results_by_cell.items()}


def _order_cells(reported: dict[AxesKey, MergedCell], expected: Sequence[Cell]) -> list[MergedCell]:
    """Return the expected cells under their expected ids, and then the other reported ones."""
    unexpected = dict(reported)
    ordered = []
    for cell in expected:
        merged = unexpected.pop(make_axes_key(cell.axes), None)
        if merged is None:
            ordered.append(_make_missing_cell(cell))
        else:
            renamed = replace(merged.result, id=cell.id)
            ordered.append(replace(merged, result=renamed))
    ordered += unexpected.values()
    return ordered


def _make_missing_cell(cell: Cell) -> MergedCell:
    result = CellResult(
        id=cell.id,
        axes=cell.axes,
        status="missing",
        reason="no job reported this cell; run it, and merge its reports too",
    )
    return MergedCell(result=result, job_index=None)


def _make_ids_unique(results: list[CellResult]) -> list[CellResult]:
    """Return the results, in which a cell whose id an earlier one has gets its processor added."""
    original_ids = {result.id for result in results}
    used_ids = set()
    unique = []
    for result in results:
        if result.id in used_ids:
            cell = Cell(result.id, result.axes)
            new_id = f"{cell.id}-{cell[ARCH]}"
            if new_id in used_ids or new_id in original_ids:
                new_id = append_axes_hash(new_id, cell.axes)
            result = replace(result, id=new_id)
        used_ids.add(result.id)
        unique.append(result)
    return unique


def _merge_run_fields(runs: Sequence[Run], results: list[CellResult]) -> Run:
    """Return a run of the given cells, with the other fields merged from the jobs' runs."""
    experiment_findings: list[Finding] = []
    ignored_by: set[str] = set()
    snippets: dict[str, SourceSnippet] = {}
    for run in runs:
        experiment_findings += [finding for finding in run.findings if finding.is_from_experiment]
        ignored_by.update(run.ignored_by)
        snippets |= run.snippets
    project_names = [run.project for run in runs if run.project]
    untracked_hashes = {run.untracked for run in runs}
    now = datetime.now(UTC).isoformat()
    return Run(
        format=RESULTS_FORMAT,
        seed=runs[0].seed if runs else 0,
        cells=results,
        findings=merge_experiment_findings([], experiment_findings),
        started=max((run.started for run in runs), default=now),
        seconds=max((run.seconds for run in runs), default=0),
        build_only=all(run.build_only for run in runs),
        selection=_merge_selections(runs),
        version=__version__,
        ignored_by=sorted(ignored_by),
        project=project_names[0] if project_names else "",
        dirty=any(run.dirty for run in runs),
        untracked="".join(sorted(untracked_hashes)),
        snippets=snippets,
    )


def _merge_selections(runs: Sequence[Run]) -> list[str]:
    """Return the words of each distinct selection, one selection after the other."""
    words: list[str] = []
    for selection in dict.fromkeys(tuple(run.selection) for run in runs):
        words += selection
    return words


def _add_commit(merged: Run, runs: Sequence[Run]) -> Run:
    """Return the merged run with the commit of its jobs or, if they differ, with the list."""
    runs_with_commit = [run for run in runs if run.commit]
    commits = set()
    for run in runs:
        if run.commit:
            commits.add(run.commit)
        # A job's run may itself be a merge.
        commits.update(run.mixed_commits)
    if len(commits) > 1:
        return replace(merged, mixed_commits=sorted(commits))
    if not runs_with_commit:
        return merged
    last_run = runs_with_commit[-1]
    return replace(merged, commit=last_run.commit, commit_title=last_run.commit_title)
