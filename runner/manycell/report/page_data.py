"""The data that the page's script draws. page/data.js has its types."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict, replace

from manycell.model.history import PastRun
from manycell.model.results import LETTERS, CellResult, Test, signature
from manycell.model.status import exit_code
from manycell.report import failures, logs
from manycell.report.contents import Contents, ProblemEntry, revision, since_when
from manycell.report.failures import FailureEntry
from manycell.system.keys import compute_key
from manycell.system.process.output import shorten_middle

MOST_EXPORTS = 200
MOST_RUNS = 20
MOST_WARNINGS = 2000
MOST_PROBLEMS = 2000
MOST_FAILURES = 10_000
MOST_ERRORS = 20
LONGEST_TEXT = 8000
LONGEST_NOTE = 1000
ROOM_FOR_OUTPUT = 6_000_000
ROOM_FOR_LOGS = 3_000_000


class _Texts:
    """Cells repeat each other, so each text is stored once and referred to by its number."""

    def __init__(self) -> None:
        self.numbers = {"": 0}
        self.size = 0

    def __call__(self, text: str) -> int:
        if text not in self.numbers:
            self.numbers[text] = len(self.numbers)
            self.size += len(text)
        return self.numbers[text]


def of(contents: Contents, reports: Path) -> dict[str, object]:
    run = contents.run
    now = contents.now
    trends = contents.trends
    texts = _Texts()
    numbers = {test: number for number, test in enumerate(now.tests)}
    # Each problem's first failure comes before any problem's second, while there is room.
    problems = list(enumerate(contents.problems[:MOST_PROBLEMS]))
    entries = [(number, problem.first) for number, problem in problems]
    entries += [(number, entry) for number, problem in problems for entry in problem.failures[1:]]
    failed = [
        _failure(entry, texts)
        | {"problem": number, "test": numbers.get((entry.test.suite, entry.test.id))}
        for number, entry in entries[:MOST_FAILURES]
    ]
    parts = dict(_logs(contents, reports))
    cells = []
    for cell, own, seen in zip(run.cells, now.cells, trends.sightings, strict=True):
        past = [(each.run, texts(each.outcomes)) for each in seen[1 - MOST_RUNS :]]
        cells.append(_cell(cell, numbers, texts) | {"outcomes": own.outcomes, "past": past})
    return {
        "headline": failures.headline(run),
        "exit": int(exit_code(run)),
        "run": {"project": run.project, "seconds": run.seconds, "seed": run.seed},
        "selection": shlex.join(run.selection),
        "caution": failures.on_mixed_commits(run),
        "snippets": run.snippets,
        "runs": list(map(_run, [*trends.runs, now])),
        "letters": {letter: outcome for outcome, letter in LETTERS.items()},
        "tests": now.tests,
        "cells": cells,
        "problems": [_problem(problem, contents, numbers) for _, problem in problems],
        "problem_count": len(contents.problems),
        "failures": failed,
        "shortfalls": contents.shortfalls,
        "logs": parts,
        "warnings": contents.warnings[:MOST_WARNINGS],
        "warning_count": len(contents.warnings),
        "changes": [asdict(each) | {"when": since_when(each, trends)} for each in contents.changes],
        "flaky": trends.flaky,
        "series": contents.series,
        "texts": list(texts.numbers),
    }


def _run(past: PastRun) -> dict[str, object]:
    about = {"started": past.started, "commit": past.commit, "dirty": past.dirty}
    return about | {"title": past.commit_title, "name": revision(past)}


def _cell(
    cell: CellResult, numbers: dict[tuple[str, str], int], texts: _Texts
) -> dict[str, object]:
    binaries = [
        asdict(file) | {"exports": file.exports[:MOST_EXPORTS], "export_count": len(file.exports)}
        for file in cell.binaries
    ]
    milliseconds = [0] * len(numbers)
    notes = {}
    for test in cell.tests:
        milliseconds[number := numbers[test.suite, test.id]] = round(test.seconds * 1000)
        if test.outcome != "passed" and test.message:
            notes[number] = texts(shorten_middle(test.message, LONGEST_NOTE))
    return asdict(replace(cell, tests=[], warnings=[])) | {
        "label": failures.status(cell),
        "rerun": shlex.join(cell.rerun),
        "counts": failures.counts(cell),
        "stages": [asdict(replace(stage, output="")) for stage in cell.stages],
        "binaries": binaries,
        "milliseconds": milliseconds,
        "notes": notes,
    }


def _failure(entry: FailureEntry, texts: _Texts) -> dict[str, object]:
    test: Test = entry.test
    has_room = texts.size < ROOM_FOR_OUTPUT
    shown = [test.message, "" if test.details == test.message else test.details, test.output]
    shown = (
        [shorten_middle(text, LONGEST_TEXT) for text in shown] if has_room else [test.message[:200]]
    )
    return {
        "cell": entry.cell,
        "stage": f"test:{test.suite}" if test.suite else test.id,
        "texts": list(map(texts, shown)),
        "place": entry.place,
        "location": test.location,
        "rerun": entry.rerun,
    }


def _problem(
    problem: ProblemEntry, contents: Contents, numbers: dict[tuple[str, str], int]
) -> dict[str, object]:
    first = problem.first.test
    others = problem.other_errors
    cell = next(n for n, each in enumerate(contents.run.cells) if each.id == problem.first.cell)
    tests = dict.fromkeys((entry.test.suite, entry.test.id) for entry in problem.failures)
    return {
        # For its address, which must not lead to another problem in a later report.
        "id": compute_key(
            first.suite, first.id, first.location, first.native_location, signature(first)
        )[:8],
        "tests": [numbers[test] for test in tests if test in numbers],
        "failure_count": len(problem.failures),
        "last_pass": contents.trends.last_pass(
            cell, first.id, numbers.get((first.suite, first.id))
        ),
        "kind": problem.title[0],
        "error": problem.title[1][:LONGEST_NOTE],
        "cells": problem.cells,
        "place": problem.place,
        "findings": [
            asdict(replace(each, cells=[], tests=[])) | {"scope": problem.scope(each)}
            for each in problem.findings
        ],
        "other_errors": [
            (entry.cell, numbers.get((entry.test.suite, entry.test.id)), words[:LONGEST_NOTE])
            for entry, words in others[:MOST_ERRORS]
        ],
        "other_error_count": len(others),
        "warnings": problem.warnings[:3],
        "warning_count": len(problem.warnings),
        "explain": problem.explain,
    }


def _logs(contents: Contents, reports: Path) -> Iterator[tuple[str, logs.LogPart]]:
    leading = {problem.first.log for problem in contents.problems}
    room = ROOM_FOR_LOGS
    failed = [(cell, s) for cell in contents.run.cells for s in cell.stages if s.status == "failed"]
    for cell, stage in sorted(failed, key=lambda pair: pair[1].log not in leading):
        if room > 0 and stage.log and (part := logs.part(reports, cell, stage)):
            room -= sum(map(len, part.lines))
            yield stage.log, part
