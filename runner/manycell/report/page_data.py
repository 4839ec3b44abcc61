"""The data that the page's script draws. page/data.js describes each of its fields."""

import shlex
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from manycell.analysis.problems import CellFailure, FailedStage
from manycell.analysis.trends import PastResult, ResultChange
from manycell.model.history import PastCell, PastRun
from manycell.model.results import (
    OUTCOME_LETTERS,
    Binary,
    CellResult,
    Finding,
    Stage,
    compute_failure_signature,
)
from manycell.model.status import compute_exit_code
from manycell.report import failures
from manycell.report.contents import Contents, format_run_name, format_since
from manycell.report.failures import FailureEntry
from manycell.report.logs import LogExcerpt, read_log_excerpt
from manycell.report.problem_entries import ProblemEntry
from manycell.system.keys import compute_key
from manycell.system.process.output import shorten_middle

# These limits keep the page of a huge run small enough for a browser.
_MAX_EXPORTS = 200
_MAX_EARLIER_RUNS = 19
_MAX_WARNINGS = 2000
_MAX_PROBLEMS = 2000
_MAX_FAILURES = 10_000
_MAX_OTHER_ERRORS = 20
_MAX_WARNINGS_PER_PROBLEM = 3
_MAX_TEXT_LENGTH = 8000
_MAX_NOTE_LENGTH = 1000
_MAX_TOTAL_TEXT_LENGTH = 6_000_000
_MAX_MESSAGE_LENGTH_WHEN_FULL = 200
_MAX_TOTAL_LOG_LENGTH = 3_000_000

_PROBLEM_ID_LENGTH = 8

_JsonObject = dict[str, object]


def encode_page_data(contents: Contents, reports: Path) -> str:
    """Return the page's data as JSON. The logs that it quotes are read from `reports`."""
    data = _PageDataBuilder(contents).build_data(reports)
    return msgspec.json.encode(data).decode()


class _TextTable:
    """Cells repeat each other, so each text is stored once and referred to by its index."""

    def __init__(self) -> None:
        self.indexes = {"": 0}
        self.total_length = 0

    def add(self, text: str) -> int:
        """Store a text if it is new, and return its index."""
        if text not in self.indexes:
            self.indexes[text] = len(self.indexes)
            self.total_length += len(text)
        return self.indexes[text]


class _PageDataBuilder:
    """Turns a report's contents into JSON objects that refer to tests and texts by index."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._problems = contents.problems[:_MAX_PROBLEMS]
        self._texts = _TextTable()
        self._test_indexes = {
            suite_and_id: index for index, suite_and_id in enumerate(contents.condensed_run.tests)
        }
        self._cell_indexes = {result.id: index for index, result in enumerate(contents.run.cells)}

    def build_data(self, reports: Path) -> _JsonObject:
        """Return the whole of the page's data."""
        contents = self._contents
        run = contents.run
        # The failures come first, so that the room for texts goes to theirs.
        described_failures = self._describe_failures()
        described_cells = self._describe_cells()
        all_runs = [*contents.trends.earlier_runs, contents.condensed_run]
        return {
            "headline": failures.format_headline(run),
            "exit": int(compute_exit_code(run)),
            "run": {"project": run.project, "seconds": run.seconds, "seed": run.seed},
            "selection": shlex.join(run.selection),
            "caution": failures.format_mixed_commits_warning(run),
            "snippets": run.snippets,
            "runs": [_describe_run(past_run) for past_run in all_runs],
            "letters": {letter: outcome for outcome, letter in OUTCOME_LETTERS.items()},
            "tests": contents.condensed_run.tests,
            "cells": described_cells,
            "problems": [self._describe_problem(problem) for problem in self._problems],
            "problem_count": len(contents.problems),
            "failures": described_failures,
            "shortfalls": contents.shortfalls,
            "logs": _read_log_excerpts(contents, reports),
            "warnings": contents.warnings[:_MAX_WARNINGS],
            "warning_count": len(contents.warnings),
            "changes": [self._describe_change(change) for change in contents.changes],
            "flaky": contents.trends.flaky_tests,
            "series": contents.series,
            "texts": list(self._texts.indexes),
        }

    def _get_test_index(self, failure: CellFailure) -> int | None:
        """Return the index of a failed test, or None for a failed stage."""
        if isinstance(failure, FailedStage):
            return None
        return self._test_indexes[failure.test.suite, failure.test.id]

    def _describe_failures(self) -> list[_JsonObject]:
        """Describe each problem's first failure, and then the others while there is room."""
        first_entries = []
        other_entries = []
        for problem_index, problem in enumerate(self._problems):
            first_entries.append((problem_index, problem.first))
            for entry in problem.entries[1:]:
                other_entries.append((problem_index, entry))
        shown_entries = (first_entries + other_entries)[:_MAX_FAILURES]
        return [self._describe_failure(entry, index) for index, entry in shown_entries]

    def _describe_failure(self, entry: FailureEntry, problem_index: int) -> _JsonObject:
        failure = entry.failure
        if isinstance(failure, FailedStage):
            stage_name = failure.stage.name
        else:
            stage_name = f"test:{failure.test.suite}"
        return {
            "cell": entry.cell_id,
            "stage": stage_name,
            "texts": self._add_failure_texts(failure),
            "place": entry.place,
            "location": failure.record.location,
            "rerun": entry.rerun_command,
            "problem": problem_index,
            "test": self._get_test_index(failure),
        }

    def _add_failure_texts(self, failure: CellFailure) -> list[int]:
        """Store a failure's message and, if there is room, its details and its output."""
        texts = failures.get_failure_texts(failure.record)
        if self._texts.total_length >= _MAX_TOTAL_TEXT_LENGTH:
            return [self._texts.add(texts.message[:_MAX_MESSAGE_LENGTH_WHEN_FULL])]
        if texts.details == texts.message:
            texts = texts._replace(details="")
        return [self._texts.add(shorten_middle(text, _MAX_TEXT_LENGTH)) for text in texts]

    def _describe_cells(self) -> list[_JsonObject]:
        contents = self._contents
        described_cells = []
        for index, cell_result in enumerate(contents.run.cells):
            condensed_cell = contents.condensed_run.cells[index]
            past_results = contents.trends.past_results[index]
            described_cells.append(self._describe_cell(cell_result, condensed_cell, past_results))
        return described_cells

    def _describe_cell(
        self, cell_result: CellResult, condensed_cell: PastCell, past_results: list[PastResult]
    ) -> _JsonObject:
        past_outcomes = [
            (past_result.run_index, self._texts.add(past_result.outcomes))
            for past_result in past_results[-_MAX_EARLIER_RUNS:]
        ]
        milliseconds = [0] * len(self._test_indexes)
        notes = {}
        for test in cell_result.tests:
            test_index = self._test_indexes[test.suite, test.id]
            milliseconds[test_index] = round(test.seconds * 1000)
            if test.outcome != "passed" and test.message:
                notes[test_index] = self._texts.add(shorten_middle(test.message, _MAX_NOTE_LENGTH))
        return {
            **asdict(cell_result),
            # The page has the tests and the warnings in more compact forms.
            "tests": [],
            "warnings": [],
            "label": failures.format_status(cell_result),
            "rerun": shlex.join(cell_result.rerun),
            "counts": failures.format_outcome_counts(cell_result),
            "stages": [asdict(replace(stage, output="")) for stage in cell_result.stages],
            "binaries": [_describe_binary(binary) for binary in cell_result.binaries],
            "milliseconds": milliseconds,
            "notes": notes,
            "outcomes": condensed_cell.outcomes,
            "past": past_outcomes,
        }

    def _describe_problem(self, problem: ProblemEntry) -> _JsonObject:
        first_failure = problem.first.failure
        last_pass = self._contents.trends.find_last_pass(
            self._cell_indexes[first_failure.cell_result.id],
            first_failure.name,
            self._get_test_index(first_failure),
        )
        test_indexes = [self._get_test_index(entry.failure) for entry in problem.entries]
        other_errors = problem.other_errors
        return {
            "id": _compute_problem_id(first_failure),
            "tests": [index for index in dict.fromkeys(test_indexes) if index is not None],
            "failure_count": len(problem.entries),
            "last_pass": last_pass,
            "kind": problem.title.kind,
            "error": problem.title.error[:_MAX_NOTE_LENGTH],
            "cells": problem.cell_ids,
            "place": problem.place,
            "findings": [_describe_finding(finding, problem) for finding in problem.findings],
            "other_errors": [
                self._describe_other_error(entry) for entry in other_errors[:_MAX_OTHER_ERRORS]
            ],
            "other_error_count": len(other_errors),
            "warnings": problem.warnings[:_MAX_WARNINGS_PER_PROBLEM],
            "warning_count": len(problem.warnings),
            "explain": problem.explain_command,
        }

    def _describe_other_error(self, entry: FailureEntry) -> list[object]:
        test_index = self._get_test_index(entry.failure)
        return [entry.cell_id, test_index, entry.error_line[:_MAX_NOTE_LENGTH]]

    def _describe_change(self, change: ResultChange) -> _JsonObject:
        return {**asdict(change), "when": format_since(change, self._contents.trends)}


def _describe_run(past_run: PastRun) -> _JsonObject:
    return {
        "started": past_run.started,
        "commit": past_run.commit,
        "dirty": past_run.dirty,
        "title": past_run.commit_title,
        "name": format_run_name(past_run),
    }


def _describe_binary(binary: Binary) -> _JsonObject:
    exports = binary.exports
    return {**asdict(binary), "exports": exports[:_MAX_EXPORTS], "export_count": len(exports)}


def _describe_finding(finding: Finding, problem: ProblemEntry) -> _JsonObject:
    return {**asdict(finding), "cells": [], "tests": [], "scope": problem.format_scope(finding)}


def _compute_problem_id(first_failure: CellFailure) -> str:
    """Return the id in a problem's URL, which must not lead to another one in a later report."""
    if isinstance(first_failure, FailedStage):
        stage = first_failure.stage
        key = compute_key("", stage.name, stage.location, "", compute_failure_signature(stage))
    else:
        test = first_failure.test
        key = compute_key(
            test.suite,
            test.id,
            test.location,
            test.native_location,
            compute_failure_signature(test),
        )
    return key[:_PROBLEM_ID_LENGTH]


def _read_log_excerpts(contents: Contents, reports: Path) -> dict[str, LogExcerpt]:
    """Return an excerpt of each failed stage's log by its path, while there is room.

    The logs of the failures that the page shows first have the first claim to that room.
    """
    failed_stages: list[tuple[CellResult, Stage]] = []
    for cell_result in contents.run.cells:
        for stage in cell_result.stages:
            if stage.status == "failed" and stage.log:
                failed_stages.append((cell_result, stage))
    first_logs = {problem.first.log for problem in contents.problems}
    urgent = [(result, stage) for result, stage in failed_stages if stage.log in first_logs]
    others = [(result, stage) for result, stage in failed_stages if stage.log not in first_logs]

    excerpts = {}
    total_length = 0
    for cell_result, stage in urgent + others:
        if total_length >= _MAX_TOTAL_LOG_LENGTH:
            break
        excerpt = read_log_excerpt(reports, cell_result, stage)
        if excerpt:
            excerpts[stage.log] = excerpt
            total_length += sum(len(line) for line in excerpt.lines)
    return excerpts
