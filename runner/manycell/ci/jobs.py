"""Sharing a matrix's cells among CI jobs."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from manycell.config.file import Matrix
from manycell.config.project import RUNNERS
from manycell.system.errors import UsageError, suggest

USUAL_LABELS: dict[str, dict[str, tuple[str, ...]]] = {
    "github": {
        "linux": ("ubuntu-24.04",),
        "linux-arm": ("ubuntu-24.04-arm",),
        "windows": ("windows-2025",),
        "macos": ("macos-15",),
        "macos-intel": ("macos-15-intel",),
    },
    "gitlab": {
        "linux": (),
        "windows": ("saas-windows-medium-amd64",),
        "macos": ("saas-macos-medium-m1",),
    },
}
MOST_JOBS = 256
FEWEST_CELLS = 4
"""A job fetches its tools anew, so it should have several cells to use them for."""


@dataclass(frozen=True)
class Job:
    name: str
    runner: str
    labels: tuple[str, ...]
    cells: list[str]


def labels(matrix: Matrix, service: str) -> dict[str, tuple[str, ...]]:
    """An empty list in the file means that there is no such runner. Linux is always there."""
    merged = USUAL_LABELS[service] | matrix.project.ci.runners
    return {"linux": USUAL_LABELS[service]["linux"]} | {
        name: it for name, it in merged.items() if it
    }


def _suitable(axes: Mapping[str, str]) -> list[str]:
    """Best first. A Linux runner has MinGW and Wine, and can at least report the rest."""
    gpu, arm = axes["cuda"] != "none", axes["arch"] == "arm"
    if axes["compiler"].startswith("msvc"):
        return [*(["windows-gpu"] if gpu else []), "windows"]
    if axes["os"] == "macos":
        return ["macos" if arm else "macos-intel"]
    if axes["os"] == "linux" and arm and axes["bits"] == "64":
        return ["linux-arm"]
    return ["gpu"] if gpu else []


def of(matrix: Matrix, service: str) -> list[Job]:
    known, groups = labels(matrix, service), defaultdict(list)
    for cell in matrix.cells:
        groups[next((it for it in _suitable(cell.axes) if it in known), "linux")].append(cell.id)
    jobs = []
    for runner, cells in groups.items():
        most = max(1, min(matrix.project.ci.jobs, MOST_JOBS // len(RUNNERS)))
        # Neighbours in the matrix tend to share their tools.
        size = max(FEWEST_CELLS, math.ceil(len(cells) / most))
        for number, start in enumerate(range(0, len(cells), size), 1):
            jobs.append(
                Job(f"{runner}-{number}", runner, known[runner], cells[start : start + size])
            )
    return jobs


def cells_of(matrix: Matrix, name: str) -> list[str]:
    """`name` is the service and the job, as in github/linux-1."""
    every = {
        f"{service}/{job.name}": job.cells
        for service in USUAL_LABELS
        for job in of(matrix, service)
    }
    if name not in every:
        raise UsageError(f"this matrix has no CI job '{name}'. {suggest(name, every)}")
    return every[name]
