"""timings.json, and benchmarks.json with the same benchmarks for github-action-benchmark."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from manycell.model.results import Benchmark, CellResult, Run

_TIMINGS_FORMAT = 1
_NANOSECONDS_PER_SECOND = 1e9


def encode_timings(run: Run) -> bytes:
    """Return the content of timings.json."""
    timings = {
        "format": _TIMINGS_FORMAT,
        "started": run.started,
        "seconds": run.seconds,
        "cells": [_describe_cell_timings(cell_result) for cell_result in run.cells],
    }
    return msgspec.json.format(msgspec.json.encode(timings))


def _describe_cell_timings(cell_result: CellResult) -> dict[str, object]:
    return {
        "id": cell_result.id,
        "axes": cell_result.axes,
        "compiler": cell_result.facts.get("compiler"),
        "flags": cell_result.flags,
        "asserts": cell_result.asserts,
        "runtime": cell_result.runtime,
        "machine": cell_result.machine,
        "cached": cell_result.cached,
        "seconds": round(cell_result.seconds, 3),
        "waiting_seconds": round(cell_result.waiting_seconds, 3),
        "stages": {stage.name: stage.seconds for stage in cell_result.stages},
        "benchmarks": cell_result.benchmarks,
    }


def encode_github_benchmarks(run: Run) -> bytes:
    """Return the content of benchmarks.json."""
    entries: list[dict[str, object]] = []
    for cell_result in run.cells:
        uses = Counter(benchmark.id for benchmark in cell_result.benchmarks)
        for benchmark in cell_result.benchmarks:
            name = f"{cell_result.id} {benchmark.id}"
            if uses[benchmark.id] > 1:
                name += f" ({benchmark.suite})"
            entries += _describe_github_benchmark(name, cell_result, benchmark)
    return msgspec.json.encode(entries)


def _describe_github_benchmark(
    name: str, cell_result: CellResult, benchmark: Benchmark
) -> Iterator[dict[str, object]]:
    """Yield an entry for a benchmark's time, and one for its count."""
    if "-UNDEBUG" in cell_result.flags:
        name += " (asserts)"
    half_range = benchmark.iqr_seconds * _NANOSECONDS_PER_SECOND / 2
    compiler = cell_result.facts.get("compiler")
    flags = " ".join(cell_result.flags)
    extra = f"{compiler} {flags}\n{cell_result.runtime} on {cell_result.machine}"
    if cell_result.cached:
        extra += "\ncached: measured in an earlier run"
    if benchmark.median_seconds is not None:
        yield {
            "name": name,
            "unit": "ns",
            "value": round(benchmark.median_seconds * _NANOSECONDS_PER_SECOND, 3),
            "range": f"± {half_range:.3f}",
            "extra": extra,
        }
    if benchmark.instructions is not None:
        yield {
            "name": f"{name} (instructions)",
            "unit": "instructions",
            "value": benchmark.instructions,
            "extra": extra,
        }
