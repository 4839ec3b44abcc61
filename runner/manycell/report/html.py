"""index.html: one file with its data, style and script inside. The script builds the page."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from manycell.analysis.trends import Trends
from manycell.model.history import PastRun
from manycell.model.results import LETTERS, CellResult, Run
from manycell.model.status import exit_code
from manycell.report import failures
from manycell.report.failures import FailureEntry
from manycell.system.process.output import shorten

_PARTS = Path(__file__).with_name("page")
MOST_WITH_OUTPUT, MOST_FAILURES, MOST_EXPORTS = 1000, 20_000, 200


def _cell(cell: CellResult, outcomes: str) -> dict[str, object]:
    binaries = [
        asdict(file) | {"exports": file.exports[:MOST_EXPORTS], "export_count": len(file.exports)}
        for file in cell.binaries
    ]
    noted = [test for test in cell.tests if test.outcome in ("skipped", "xfailed", "flaky")]
    return asdict(replace(cell, tests=[])) | {
        "label": failures.status(cell),
        "counts": failures.counts(cell),
        "outcomes": outcomes,
        "binaries": binaries,
        "notes": {test.id: test.message[:300] for test in noted[:200]},
    }


def _failure(entry: FailureEntry, limit: int) -> dict[str, object]:
    test = entry.test
    shown = {"cell": entry.cell, "why": entry.why, "rerun": entry.rerun, "log": entry.log}
    names = "suite", "outcome", "message", "location", "native_location"
    shown |= {name: getattr(test, name) for name in names}
    for name in ("details", "output"):
        shown[name] = shorten(getattr(test, name), limit) if limit else ""
    return {**shown, "name": test.id}


def page(run: Run, now: PastRun, failed: Sequence[FailureEntry], trends: Trends) -> str:
    data = {
        "headline": failures.headline(run),
        "exit": int(exit_code(run)),
        "run": replace(run, cells=[], findings=[]),
        "letters": {letter: outcome for outcome, letter in LETTERS.items()},
        "tests": now.tests,
        "cells": [
            _cell(cell, past.outcomes) for cell, past in zip(run.cells, now.cells, strict=True)
        ],
        "findings": run.findings,
        "failures": [
            _failure(entry, 8000 if n < MOST_WITH_OUTPUT else 0)
            for n, entry in enumerate(failed[:MOST_FAILURES])
        ],
        "failure_count": len(failed),
        "changes": trends.changes[:MOST_FAILURES],
        "history": trends.timings,
    }
    # No "<" is left, so no text of a test can end the element that holds the data.
    encoded = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    script = "".join(file.read_text("utf-8") for file in sorted(_PARTS.glob("*.js")))
    parts = {
        "style": (_PARTS / "style.css").read_text("utf-8"),
        "script": script,
        "hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "data": encoded,
    }
    return (_PARTS / "index.html").read_text("utf-8").format_map(parts)
