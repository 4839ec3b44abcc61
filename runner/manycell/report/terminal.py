"""The text at the end of a run: tables of cells and timings, and a block for each problem."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from manycell.analysis.problems import FailedStage, FailedTest
from manycell.model.results import CellResult, Finding, Stage, Test
from manycell.report import comparisons, failures
from manycell.report.benchmark_table import format_benchmark_tables
from manycell.report.contents import Contents, format_earlier_failures
from manycell.report.problem_entries import ProblemEntry
from manycell.report.tables import TableRow, format_table, make_bold
from manycell.system.words import abbreviate_list, format_count

_MAX_PROBLEMS = 100
_MAX_PROBLEMS_IN_FULL = 10
_LABELS_BY_FINDING_KIND = {"remedy": "fix:", "unexplained": "tried:"}
_MAX_WARNINGS = 3
_MAX_FINDINGS = 10
_MAX_OTHER_ERRORS = 3
_MAX_TEST_NAMES = 3
_MAX_QUOTED_LINES = 30
_MAX_QUOTED_LINE_LENGTH = 500

_CELL_HEADINGS = ["cell", "status", "runtime", "time", "tests"]
_COLOURS_BY_STATUS = {
    "passed": "green",
    "failed": "red",
    "missing": "red",
    "interrupted": "magenta",
}


def format_terminal_summary(contents: Contents, reports: Path) -> Iterator[str]:
    """Yield the lines that end a run. `reports` is the reports folder, as it is to be shown."""
    run = contents.run
    yield ""
    yield from format_table(_CELL_HEADINGS, [_build_cell_row(result) for result in run.cells])
    yield from format_benchmark_tables(run.cells)
    for shortfall in contents.shortfalls:
        cells = abbreviate_list(contents.mark_cell_ids(shortfall.cell_ids))
        yield f"\n{shortfall.status}: {cells}\n  {shortfall.reason}"

    for index, problem in enumerate(contents.problems[:_MAX_PROBLEMS]):
        yield from _format_problem(problem, reports, is_in_full=index < _MAX_PROBLEMS_IN_FULL)
    hidden_count = len(contents.problems) - _MAX_PROBLEMS
    if hidden_count > 0:
        yield f"\nThe report has {format_count(hidden_count, 'more problem')}."

    headline = make_bold(failures.format_headline(run))
    yield f"\n{headline} ({run.seconds:.1f} s, seed {run.seed})"
    earlier_failures = format_earlier_failures(contents)
    if earlier_failures:
        yield earlier_failures
    if contents.comparison:
        yield f"{comparisons.format_conclusion(contents.comparison)}."
    yield f"Report: {reports / 'index.html'}"


def _build_cell_row(cell_result: CellResult) -> TableRow:
    columns = [
        cell_result.id,
        failures.format_status(cell_result),
        cell_result.runtime or "",
        f"{cell_result.seconds:.1f} s",
        failures.format_outcome_counts(cell_result),
    ]
    return TableRow(columns=columns, colour=_COLOURS_BY_STATUS.get(cell_result.status, "yellow"))


def _format_problem(problem: ProblemEntry, reports: Path, *, is_in_full: bool) -> Iterator[str]:
    """Yield a problem's block, which says what has failed, where, why, and what to run next."""
    first = problem.first
    failure = first.failure
    label = "ERROR" if isinstance(failure, FailedStage) else failure.test.outcome.upper()
    yield "\n" + make_bold(f"{label} {first.cell_name} {failure.name}", "red")
    if is_in_full:
        yield from quote_in_full(failure.record)
    else:
        yield from _quote_message(failure.record)

    same_elsewhere = [entry for entry in problem.other_errors if entry.failure.name == failure.name]
    for entry in same_elsewhere[:_MAX_OTHER_ERRORS]:
        yield f"  in {entry.cell_name}:"
        yield from _quote_message(entry.failure.record)

    if len(problem.cell_ids) > 1:
        cell_names = dict.fromkeys(entry.cell_name for entry in problem.entries)
        yield f"  cells: {abbreviate_list(list(cell_names))}"
    if len(problem.test_names) > 1:
        yield f"  tests: {abbreviate_list(problem.test_names, _MAX_TEST_NAMES)}"
    if isinstance(failure, FailedTest) and failure.test.native_location:
        yield f"  at: {failure.test.native_location}"
    for finding in problem.findings[:_MAX_FINDINGS]:
        yield from _format_finding(finding, problem.format_scope(finding))
    for warned_line in problem.warnings[:_MAX_WARNINGS]:
        yield f"  warning: {warned_line.location}: {warned_line.warnings[0].message}"
    yield from _format_next_steps(problem, reports)


def _format_next_steps(problem: ProblemEntry, reports: Path) -> Iterator[str]:
    first = problem.first
    if isinstance(first.failure, FailedStage) and first.log:
        yield f"  log: {reports / first.log}"
    yield f"  rerun: {first.rerun_command}"
    if problem.explain_command:
        command = problem.explain_command
        # The commands of a merge, or of a job in CI, name no folder.
        if reports != Path("reports") and not first.failure.cell_result.options.reports:
            command += f" --reports {shlex.quote(str(reports))}"
        yield f"  next: {command}"


def quote_in_full(record: Stage | Test) -> Iterator[str]:
    """Yield the message, the details and the output of a stage or a test, as quoted lines."""
    texts = failures.get_failure_texts(record)
    yield from _quote_message(record)
    if texts.details != texts.message:
        yield from _quote_text(texts.details)
    yield from _quote_text(texts.test_output)


def format_explanations(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield the lines in which `manycell explain` presents its findings."""
    has_several_suites = len({finding.suite for finding in findings if finding.tests}) > 1
    for finding in findings:
        subject = abbreviate_list(finding.tests, _MAX_TEST_NAMES)
        if not subject:
            subject = f"the suite '{finding.suite}'" if finding.suite else "the build"
        elif has_several_suites:
            subject += f" ({finding.suite})"
        yield "\n" + make_bold(f"{subject} in {abbreviate_list(finding.cells)}", "red")
        yield from _format_finding(finding)


def _format_finding(finding: Finding, scope: str = "") -> Iterator[str]:
    headline, *other_lines = finding.text_lines
    label = _LABELS_BY_FINDING_KIND.get(finding.kind, "why:")
    yield f"  {make_bold(label, 'cyan')} {headline}{scope}"
    for line in other_lines:
        yield f"     {line}"


def _quote_message(record: Stage | Test) -> Iterator[str]:
    """Quote a message with its location. Where details follow, its first line is enough."""
    message = record.message
    if failures.get_failure_texts(record).details:
        message = message.partition("\n")[0]
    if record.location not in message:
        message = f"{record.location}: {message}"
    return _quote_text(message)


def _quote_text(text: str) -> Iterator[str]:
    """Yield the lines of a text, each after a bar. A long text loses its middle."""
    lines = text.strip("\n").splitlines()
    if len(lines) > _MAX_QUOTED_LINES:
        half = _MAX_QUOTED_LINES // 2
        lines = [*lines[:half], "[...]", *lines[-half:]]
    for line in lines:
        yield f"  | {line[:_MAX_QUOTED_LINE_LENGTH]}".rstrip()
