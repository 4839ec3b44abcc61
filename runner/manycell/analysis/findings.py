"""All that is concluded from a run's results."""

from collections import defaultdict

from msgspec.structs import replace

from manycell.analysis import agreement, causes, remedies
from manycell.model.results import Finding, Run


def analysed(run: Run) -> Run:
    """The run with its findings. Disagreement comes first, since it makes tests fail."""
    run, disagreements = agreement.compare(run)
    shared = causes.find(run)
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
