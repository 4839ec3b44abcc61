"""All that is concluded from a run's results."""

from collections import defaultdict

from manycell.analysis import agreement, causes, remedies
from manycell.model.results import Run


def analyse(run: Run) -> None:
    """Set the findings. Disagreement comes first, since it makes tests fail."""
    disagreements = agreement.compare(run)
    shared = causes.find(run)
    run.findings = [*shared, *remedies.find(run, shared), *disagreements]


def by_failure(run: Run) -> dict[tuple[str, str], list[str]]:
    """The causes and remedies for each cell and test. A failed stage has the test ""."""
    index = defaultdict(list)
    for finding in run.findings:
        for cell in finding.cells if finding.kind != "agreement" else ():
            for test in finding.tests or [""]:
                index[cell, test].append(finding.message)
    return dict(index)
