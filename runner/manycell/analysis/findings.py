"""Adding the findings to a run's results, and looking them up by failure."""

from collections import defaultdict

from msgspec.structs import replace

from manycell.analysis import agreement, causes, remedies
from manycell.analysis.finding_scope import FailureKey, apply_to_failures, list_covered_failures
from manycell.model.results import Finding, Run


def analyse_run(run: Run) -> Run:
    """Return a run with all its findings.

    Those of `manycell explain` are kept, and all the others are worked out anew.
    """
    # This comes first, since it makes tests fail.
    run, disagreements = agreement.compare_agreed_values(run)

    found_causes = []
    # Between cells of different commits, the difference may lie in the code.
    if not run.mixed_commits:
        found_causes = causes.find_causes(run)

    findings = [finding for finding in run.findings if finding.is_from_experiment]
    findings += [cause.finding for cause in found_causes]
    findings += remedies.find_remedies(run, found_causes)
    findings += disagreements
    return replace(run, findings=findings)


def index_findings_by_failure(run: Run) -> dict[FailureKey, list[Finding]]:
    """Return the findings to show with each failure."""
    findings_by_failure = defaultdict(list)
    for finding in run.findings:
        # The message of an outvoted test already has this text.
        if finding.kind == "agreement":
            continue
        for failure in list_covered_failures(finding):
            findings_by_failure[failure].append(finding)
    return {
        failure: _drop_superseded_causes(findings)
        for failure, findings in findings_by_failure.items()
    }


def _drop_superseded_causes(findings: list[Finding]) -> list[Finding]:
    """Drop a failure's cause, which is only a correlation, if an experiment has an answer."""
    if any(finding.kind in ("explanation", "flaky") for finding in findings):
        return [finding for finding in findings if finding.kind != "cause"]
    return findings


def merge_experiment_findings(earlier: list[Finding], found: list[Finding]) -> list[Finding]:
    """Return the findings of new experiments, followed by what remains of the earlier findings.

    A new finding replaces those of earlier experiments on the same failures, unless it has found
    less than they have.
    """
    findings = list(earlier)
    # Each is put in front, so this keeps their order.
    for new in reversed(found):
        findings = _prepend_experiment_finding(new, findings)
    return findings


def _prepend_experiment_finding(new: Finding, findings: list[Finding]) -> list[Finding]:
    """Return the findings with a new one in front, in place of what it supersedes."""
    rivals = [old for old in findings if old.is_from_experiment and _share_a_failure(old, new)]
    has_earlier_answer = any(rival.kind != "unexplained" for rival in rivals)
    if new.kind == "unexplained" and has_earlier_answer:
        return findings

    kept = [new]
    for old in findings:
        if old not in rivals:
            kept.append(old)
            continue
        kept += _subtract_failures(old, new)
    return kept


def _share_a_failure(first: Finding, second: Finding) -> bool:
    return not set(list_covered_failures(first)).isdisjoint(list_covered_failures(second))


def _subtract_failures(old: Finding, new: Finding) -> list[Finding]:
    """Return what `old` says about those of its failures that `new` leaves open."""
    covered = set(list_covered_failures(new))
    remaining = [failure for failure in list_covered_failures(old) if failure not in covered]
    return apply_to_failures(old, remaining)
