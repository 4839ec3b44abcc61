"""This module divides a matrix's cells among the jobs of a CI service ("github" or "gitlab")."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator

from msgspec import Struct

from manycell.axes import COMPILER, CUDA, GPU, Cell
from manycell.axes.gpu import EMULATED
from manycell.config.file import Matrix
from manycell.platforms.runners import (
    DEFAULT_RUNNER,
    HOSTED_RUNNER_LABELS,
    PAID_RUNNER_LABELS,
    RUNNER_KINDS,
)
from manycell.system.errors import UsageError, suggest_choice
from manycell.system.words import abbreviate_list

MAX_JOBS = 256
"""GitHub's limit on the number of jobs in one matrix."""
MIN_CELLS_PER_JOB = 4
"""The smallest batch of cells. Each job downloads its tools anew, which should be worth it."""
_MAX_CELLS_IN_WARNING = 3


class CiJob(Struct, frozen=True):
    """One job of a CI pipeline, with the cells that it runs."""

    name: str
    """The kind of runner and a number, such as "linux-1"."""
    runner: str
    """The kind of runner, such as "linux" or "macos"."""
    labels: tuple[str, ...]
    """The labels (GitHub) or tags (GitLab) that select the runner."""
    cell_ids: list[str]


def plan_jobs(matrix: Matrix, service: str) -> list[CiJob]:
    """Return the jobs that together run each cell of the matrix exactly once."""
    labels_by_runner = get_runner_labels(matrix, service)
    cell_ids_by_runner = defaultdict(list)
    for cell in matrix.cells:
        runner = _choose_runner(cell, labels_by_runner)
        cell_ids_by_runner[runner].append(cell.id)

    max_jobs_per_runner = min(matrix.project.ci.jobs, MAX_JOBS // len(RUNNER_KINDS))
    jobs = []
    for runner, cell_ids in cell_ids_by_runner.items():
        batches = _split_into_batches(cell_ids, max_jobs_per_runner)
        for number, batch in enumerate(batches, start=1):
            job = CiJob(f"{runner}-{number}", runner, labels_by_runner[runner], batch)
            jobs.append(job)
    return jobs


def get_runner_labels(matrix: Matrix, service: str) -> dict[str, tuple[str, ...]]:
    """Return the labels of each kind of runner that the project can use.

    The matrix file overrides the service's hosted runners, and turns one off with an empty list.
    The general Linux runner cannot be turned off.
    """
    hosted_labels = HOSTED_RUNNER_LABELS[service]
    configured_labels = hosted_labels | matrix.project.ci.runners
    labels_by_runner = {DEFAULT_RUNNER: hosted_labels[DEFAULT_RUNNER]}
    for runner, labels in configured_labels.items():
        if labels:
            labels_by_runner[runner] = labels
    return labels_by_runner


def _choose_runner(cell: Cell, available_runners: Collection[str]) -> str:
    for runner in _list_suitable_runners(cell):
        if runner in available_runners:
            return runner
    return DEFAULT_RUNNER


def _list_suitable_runners(cell: Cell) -> list[str]:
    """Return the kinds of runner that suit a cell, the best first."""
    compiler_runner = cell[COMPILER].ci_runner
    if compiler_runner and cell[CUDA]:
        return [f"{compiler_runner}-gpu", compiler_runner]
    if compiler_runner:
        return [compiler_runner]
    if cell.platform.ci_runner:
        return [cell.platform.ci_runner]
    # clang-cl's kernels are only loaded, under Wine.
    if cell[CUDA] and cell[GPU] != EMULATED and not cell[COMPILER].stands_in_for_cl:
        return ["gpu"]
    return [DEFAULT_RUNNER]


def _split_into_batches(cell_ids: list[str], max_batches: int) -> list[list[str]]:
    """Cut a list of cells into consecutive parts, since neighbours tend to share their tools."""
    even_size = math.ceil(len(cell_ids) / max(1, max_batches))
    size = max(MIN_CELLS_PER_JOB, even_size)
    return [cell_ids[start : start + size] for start in range(0, len(cell_ids), size)]


def find_paid_runner_warnings(matrix: Matrix, service: str) -> Iterator[str]:
    """Yield a warning for each paid runner that cells need and the matrix file does not mention."""
    for runner, label in PAID_RUNNER_LABELS.get(service, {}).items():
        if runner in matrix.project.ci.runners:
            continue
        cell_ids = [cell.id for cell in matrix.cells if runner in _list_suitable_runners(cell)]
        if not cell_ids:
            continue
        affected_cells = abbreviate_list(cell_ids, _MAX_CELLS_IN_WARNING)
        yield (
            f"no test will run in {affected_cells}, because the hosted {runner} runners need a "
            f"paid plan. With one, add `ci: {{runners: {{{runner}: [{label}]}}}}` to the matrix "
            f"file. `{runner}: []` ends this warning."
        )


def list_job_cell_ids(matrix: Matrix, full_job_name: str) -> list[str]:
    """Return the ids of the cells of a job that is named with its service, as in github/linux-1."""
    cell_ids_by_job = {}
    for service in HOSTED_RUNNER_LABELS:
        for job in plan_jobs(matrix, service):
            cell_ids_by_job[f"{service}/{job.name}"] = job.cell_ids
    if full_job_name not in cell_ids_by_job:
        suggestion = suggest_choice(full_job_name, cell_ids_by_job)
        raise UsageError(f"this matrix has no CI job '{full_job_name}'. {suggestion}")
    return cell_ids_by_job[full_job_name]
