"""timings.json, and the same benchmarks for github-action-benchmark."""

from manycell.model.results import Run

FORMAT = 1


def timings(run: Run) -> object:
    cells = [
        {
            "id": cell.id,
            "axes": cell.axes,
            "compiler": cell.facts.get("compiler"),
            "flags": cell.flags,
            "asserts": cell.asserts,
            "runtime": cell.runtime,
            "machine": cell.machine,
            "cached": cell.cached,
            "seconds": round(cell.seconds, 3),
            "waiting_seconds": round(cell.waiting_seconds, 3),
            "stages": {stage.name: stage.seconds for stage in cell.stages},
            "benchmarks": cell.benchmarks,
        }
        for cell in run.cells
    ]
    return {"format": FORMAT, "started": run.started, "seconds": run.seconds, "cells": cells}


def for_github_action(run: Run) -> object:
    return [
        {
            "name": f"{cell.id} {benchmark.id}"
            + (" (asserts)" if "-UNDEBUG" in cell.flags else ""),
            "unit": "ns",
            "value": round(benchmark.median_seconds * 1e9, 3),
            "range": f"± {benchmark.iqr_seconds * 1e9 / 2:.3f}",
            "extra": f"{cell.facts.get('compiler')} {' '.join(cell.flags)}\n"
            f"{cell.runtime} on {cell.machine}",
        }
        for cell in run.cells
        for benchmark in cell.benchmarks
    ]
