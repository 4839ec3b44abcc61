"""What every report says about cells and failures, in the same words."""

import glob
import shlex
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from manycell.analysis.findings import by_failure
from manycell.analysis.problems import as_test
from manycell.model.failures import WRONG_VALUE_KINDS
from manycell.model.results import BAD, CellResult, Finding, Run, Stage, Test
from manycell.model.status import exit_code, why_incomplete
from manycell.suites.kinds import KINDS
from manycell.system.words import abbreviate_list, format_count


class FailureEntry(Struct, frozen=True):
    cell: str
    test: Test
    """A failed stage stands here as a test of no suite."""
    findings: list[Finding]
    rerun: str
    log: str
    explain: str = ""
    """The command that looks for its cause, if experiments could find one."""

    @property
    def why(self) -> list[str]:
        return ["\n".join(finding.lines) for finding in self.findings]

    @property
    def place(self) -> str:
        """The nearest to the cause that is known."""
        explained = (finding.location for finding in self.findings)
        return next(filter(None, explained), self.test.native_location or self.test.location)


def of(run: Run) -> Iterator[FailureEntry]:
    why = by_failure(run)
    for cell in run.cells:
        stages = {stage.suite: stage for stage in cell.stages}
        for stage in cell.stages:
            if stage.status == "failed" and stage.message:
                notes = why.get((cell.id, ""), [])
                rerun = shlex.join(cell.rerun)
                yield FailureEntry(cell.id, as_test(stage), notes, rerun, stage.log)
        for test in (test for test in cell.tests if test.outcome in BAD):
            stage = stages.get(test.suite) or Stage("", "interrupted", 0)
            # A disagreement needs the other cells too.
            words = [word for word in cell.rerun if word != cell.id or not test.outcome_alone]
            words += ["--suite", test.suite]
            if stage.kind in KINDS and KINDS[stage.kind].is_pytest:
                words += ["--", test.id]
            elif test.id != test.suite:
                words += ["--test", glob.escape(test.id)]
            notes = why.get((cell.id, test.id), [])
            explain = _explain_command(cell, test) if test.failure.kind in WRONG_VALUE_KINDS else ""
            yield FailureEntry(cell.id, test, notes, shlex.join(words), stage.log, explain)


def _explain_command(cell: CellResult, test: Test) -> str:
    config = cell.rerun[cell.rerun.index("-c") :][:2] if "-c" in cell.rerun else []
    return shlex.join(["manycell", "explain", *config, cell.id, "--test", glob.escape(test.id)])


def counts(cell: CellResult) -> str:
    outcomes = Counter(test.outcome.replace("_", " ") for test in cell.tests)
    return ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common())


def status(cell: CellResult) -> str:
    allowed = cell.status == "failed" and cell.allow_failure
    return cell.status + (" (allowed)" if allowed else " (cached)" if cell.cached else "")


def headline(run: Run) -> str:
    statuses = Counter(cell.status for cell in run.cells).most_common()
    counts = ", ".join(f"{n:,} {name}" for name, n in statuses)
    text = f"{format_count(len(run.cells), 'cell')}: {counts}"
    if exit_code(run) == 3:
        text += f"; {why_incomplete(run)}"
    text += f"; only {shlex.join(run.selection)}" if run.selection else ""
    return text + (f", but all of {abbreviate_list(run.ignored_by)}" if run.ignored_by else "")


def on_mixed_commits(run: Run) -> str:
    commits = abbreviate_list([commit[:7] for commit in run.mixed_commits])
    return (
        commits
        and f"the jobs ran different commits ({commits}), so cells are not compared for causes"
    )
