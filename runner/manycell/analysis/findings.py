"""All that is concluded from a run's results."""

from collections import defaultdict

from msgspec.structs import replace

from manycell.analysis import agreement, causes, remedies
from manycell.model.results import Finding, Run


def analysed(run: Run) -> Run:
    """The run with its findings. Disagreement comes first, since it makes tests fail."""
    run, disagreements = agreement.compare(run)
    shared = [] if run.mixed_commits else causes.find(run)
    findings = [*(cause.finding for cause in shared), *remedies.find(run, shared), *disagreements]
    tried = [finding for finding in run.findings if finding.is_by_experiment]
    return replace(run, findings=[*tried, *findings])


def by_failure(run: Run) -> dict[tuple[str, str], list[Finding]]:
    """Those of each cell and test. A failed stage has the test ""."""
    index = defaultdict(list)
    for finding in run.findings:
        for cell in finding.cells if finding.kind != "agreement" else ():
            for test in finding.tests or [""]:
                index[cell, test].append(finding)
    # What an experiment has shown takes the place of a correlation.
    for key, found in index.items():
        if any(finding.kind in ("explanation", "flaky") for finding in found):
            index[key] = [finding for finding in found if finding.kind != "cause"]
    return dict(index)


def updated(earlier: list[Finding], found: list[Finding]) -> list[Finding]:
    """New experiments replace old ones on the same failures, unless they have found less."""
    kept = list(earlier)
    for new in reversed(found):
        rivals = [old for old in kept if old.is_by_experiment and _failures(old) & _failures(new)]
        if new.kind != "unexplained" or all(old.kind == new.kind for old in rivals):
            rests = (_without(old, new) if old in rivals else old for old in kept)
            kept = [new, *filter(None, rests)]
    return kept


def _failures(finding: Finding) -> set[tuple[str, str]]:
    return {(cell, test) for cell in finding.cells for test in finding.tests or [""]}


def _without(old: Finding, new: Finding) -> Finding | None:
    left = _failures(old) - _failures(new)
    cells = {cell for cell, _ in left}
    tests = {test for _, test in left}
    own = [cell for cell in old.cells if cell in cells], [t for t in old.tests if t in tests]
    return replace(old, cells=own[0], tests=own[1]) if left else None
