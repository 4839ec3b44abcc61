"""The majority vote behind `cell.agree`, which compares a value across the cells of a run.

Each value that a cell has given is a vote. A test fails if its value is not that of more than half
of the votes, so without such a majority all the tests fail.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis.agreed_values import do_values_agree, find_first_difference, format_value
from manycell.analysis.finding_scope import apply_to_failures, make_failure_key
from manycell.model.failures import UNCLASSIFIED, Failure, FailureKind
from manycell.model.results import FAILING_OUTCOMES, AgreementValue, CellResult, Finding, Run, Test
from manycell.model.status import update_cell_status

_MOST_SHOWN_VALUES = 12


class _Vote(Struct, frozen=True):
    """One value that one test has given to `cell.agree` in one cell."""

    cell_index: int
    """The position of the cell in the run."""
    cell_id: str
    test_index: int
    """The position of the test in the cell's `tests`."""
    test: Test
    value: AgreementValue


class _VoteGroup(Struct, frozen=True):
    """The votes for exactly the same value."""

    value: AgreementValue
    votes: list[_Vote]


class _Disagreement(Struct, frozen=True):
    """The result of a comparison in which the values differ."""

    outvoted: list[_Vote]
    message: str
    """The text that shows each value with its cells."""


def compare_agreed_values(run: Run) -> tuple[Run, list[Finding]]:
    """Return the run with its outvoted tests failed, and a finding for each disagreement.

    Comparing the returned run again changes nothing.
    """
    results = [restore_own_outcomes(result) for result in run.cells]
    tests_by_cell = [list(result.tests) for result in results]
    findings = []
    for votes in _group_comparable_votes(results):
        disagreement = _find_disagreement(votes)
        if disagreement is None:
            continue
        findings += _make_disagreement_findings(disagreement)
        for vote in disagreement.outvoted:
            # A test that has failed by itself keeps its own failure.
            if vote.test.outcome not in FAILING_OUTCOMES:
                tests = tests_by_cell[vote.cell_index]
                so_far = tests[vote.test_index]
                tests[vote.test_index] = _fail_outvoted_test(so_far, vote, disagreement.message)

    compared = []
    for result, tests in zip(results, tests_by_cell, strict=True):
        compared.append(update_cell_status(replace(result, tests=tests)))
    return replace(run, cells=compared), findings


def _make_disagreement_findings(disagreement: _Disagreement) -> list[Finding]:
    finding = Finding(cells=[], tests=[], message=disagreement.message, kind="agreement")
    failures = [make_failure_key(vote.cell_id, vote.test) for vote in disagreement.outvoted]
    return apply_to_failures(finding, failures)


def _fail_outvoted_test(so_far: Test, vote: _Vote, message: str) -> Test:
    """Return a test as failed, with the message of one more vote that it has lost."""
    return replace(
        so_far,
        outcome="failed",
        message=f"{so_far.message}\n{message}".lstrip(),
        outcome_alone=vote.test.outcome,
        message_alone=vote.test.message,
        failure=Failure(kind=FailureKind.DISAGREEMENT, subject=vote.value.name),
    )


def restore_own_outcomes(result: CellResult) -> CellResult:
    """Return a cell's result with the outcomes that its tests had before any comparison."""
    return replace(result, tests=[_restore_own_outcome(test) for test in result.tests])


def _restore_own_outcome(test: Test) -> Test:
    if not test.outcome_alone:
        return test
    return replace(
        test,
        outcome=test.outcome_alone,
        message=test.message_alone,
        outcome_alone=None,
        message_alone="",
        failure=UNCLASSIFIED,
    )


def find_conflicting_value(one: Test, other: Test) -> str | None:
    """Return the name of the first value in which two results of one test differ, if any does."""
    for value, other_value in zip(one.agreements, other.agreements, strict=False):
        if not do_values_agree(value, other_value):
            return value.name
    return None


def _group_comparable_votes(results: list[CellResult]) -> Iterator[list[_Vote]]:
    """Yield each set of votes that are to be compared with each other.

    These are all the votes of one name, whichever tests have given them. But a name that a cell
    uses several times, as in a parametrized test, is compared use by use.
    """
    votes_by_name = defaultdict(list)
    for cell_index, result in enumerate(results):
        for vote in _generate_votes(result, cell_index):
            votes_by_name[vote.value.name].append(vote)
    for votes in votes_by_name.values():
        voting_cells = {vote.cell_index for vote in votes}
        if len(voting_cells) == len(votes):
            yield votes
        else:
            yield from _split_votes_by_use(votes)


def _generate_votes(result: CellResult, cell_index: int) -> Iterator[_Vote]:
    for test_index, test in enumerate(result.tests):
        for value in test.agreements:
            yield _Vote(
                cell_index=cell_index,
                cell_id=result.id,
                test_index=test_index,
                test=test,
                value=value,
            )


def _split_votes_by_use(votes: list[_Vote]) -> list[list[_Vote]]:
    """Group the votes of one name by their test, and by which use of the name in it they are."""
    uses_so_far: Counter[tuple[int, int]] = Counter()
    votes_by_use = defaultdict(list)
    for vote in votes:
        uses_so_far[vote.cell_index, vote.test_index] += 1
        use_number = uses_so_far[vote.cell_index, vote.test_index]
        votes_by_use[vote.test.suite, vote.test.id, use_number].append(vote)
    return list(votes_by_use.values())


def _find_disagreement(votes: list[_Vote]) -> _Disagreement | None:
    """Count the votes of one comparison. Return None if they all agree."""
    groups = _group_votes_by_value(votes)
    leader = max(groups, key=lambda group: _count_supporters(group.value, groups))
    dissenters = [group for group in groups if not do_values_agree(group.value, leader.value)]
    if not dissenters:
        return None

    has_majority = _count_supporters(leader.value, groups) > len(votes) / 2
    losers = dissenters if has_majority else groups
    outvoted = []
    for group in losers:
        outvoted += group.votes

    differing_index = find_first_difference(leader.value, dissenters[0].value)
    assert differing_index is not None
    return _Disagreement(outvoted=outvoted, message=_describe_values(groups, differing_index))


def _group_votes_by_value(votes: list[_Vote]) -> list[_VoteGroup]:
    """Return a group for each distinct value, the one with the most votes first."""
    votes_by_value = defaultdict(list)
    for vote in votes:
        votes_by_value[vote.value.kind, tuple(vote.value.values)].append(vote)
    largest_first = sorted(votes_by_value.values(), key=len, reverse=True)
    return [_VoteGroup(value=same[0].value, votes=same) for same in largest_first]


def _count_supporters(value: AgreementValue, groups: list[_VoteGroup]) -> int:
    """Return the number of votes for a value, or for one that is within its tolerance."""
    return sum(len(group.votes) for group in groups if do_values_agree(group.value, value))


def _describe_values(groups: list[_VoteGroup], differing_index: int) -> str:
    """Return the message that shows which cells have which value."""
    descriptions = []
    for group in groups[:_MOST_SHOWN_VALUES]:
        cell_ids = ", ".join(vote.cell_id for vote in group.votes)
        descriptions.append(f"{format_value(group.value, differing_index)} in {cell_ids}")
    name = groups[0].value.name
    return f"cell.agree({name!r}) differs: {'; '.join(descriptions)}"
