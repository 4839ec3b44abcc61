"""What every report says about a failure, a cell's status and a whole run, in the same words."""

import shlex
from collections import Counter
from typing import NamedTuple

from msgspec import Struct

from manycell.analysis.finding_scope import make_failure_key
from manycell.analysis.findings import index_findings_by_failure
from manycell.analysis.problems import CellFailure, FailedStage, FailedTest, list_failures
from manycell.model.failures import WRONG_VALUE_KINDS
from manycell.model.results import CellResult, Finding, Run, Stage, Test
from manycell.model.status import compute_exit_code, explain_incomplete_run
from manycell.report.command_lines import CellCommands
from manycell.system.errors import ExitCode
from manycell.system.words import abbreviate_list, format_count

SHORT_COMMIT_LENGTH = 7


class FailureEntry(Struct, frozen=True):
    """A failed stage or test, with all that the reports add to it."""

    failure: CellFailure
    findings: list[Finding]
    rerun_command: str
    log: str
    """The log file of its stage, relative to the reports folder; or empty."""
    explain_command: str = ""
    """The command that looks for its cause, if experiments could find one."""

    @property
    def cell_id(self) -> str:
        return self.failure.cell_result.id

    @property
    def cell_name(self) -> str:
        """The cell's id with its mark, such as "linux-32-gcc (allowed)"."""
        return append_mark(self.cell_id, self.failure.cell_result)

    @property
    def finding_lines(self) -> list[str]:
        """The lines of all its findings, as plain text."""
        lines = []
        for finding in self.findings:
            lines += finding.text_lines
        return lines

    @property
    def place(self) -> str:
        """The known FILE:LINE that is nearest to the cause, or else empty."""
        for finding in self.findings:
            if finding.location:
                return finding.location
        if isinstance(self.failure, FailedTest) and self.failure.test.native_location:
            return self.failure.test.native_location
        return self.failure.record.location

    @property
    def error_line(self) -> str:
        """The message's first line, joined with the next if the first ends in a colon."""
        first_line, _, rest = self.failure.record.message.strip().partition("\n")
        first_line = first_line.rstrip()
        if not first_line.endswith(":"):
            return first_line
        next_line = rest.strip().partition("\n")[0]
        return f"{first_line} {next_line}".rstrip()


class FailureTexts(NamedTuple):
    """The texts that the reports show for a stage or a test, in their order."""

    message: str
    details: str
    """What the message sums up: a test's traceback, or the output of a stage's failed command."""
    test_output: str


def get_failure_texts(record: Stage | Test) -> FailureTexts:
    """Return the texts to show for a stage or a test."""
    if isinstance(record, Stage):
        return FailureTexts(message=record.message, details=record.output, test_output="")
    return FailureTexts(message=record.message, details=record.details, test_output=record.output)


def build_failure_entries(run: Run) -> list[FailureEntry]:
    """Return an entry for each failed stage and each failed test of a run."""
    findings_by_failure = index_findings_by_failure(run)
    commands_by_cell = {result.id: CellCommands(result) for result in run.cells}
    entries = []
    for failure in list_failures(run):
        commands = commands_by_cell[failure.cell_result.id]
        key = make_failure_key(failure.cell_result.id, failure.record)
        findings = findings_by_failure.get(key, [])
        if isinstance(failure, FailedStage):
            entries.append(_build_stage_entry(failure, findings, commands))
        else:
            entries.append(_build_test_entry(failure, findings, commands))
    return entries


def _build_stage_entry(
    failure: FailedStage, findings: list[Finding], commands: CellCommands
) -> FailureEntry:
    return FailureEntry(
        failure=failure,
        findings=findings,
        rerun_command=shlex.join(commands.build_stage_rerun(failure.stage)),
        log=failure.stage.log,
    )


def _build_test_entry(
    failure: FailedTest, findings: list[Finding], commands: CellCommands
) -> FailureEntry:
    stage = _find_suite_stage(failure)
    explain_command = ""
    if failure.test.failure.kind in WRONG_VALUE_KINDS:
        explain_command = shlex.join(commands.build_explain(failure.test))
    return FailureEntry(
        failure=failure,
        findings=findings,
        rerun_command=shlex.join(commands.build_test_rerun(failure.test)),
        log=stage.log if stage else "",
        explain_command=explain_command,
    )


def _find_suite_stage(failure: FailedTest) -> Stage | None:
    """Return the stage that has run a test. There is none if the run was killed during it."""
    for stage in reversed(failure.cell_result.stages):
        if stage.suite == failure.test.suite:
            return stage
    return None


def format_outcome_counts(cell_result: CellResult) -> str:
    """Return how many tests have each outcome, such as "112 passed, 38 skipped"."""
    outcomes = Counter(test.outcome.replace("_", " ") for test in cell_result.tests)
    return ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())


def format_mark(cell_result: CellResult) -> str:
    """Return "allowed" or "cached" for a result that is not to be taken at face value, or ""."""
    if cell_result.is_allowed_failure:
        return "allowed"
    if cell_result.cached:
        return "cached"
    return ""


def append_mark(text: str, cell_result: CellResult) -> str:
    """Return a text about a cell, with a note if it is an allowed failure or is from the cache."""
    mark = format_mark(cell_result)
    return f"{text} ({mark})" if mark else text


def format_status(cell_result: CellResult) -> str:
    """Return a cell's status with its mark, such as "failed (allowed)"."""
    return append_mark(cell_result.status, cell_result)


def format_headline(run: Run) -> str:
    """Return a run's result in one line, such as "3 cells: 2 passed, 1 failed"."""
    statuses = Counter(format_status(cell_result) for cell_result in run.cells)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    headline = f"{format_count(len(run.cells), 'cell')}: {counts}"
    if compute_exit_code(run) == ExitCode.INCOMPLETE:
        headline += f"; {explain_incomplete_run(run)}"

    is_narrowed = any(not result.options.filters.is_empty for result in run.cells)
    has_pytest_args = any(result.options.pytest_args for result in run.cells)
    if not run.selection or not (is_narrowed or has_pytest_args):
        return headline
    headline += f"; {'only' if is_narrowed else 'with'} {shlex.join(run.selection)}"
    if run.ignored_by:
        exception = "all of" if is_narrowed else "not in"
        suites = "the suite" if len(run.ignored_by) == 1 else "the suites"
        headline += f", but {exception} {suites} {abbreviate_list(run.ignored_by)}"
    return headline


def format_mixed_commits_warning(run: Run) -> str:
    """Return a warning if the merged jobs ran different commits, or else ""."""
    if not run.mixed_commits:
        return ""
    commits = abbreviate_list([commit[:SHORT_COMMIT_LENGTH] for commit in run.mixed_commits])
    return f"the jobs ran different commits ({commits}), so cells are not compared for causes"
