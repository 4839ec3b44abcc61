"""Sharing a matrix's cells among CI jobs."""

import math
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from manycell.axes import COMPILER, CUDA, Cell
from manycell.config.file import Matrix
from manycell.platforms.runners import GENERAL, HOSTED, PAID, RUNNERS
from manycell.system.errors import UsageError, suggest
from manycell.system.words import some

MOST_JOBS = 256
FEWEST_CELLS = 4
"""A job fetches its tools anew, so it should have several cells to use them for."""


class CiJob(Struct, frozen=True):
    name: str
    runner: str
    labels: tuple[str, ...]
    cells: list[str]


def labels(matrix: Matrix, service: str) -> dict[str, tuple[str, ...]]:
    """An empty list in the file means that there is no such runner. Linux is always there."""
    merged = HOSTED[service] | matrix.project.ci.runners
    present = {name: tags for name, tags in merged.items() if tags}
    return {GENERAL: HOSTED[service][GENERAL]} | present


def _suitable(cell: Cell) -> list[str]:
    """Best first."""
    if runner := cell[COMPILER].ci_runner:
        return [f"{runner}-gpu", runner] if cell[CUDA] else [runner]
    return [cell.platform.ci_runner or ("gpu" if cell[CUDA] else GENERAL)]


def of(matrix: Matrix, service: str) -> list[CiJob]:
    known = labels(matrix, service)
    groups = defaultdict(list)
    for cell in matrix.cells:
        groups[next((name for name in _suitable(cell) if name in known), GENERAL)].append(cell.id)
    jobs = []
    for runner, cells in groups.items():
        most = max(1, min(matrix.project.ci.jobs, MOST_JOBS // len(RUNNERS)))
        # Neighbours in the matrix tend to share their tools.
        size = max(FEWEST_CELLS, math.ceil(len(cells) / most))
        for number, start in enumerate(range(0, len(cells), size), 1):
            share = cells[start : start + size]
            jobs.append(CiJob(f"{runner}-{number}", runner, known[runner], share))
    return jobs


def unpaid(matrix: Matrix, service: str) -> Iterator[str]:
    """A warning for each paid runner that cells would need, if the file says nothing about it."""
    for runner, tag in PAID.get(service, {}).items():
        cells = [cell.id for cell in matrix.cells if runner in _suitable(cell)]
        if cells and runner not in matrix.project.ci.runners:
            yield (
                f"no test will run in {some(cells, 3)}, because the hosted {runner} runners need a "
                f"paid plan. With one, add `ci: {{runners: {{{runner}: [{tag}]}}}}` to the matrix "
                f"file. `{runner}: []` ends this warning."
            )


def cells_of(matrix: Matrix, name: str) -> list[str]:
    """`name` is the service and the job, as in github/linux-1."""
    every = {
        f"{service}/{job.name}": job.cells for service in HOSTED for job in of(matrix, service)
    }
    if name not in every:
        raise UsageError(f"this matrix has no CI job '{name}'. {suggest(name, every)}")
    return every[name]
