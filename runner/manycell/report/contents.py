"""What the terminal, the summary and the page say, in the order in which they say it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import problems, series, trends, warnings
from manycell.analysis.series import Series
from manycell.analysis.trends import NewResult, Trends
from manycell.analysis.warnings import WarnedLine
from manycell.model.history import NO_RECORD, PastRun, condense
from manycell.model.results import Finding, Run, Test
from manycell.report import failures
from manycell.report.failures import FailureEntry
from manycell.system.words import abbreviate_list


class ProblemEntry(Struct, frozen=True):
    failures: list[FailureEntry]
    """The first is the one to show."""
    cells: list[str]
    tests: list[str]
    findings: list[Finding]
    warnings: list[WarnedLine]
    """Those that point at its line, or that exactly its cells give."""

    @property
    def first(self) -> FailureEntry:
        return self.failures[0]

    @property
    def title(self) -> tuple[str, str]:
        """What befell it, and its error in one line."""
        test = self.first.test
        line = _error_line(test)
        if test.suite:
            return test.outcome, line
        if found := re.fullmatch(r"(\w+ failed): (.+)", line):
            return found[1], found[2]
        return f"{test.id.replace('test:', 'suite ')} failed", line

    @property
    def place(self) -> str:
        explained = (finding.location for finding in self.findings)
        return next(filter(None, explained), self.first.place)

    @property
    def other_errors(self) -> list[tuple[FailureEntry, str]]:
        """The first failure with each error that differs from the one that is shown."""
        said: dict[str, FailureEntry] = {}
        for entry in self.failures:
            said.setdefault(_error_line(entry.test), entry)
        return [(entry, words) for words, entry in said.items()][1:]

    @property
    def explain(self) -> str:
        is_tried = any(finding.is_by_experiment for finding in self.findings)
        return "" if is_tried else self.first.explain

    def scope(self, finding: Finding) -> str:
        """The cells of a finding that is not about all of them."""
        own = [cell for cell in self.cells if cell in finding.cells]
        return "" if own == self.cells else f" (in {abbreviate_list(own, 3)})"


class Contents(Struct, frozen=True):
    run: Run
    now: PastRun
    """With the tests that only history knows, because this run did not get to them."""
    failed: list[FailureEntry]
    problems: list[ProblemEntry]
    warnings: list[WarnedLine]
    trends: Trends
    series: Series

    @property
    def changes(self) -> list[NewResult]:
        return [*self.trends.changes, *series.recent_steps(self.run, self.series)]

    @property
    def shortfalls(self) -> list[tuple[str, str, list[str]]]:
        """The status and the reason of what did not run, with its cells."""
        reasons = defaultdict(list)
        for cell in self.run.cells:
            if cell.status != "failed" and cell.reason:
                reasons[str(cell.status), cell.reason].append(cell.id)
            # A failed cell's own reason names only its failures.
            short = [s for s in cell.stages if s.status in ("skipped", "partial") and s.message]
            for reason in dict.fromkeys(s.message for s in short if cell.status == "failed"):
                reasons["partial", reason].append(cell.id)
        return [(*key, cells) for key, cells in reasons.items()]


def of(run: Run, earlier: Sequence[PastRun] = ()) -> Contents:
    now = _with_unrun(run, earlier)
    failed = list(failures.of(run))
    warned = warnings.by_line(run)
    entries = list(_problems(run, failed, [line for line in warned if not line.everywhere]))
    since = trends.since(run, now, earlier)
    return Contents(run, now, failed, entries, warned, since, series.by_benchmark(run, now, since))


def _with_unrun(run: Run, earlier: Sequence[PastRun]) -> PastRun:
    """A test that is absent from a suite that ran whole has been removed, and is not among them."""
    now = condense(run)
    fullest = max(reversed(earlier[-20:]), key=lambda past: len(past.tests), default=now)
    unreached = {name for cell in run.cells for name in cell.suites or ()}
    unreached -= {suite for suite, _ in now.tests}
    unrun = (test for test in fullest.tests if run.selection or test[0] in unreached)
    tests = list(dict.fromkeys([*now.tests, *unrun]))
    cells = [
        replace(each, outcomes=each.outcomes.ljust(len(tests), NO_RECORD)) for each in now.cells
    ]
    return replace(now, tests=tests, cells=cells)


def _problems(
    run: Run, failed: Sequence[FailureEntry], warned: Sequence[WarnedLine]
) -> Iterator[ProblemEntry]:
    entries = {(entry.cell, entry.test.suite, entry.test.id): entry for entry in failed}
    by_place = {line.location: line for line in warned}
    by_cells = defaultdict(list)
    for line in warned:
        by_cells[frozenset(line.cells)].append(line)
    for problem in problems.find(run):
        own = [entries[cell.id, test.suite, test.id] for cell, test in problem.failures]
        findings = _joined({id(each): each for entry in own for each in entry.findings}.values())
        near = [by_place[own[0].place]] if own[0].place in by_place else []
        if not near and own[0].explain and not any(each.location for each in findings):
            near = by_cells[frozenset(problem.cells)]
        yield ProblemEntry(own, problem.cells, problem.tests, findings, near)


def _joined(findings: Iterable[Finding]) -> list[Finding]:
    """The same words are said once, for all the cells that they are about."""
    said: dict[str, Finding] = {}
    for new in findings:
        old = said.get(new.headline, replace(new, cells=[]))
        said[new.headline] = replace(old, cells=old.cells + new.cells)
    return list(said.values())


def _error_line(test: Test) -> str:
    first, _, rest = test.message.strip().partition("\n")
    more = rest.strip().partition("\n")[0] if first.rstrip().endswith(":") else ""
    return f"{first.rstrip()} {more}".rstrip()


def revision(past: PastRun) -> str:
    """An earlier run, as people know it."""
    if not past.commit:
        return f"the run of {past.started[:16].replace('T', ' ')} UTC"
    return f"commit {past.commit[:7]}" + " with uncommitted changes" * past.dirty


def since_when(change: NewResult, trends: Trends) -> str:
    verbs = {
        "fixed": "it failed at ",
        "newly broken": "it passed at ",
        "newly failing": "it passed at ",
    }
    if change.since is None:
        return ""
    return f"since {verbs.get(change.kind, '')}{revision(trends.runs[change.since])}"
