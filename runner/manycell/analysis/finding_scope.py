"""Which failures a finding is about.

A finding holds for each of its tests in each of its cells, in one suite. So the same words about
other failures may take several findings.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from manycell.analysis.problems import list_failures
from manycell.model.results import Finding, Run, Stage, Test


class FailureKey(NamedTuple):
    """What names a failed test or stage in a run."""

    cell_id: str
    suite: str
    """It is "" for a stage that runs no suite."""
    test_id: str
    """It is "" for a stage."""


def make_failure_key(cell_id: str, record: Stage | Test) -> FailureKey:
    """Return the key of a test or a stage that has failed in a cell."""
    test_id = record.id if isinstance(record, Test) else ""
    return FailureKey(cell_id=cell_id, suite=record.suite or "", test_id=test_id)


def list_covered_failures(finding: Finding) -> list[FailureKey]:
    """Return the failures that a finding is about."""
    failures = []
    for cell_id in finding.cells:
        for test_id in finding.tests or [""]:
            failures.append(FailureKey(cell_id=cell_id, suite=finding.suite, test_id=test_id))
    return failures


def apply_to_failures(finding: Finding, failures: Iterable[FailureKey]) -> list[Finding]:
    """Return findings that say what `finding` says, about exactly these failures."""
    test_ids_by_place: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
    for failure in dict.fromkeys(failures):
        # Only a finding without tests is about a stage, so that one has to stay apart.
        test_ids = test_ids_by_place[failure.cell_id, failure.suite, bool(failure.test_id)]
        if failure.test_id:
            test_ids.append(failure.test_id)

    findings: dict[tuple[str, frozenset[str]], Finding] = {}
    for (cell_id, suite, _), test_ids in test_ids_by_place.items():
        key = (suite, frozenset(test_ids))
        if key not in findings:
            findings[key] = replace(finding, cells=[], suite=suite, tests=test_ids)
        findings[key].cells.append(cell_id)
    return list(findings.values())


def recover_suites(run: Run) -> Run:
    """Return a stored run whose findings have the suites that 0.1.0 and 0.2.0 did not record."""
    if not run.findings:
        return run
    failures = [
        make_failure_key(failure.cell_result.id, failure.record) for failure in list_failures(run)
    ]
    known_failures = set(failures)
    findings = []
    for finding in run.findings:
        covered = set(list_covered_failures(finding))
        if finding.suite or covered <= known_failures:
            findings.append(finding)
            continue
        in_any_suite = [failure for failure in failures if failure._replace(suite="") in covered]
        findings += apply_to_failures(finding, in_any_suite) or [finding]
    return replace(run, findings=findings)
