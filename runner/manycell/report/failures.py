"""What every report says about a failure, a cell's status and a whole run, in the same words."""

import glob
import shlex
from collections import Counter
from typing import NamedTuple

from msgspec import Struct

from manycell.analysis.findings import index_findings_by_failure
from manycell.analysis.problems import CellFailure, FailedStage, FailedTest, list_failures
from manycell.model.failures import WRONG_VALUE_KINDS
from manycell.model.results import CellResult, Finding, Run, Stage, Test
from manycell.model.status import compute_exit_code, explain_incomplete_run
from manycell.suites.kinds import KINDS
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
    entries = []
    for failure in list_failures(run):
        if isinstance(failure, FailedStage):
            findings = findings_by_failure.get((failure.cell_result.id, ""), [])
            entries.append(_build_stage_entry(failure, findings))
        else:
            findings = findings_by_failure.get((failure.cell_result.id, failure.test.id), [])
            entries.append(_build_test_entry(failure, findings))
    return entries


def _build_stage_entry(failure: FailedStage, findings: list[Finding]) -> FailureEntry:
    return FailureEntry(
        failure=failure,
        findings=findings,
        rerun_command=shlex.join(failure.cell_result.rerun),
        log=failure.stage.log,
    )


def _build_test_entry(failure: FailedTest, findings: list[Finding]) -> FailureEntry:
    stage = _find_suite_stage(failure)
    is_pytest = stage is not None and stage.kind in KINDS and KINDS[stage.kind].is_pytest
    return FailureEntry(
        failure=failure,
        findings=findings,
        rerun_command=_format_rerun_command(failure, is_pytest=is_pytest),
        log=stage.log if stage else "",
        explain_command=_format_explain_command(failure),
    )


def _find_suite_stage(failure: FailedTest) -> Stage | None:
    """Return the stage that has run a test. There is none if the run was killed during it."""
    for stage in reversed(failure.cell_result.stages):
        if stage.suite == failure.test.suite:
            return stage
    return None


def _format_rerun_command(failure: FailedTest, *, is_pytest: bool) -> str:
    """Return the command that runs only this test again."""
    test = failure.test
    words = list(failure.cell_result.rerun)
    if test.outcome_alone:
        # A disagreement needs the other cells too.
        words = [word for word in words if word != failure.cell_result.id]
    words += ["--suite", test.suite]
    if is_pytest:
        words += ["--", test.id]
    elif test.id != test.suite:
        words += ["--test", glob.escape(test.id)]
    return shlex.join(words)


def _format_explain_command(failure: FailedTest) -> str:
    """Return the command that looks for a test's wrong value, or "" for another kind of failure."""
    if failure.test.failure.kind not in WRONG_VALUE_KINDS:
        return ""
    words = ["manycell", "explain"]
    rerun_words = failure.cell_result.rerun
    if "-c" in rerun_words:
        option_index = rerun_words.index("-c")
        words += rerun_words[option_index : option_index + 2]
    words += [failure.cell_result.id, "--test", glob.escape(failure.test.id)]
    return shlex.join(words)


def format_outcome_counts(cell_result: CellResult) -> str:
    """Return how many tests have each outcome, such as "112 passed, 38 skipped"."""
    outcomes = Counter(test.outcome.replace("_", " ") for test in cell_result.tests)
    return ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())


def format_status(cell_result: CellResult) -> str:
    """Return a cell's status, with a note if it is an allowed failure or comes from the cache."""
    if cell_result.status == "failed" and cell_result.allow_failure:
        return "failed (allowed)"
    if cell_result.cached:
        return f"{cell_result.status} (cached)"
    return cell_result.status


def format_headline(run: Run) -> str:
    """Return a run's result in one line, such as "3 cells: 2 passed, 1 failed"."""
    statuses = Counter(cell_result.status for cell_result in run.cells)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    headline = f"{format_count(len(run.cells), 'cell')}: {counts}"
    if compute_exit_code(run) == ExitCode.INCOMPLETE:
        headline += f"; {explain_incomplete_run(run)}"
    if run.selection:
        headline += f"; only {shlex.join(run.selection)}"
    if run.ignored_by:
        headline += f", but all of {abbreviate_list(run.ignored_by)}"
    return headline


def format_mixed_commits_warning(run: Run) -> str:
    """Return a warning if the merged jobs ran different commits, or else ""."""
    if not run.mixed_commits:
        return ""
    commits = abbreviate_list([commit[:SHORT_COMMIT_LENGTH] for commit in run.mixed_commits])
    return f"the jobs ran different commits ({commits}), so cells are not compared for causes"
