"""Where the registers, stack and shared memory of CUDA kernels differ, by toolkit or commit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from manycell.axes import COMPILER, CUDA
from manycell.model.history import PastRun, name_kernel_key
from manycell.model.results import AxesKey, CellResult, KernelUsage, Run, make_axes_key

_MEASURES = ("registers", "bytes of stack", "bytes of shared memory")


class KernelNote(NamedTuple):
    """One kernel whose usage differs, for one sm target."""

    name: str
    sm: str
    text: str
    """Such as "registers: 32 with CUDA 12.9, 40 with CUDA 13.0"."""
    cell_ids: list[str]
    since: int | None
    """For a change, the index of the earlier run. It is None for a difference between toolkits."""


def list_kernel_notes(run: Run, earlier_runs: Sequence[PastRun]) -> list[KernelNote]:
    """Return the changes since the last commit, and then the differences between toolkits."""
    notes = [*_list_changes(run, earlier_runs), *_list_toolkit_differences(run.cells)]
    # Cells that differ in something else, such as their Python, mostly say the same.
    cell_ids: dict[tuple[str, str, str, int | None], list[str]] = defaultdict(list)
    for note in notes:
        cell_ids[note.name, note.sm, note.text, note.since] += note.cell_ids
    return [
        KernelNote(name, sm, text, list(dict.fromkeys(ids)), since)
        for (name, sm, text, since), ids in cell_ids.items()
    ]


def _list_changes(run: Run, earlier_runs: Sequence[PastRun]) -> Iterable[KernelNote]:
    for result in run.cells:
        kernels = result.kernels
        baseline = _find_baseline(result, run, earlier_runs) if kernels else None
        if not baseline:
            continue
        index, earlier = baseline
        for kernel in kernels:
            before = earlier.get(name_kernel_key(kernel), kernel.figures)
            changes = [
                f"{measure}: {old} → {new}"
                for measure, old, new in zip(_MEASURES, before, kernel.figures, strict=True)
                if old != new
            ]
            if changes:
                yield KernelNote(kernel.name, kernel.sm, "; ".join(changes), [result.id], index)


def _find_baseline(
    result: CellResult, run: Run, earlier_runs: Sequence[PastRun]
) -> tuple[int, dict[str, tuple[int, int, int]]] | None:
    """Return the latest run that has built a cell at another commit, and the cell's kernels then.

    For uncommitted changes that can be the present commit. Without git it is any run.
    """
    for index in reversed(range(len(earlier_runs))):
        past = earlier_runs[index]
        if run.commit and past.clean_commit in (None, run.clean_commit):
            continue
        for past_cell in past.cells:
            if past_cell.kernels and make_axes_key(past_cell.axes) == result.axes_key:
                return index, past_cell.kernels
    return None


def _list_toolkit_differences(results: Sequence[CellResult]) -> Iterable[KernelNote]:
    """Compare the cells that differ only in their toolkit, and perhaps in the host's compiler."""
    usages: dict[tuple[AxesKey, str, str], list[tuple[CellResult, KernelUsage]]] = defaultdict(list)
    for result in results:
        others = {
            name: value
            for name, value in result.axes.items()
            if name not in (CUDA.name, COMPILER.name)
        }
        for kernel in result.kernels:
            usages[make_axes_key(others), kernel.name, kernel.sm].append((result, kernel))

    for (_, name, sm), built in usages.items():
        by_toolkit = {result.axes[CUDA.name]: kernel for result, kernel in built}
        differences = []
        for position, measure in enumerate(_MEASURES):
            figures = {toolkit: kernel.figures[position] for toolkit, kernel in by_toolkit.items()}
            if len(set(figures.values())) > 1:
                each = [
                    f"{figure} with CUDA {toolkit}" for toolkit, figure in sorted(figures.items())
                ]
                differences.append(f"{measure}: {', '.join(each)}")
        if differences:
            yield KernelNote(
                name, sm, "; ".join(differences), [result.id for result, _ in built], None
            )
