"""The data that the page's script draws. page/data.js describes each of its fields."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from manycell.analysis.changes import ResultChange
from manycell.analysis.earlier import CellPart, KnownCell
from manycell.analysis.grouping import summarise_error
from manycell.analysis.kernels import KernelNote
from manycell.analysis.problems import CellFailure, FailedStage
from manycell.analysis.series import SeriesKey
from manycell.analysis.verdicts import CellVerdicts, find_last_pass
from manycell.model.comparison import ComparisonReport
from manycell.model.history import NO_RECORD_LETTER, PastRun
from manycell.model.results import (
    FAILING_OUTCOMES,
    OUTCOME_LETTERS,
    Binary,
    CellResult,
    Finding,
    Run,
    Stage,
)
from manycell.model.status import compute_exit_code
from manycell.report import comparisons, failures, page_selectors
from manycell.report.command_lines import build_run_command, spell_filters
from manycell.report.contents import Contents, format_change_note, format_run_name, format_when
from manycell.report.failures import FailureEntry
from manycell.report.known_problems import find_known_problems
from manycell.report.page_logs import PageLogs, collect_page_logs
from manycell.report.problem_entries import ProblemEntry
from manycell.system.keys import compute_key
from manycell.system.process.output import shorten_middle

# These limits keep the page of a huge run small enough for a browser.
_MAX_EXPORTS = 200
_MAX_EARLIER_RUNS = 19
_MAX_KERNELS = 500
_MAX_WARNINGS = 2000
_MAX_PROBLEMS = 2000
_MAX_FAILURES = 10_000
_MAX_OTHER_ERRORS = 20
_MAX_WARNINGS_PER_PROBLEM = 3
_MAX_TEXT_LENGTH = 8000
_MAX_NOTE_LENGTH = 1000
_MAX_TOTAL_TEXT_LENGTH = 6_000_000
_MAX_MESSAGE_LENGTH_WHEN_FULL = 200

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
        self._known = find_known_problems(contents)
        self._problems = self._known.problems[:_MAX_PROBLEMS]
        self._all_runs = contents.all_runs
        self._past_by_result: dict[tuple[str, int | None], CellVerdicts] = {}
        self._texts = _TextTable()
        self._test_indexes = {
            suite_and_id: index for index, suite_and_id in enumerate(contents.condensed_run.tests)
        }

    def build_data(self, reports: Path) -> _JsonObject:
        """Return the whole of the page's data."""
        contents = self._contents
        run = contents.run
        # The failures come first, so that the room for texts goes to theirs.
        shown_entries = self._choose_failures()
        page_logs = self._collect_logs(reports, [entry for _, entry in shown_entries])
        described_failures = [
            self._describe_failure(entry, problem_index, page_logs)
            for problem_index, entry in shown_entries
        ]
        selectable = [
            page_selectors.list_selectable_values(cell.result) for cell in contents.known_cells
        ]
        described_cells = [
            self._describe_cell(cell, values)
            for cell, values in zip(contents.known_cells, selectable, strict=True)
        ]
        own_problems = [
            problem
            for problem in self._known.problems
            if self._known.get_earlier_index(problem.first) is None
        ]
        return {
            "headline": failures.format_headline(run),
            "exit": int(compute_exit_code(run)),
            "run": {"project": run.project, "seconds": run.seconds, "seed": run.seed},
            "caution": failures.format_mixed_commits_warning(run),
            "snippets": run.snippets,
            "runs": [_describe_run(past_run) for past_run in self._all_runs],
            "earlier": [_describe_earlier_run(earlier) for earlier in contents.earlier_results],
            "spellings": page_selectors.collect_spellings(selectable),
            "letters": {letter: outcome for outcome, letter in OUTCOME_LETTERS.items()},
            "tests": contents.condensed_run.tests,
            "cells": described_cells,
            "problems": [self._describe_problem(problem) for problem in self._problems],
            "problem_count": len(own_problems),
            "earlier_problem_count": len(self._known.problems) - len(own_problems),
            "failures": described_failures,
            "shortfalls": contents.shortfalls,
            "logs": page_logs.logs_by_path,
            "warnings": contents.warnings[:_MAX_WARNINGS],
            "warning_count": len(contents.warnings),
            "kernel_notes": list(
                map(self._describe_kernel_note, contents.kernel_notes[:_MAX_KERNELS])
            ),
            "kernel_note_count": len(contents.kernel_notes),
            "changes": [self._describe_change(change) for change in contents.changes],
            "comparison": _describe_comparison(contents.comparison),
            "flaky": contents.trends.flaky_tests,
            "texts": list(self._texts.indexes),
        }

    def _describe_kernel_note(self, note: KernelNote) -> _JsonObject:
        since = "" if note.since is None else format_run_name(self._all_runs[note.since])
        return {**note._asdict(), "since": since}

    def _get_test_index(self, failure: CellFailure) -> int | None:
        """Return the index of a failed test, or None for a failed stage."""
        if isinstance(failure, FailedStage):
            return None
        return self._test_indexes[failure.test.suite, failure.test.id]

    def _choose_failures(self) -> list[tuple[int, FailureEntry]]:
        """Return each problem's first failure, and then others, each with its problem's index."""
        first_entries = []
        other_entries = []
        for problem_index, problem in enumerate(self._problems):
            first_entries.append((problem_index, problem.first))
            for entry in problem.entries[1:]:
                other_entries.append((problem_index, entry))
        return (first_entries + other_entries)[:_MAX_FAILURES]

    def _collect_logs(self, reports: Path, entries: Sequence[FailureEntry]) -> PageLogs:
        results = [part.result for cell in self._contents.known_cells for part in cell.parts]
        first_count = len(self._problems)
        return collect_page_logs(reports, results, entries[:first_count], entries[first_count:])

    def _describe_failure(
        self, entry: FailureEntry, problem_index: int, page_logs: PageLogs
    ) -> _JsonObject:
        failure = entry.failure
        return {
            "cell": entry.cell_id,
            "stage": _get_stage_name(failure),
            "texts": self._add_failure_texts(failure),
            "place": entry.place,
            "location": failure.record.location,
            "rerun": entry.rerun_command,
            "problem": problem_index,
            "test": self._get_test_index(failure),
            "log": entry.log,
            "log_line": page_logs.line_by_failure.get(failure.key),
            "earlier": self._known.get_earlier_index(entry),
        }

    def _add_failure_texts(self, failure: CellFailure) -> list[int]:
        """Store a failure's message and, if there is room, its details and its output."""
        texts = failures.get_failure_texts(failure.record)
        if self._texts.total_length >= _MAX_TOTAL_TEXT_LENGTH:
            return [self._texts.add(texts.message[:_MAX_MESSAGE_LENGTH_WHEN_FULL])]
        if texts.details == texts.message:
            texts = texts._replace(details="")
        return [self._texts.add(shorten_middle(text, _MAX_TEXT_LENGTH)) for text in texts]

    def _describe_cell(self, cell: KnownCell, selectable: dict[str, list[str]]) -> _JsonObject:
        shown = _choose_status_result(cell)
        past_results = self._contents.trends.past_results[shown.axes_key]
        past_outcomes = [
            (
                past.run_index,
                self._texts.add(past.outcomes),
                past.cell.cached,
                past.cell.allow_failure,
            )
            for past in past_results[-_MAX_EARLIER_RUNS:]
        ]
        return {
            **asdict(shown),
            # The page has the tests and the warnings in more compact forms.
            "tests": [],
            "warnings": [],
            "options": None,
            "filters": shlex.join(spell_filters(shown.options)),
            "mark": failures.format_mark(shown),
            "earlier": cell.parts[0].earlier_index,
            "earlier_failure_count": _count_earlier_failures(cell),
            "selectable": selectable,
            "rerun": shlex.join(
                build_run_command(shown.options) if shown.options.cell_id else shown.rerun
            ),
            "counts": failures.format_outcome_counts(shown),
            "stages": [asdict(replace(stage, output="", options=None)) for stage in shown.stages],
            "binaries": [_describe_binary(binary) for binary in shown.binaries],
            "benchmarks": [
                timing for part in cell.parts for timing in self._describe_timings(part)
            ],
            "past": past_outcomes,
            **self._describe_tests(cell),
        }

    def _describe_tests(self, cell: KnownCell) -> _JsonObject:
        """Return the fields with the latest result of each test in a cell."""
        letters = [NO_RECORD_LETTER] * len(self._test_indexes)
        milliseconds = [0] * len(self._test_indexes)
        notes = {}
        for test in cell.result.tests:
            test_index = self._test_indexes[test.suite, test.id]
            letters[test_index] = OUTCOME_LETTERS[test.outcome]
            milliseconds[test_index] = round(test.seconds * 1000)
            if test.outcome != "passed" and test.message:
                notes[test_index] = self._texts.add(shorten_middle(test.message, _MAX_NOTE_LENGTH))

        older_parts = []
        for part in cell.parts[1:]:
            test_indexes = [
                self._test_indexes[test.suite, test.id]
                for test in part.result.tests
                if test.outcome != "not_run"
            ]
            older_parts.append((part.earlier_index, part.result.cached, test_indexes))
        return {
            "outcomes": "".join(letters),
            "milliseconds": milliseconds,
            "notes": notes,
            "older_parts": older_parts,
        }

    def _describe_timings(self, part: CellPart) -> list[_JsonObject]:
        timings = []
        for benchmark in part.result.benchmarks:
            key = SeriesKey(benchmark.suite, benchmark.id, part.result.id)
            additions = {
                "points": self._contents.series.get(key, []),
                "count_points": self._contents.count_series.get(key, []),
                "earlier": part.earlier_index,
                "cached": part.result.cached,
            }
            timings.append(asdict(benchmark) | additions)
        return timings

    def _describe_last_pass(self, entry: FailureEntry) -> tuple[int, bool] | None:
        """Return the last run in which a failure has passed, and whether it had other options."""
        failure = entry.failure
        earlier_index = self._known.get_earlier_index(entry)
        run = self._contents.run
        if earlier_index is not None:
            run = self._contents.earlier_results[earlier_index]
        # Problems can be thousands, in few cells.
        key = (failure.cell_result.id, earlier_index)
        if key not in self._past_by_result:
            self._past_by_result[key] = self._contents.trends.verdicts.select_cell(
                failure.cell_result, run, is_present=earlier_index is None
            )
        past = self._past_by_result[key]

        if isinstance(failure, FailedStage):
            last_pass = find_last_pass(past.generate_for_stage(failure.stage.name))
        else:
            last_pass = find_last_pass(
                past.generate_for_test((failure.test.suite, failure.test.id))
            )
        if last_pass is None:
            return None
        has_same_conditions = past.has_same_conditions(last_pass, _get_stage_name(failure))
        return last_pass.run_index, has_same_conditions is False

    def _describe_problem(self, problem: ProblemEntry) -> _JsonObject:
        first_failure = problem.first.failure
        own_cell_ids = {
            entry.cell_id
            for entry in problem.entries
            if self._known.get_earlier_index(entry) is None
        }
        test_indexes = [self._get_test_index(entry.failure) for entry in problem.entries]
        other_errors = problem.other_errors
        return {
            "id": _compute_problem_id(first_failure),
            "tests": [index for index in dict.fromkeys(test_indexes) if index is not None],
            "failure_count": len(problem.entries),
            "last_pass": self._describe_last_pass(problem.first),
            "earlier": self._known.get_earlier_index(problem.first),
            "earlier_cells": [
                cell_id for cell_id in problem.cell_ids if cell_id not in own_cell_ids
            ],
            "is_allowed": all(entry.failure.cell_result.allow_failure for entry in problem.entries),
            "kind": problem.title.kind,
            "error": problem.title.error[:_MAX_NOTE_LENGTH],
            "cells": list(dict.fromkeys(entry.cell_id for entry in problem.entries)),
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
        return [
            entry.cell_id,
            test_index,
            entry.error_line[:_MAX_NOTE_LENGTH],
            self._known.get_earlier_index(entry),
        ]

    def _describe_change(self, change: ResultChange) -> _JsonObject:
        return {
            **asdict(change),
            "when": format_when(change, self._all_runs),
            "note": format_change_note(change, self._all_runs),
        }


def _describe_comparison(report: ComparisonReport | None) -> _JsonObject | None:
    if not report:
        return None
    return {
        "conclusion": comparisons.format_conclusion(report),
        "exit": int(report.compute_exit_code(strict=False)),
        "rows": comparisons.list_rows_by_urgency(report),
        "notes": comparisons.list_notes(report),
        "problems": report.problems,
    }


def _get_stage_name(failure: CellFailure) -> str:
    if isinstance(failure, FailedStage):
        return failure.stage.name
    return f"test:{failure.test.suite}"


def _choose_status_result(cell: KnownCell) -> CellResult:
    """Return the result whose status the page shows. For a cell of the run, it is the run's own."""
    newest = cell.parts[0]
    return newest.result if newest.earlier_index is None else cell.result


def _count_earlier_failures(cell: KnownCell) -> int:
    """Return how many failures a cell of the run has in what the run has left out."""
    if cell.parts[0].earlier_index is not None:
        return 0
    count = 0
    for part in cell.parts[1:]:
        count += sum(test.outcome in FAILING_OUTCOMES for test in part.result.tests)
        count += sum(stage.has_own_failure for stage in part.result.stages)
    return count


def _describe_earlier_run(run: Run) -> _JsonObject:
    return {**_describe_run(run), "snippets": run.snippets}


def _describe_run(past_run: PastRun | Run) -> _JsonObject:
    return {
        "started": past_run.started,
        "commit": past_run.commit,
        "dirty": past_run.dirty,
        "title": past_run.commit_title,
        "name": format_run_name(past_run),
    }


def _describe_binary(binary: Binary) -> _JsonObject:
    exports = binary.exports
    return {
        **asdict(binary),
        "exports": exports[:_MAX_EXPORTS],
        "export_count": len(exports),
        "kernels": binary.kernels[:_MAX_KERNELS],
        "kernel_count": len(binary.kernels),
    }


def _describe_finding(finding: Finding, problem: ProblemEntry) -> _JsonObject:
    return {**asdict(finding), "cells": [], "tests": [], "scope": problem.format_scope(finding)}


def _compute_problem_id(first_failure: CellFailure) -> str:
    """Return the id in a problem's URL, which must not lead to another one in a later report."""
    record = first_failure.record
    native_location = "" if isinstance(record, Stage) else record.native_location
    key = compute_key(
        record.suite,
        first_failure.name,
        record.location,
        native_location,
        record.failure.kind,
        summarise_error(record),
    )
    return key[:_PROBLEM_ID_LENGTH]
