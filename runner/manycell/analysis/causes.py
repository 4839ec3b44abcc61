"""Finding what sets the cells where something fails apart from those where it passes.

The answer is a finding such as "fails exactly where long is 32 bits". It is a correlation between
the cells' traits and their results, and no experiment is run for it.
"""

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import traits
from manycell.analysis.failure_spread import FailureInCell, FailureSpread, list_failure_spreads
from manycell.analysis.grouping import group_records, may_be_wrong_value
from manycell.analysis.traits import Statement, Traits
from manycell.axes import AXES, COMPILER, Cell, usual
from manycell.model.results import CellResult, Fact, Finding, Run, Test, make_axes_key

Condition = tuple[Statement, ...]
"""One or more statements about a cell, joined by "and"."""

_Describer = Callable[[Cell, Mapping[str, Fact]], Traits]
_MOST_CONDITIONS = 4


class Cause(Struct, frozen=True):
    """A finding of the kind "cause", with the conditions that its message names."""

    finding: Finding
    conditions: list[Condition]
    """The alternatives. Each alone separates the failing cells from the passing ones."""


class _CellSplit(NamedTuple):
    """The cells to tell apart, by their positions in the run."""

    failing: tuple[int, ...]
    expected: tuple[int, ...]
    """More cells that fail, and where that is expected."""
    passing: tuple[int, ...]
    otherwise_failing: tuple[int, ...]
    """The cells that fail in another way. The cause must not hold in them either."""
    may_be_wrong_value: bool
    """Whether a data type could be to blame for the failures."""


class _CauseFinder:
    """Collects the causes of a run's failures, one for all the tests that share it."""

    def __init__(self, run: Run) -> None:
        self._results = run.cells
        self._causes: dict[Hashable, Cause] = {}
        """The causes so far, by their failing cells, their message and their suite."""
        # Thousands of tests may fail in the same cells, and the search is the same for them all.
        self._cause_by_split: dict[_CellSplit, Cause | None] = {}

    def list_causes(self) -> list[Cause]:
        return list(self._causes.values())

    def add_failure(self, spread: FailureSpread) -> None:
        """Find the cause of a test's or a stage's failures, or else one for each way it fails."""
        if _could_share_a_cause(spread.failures):
            is_explained = self._explain_failures(spread.failures, spread, spread.expected_cells)
            if is_explained:
                return
        # One test can fail for two reasons, and then each has a cause of its own.
        for indexes in group_records([failure.record for failure in spread.failures]):
            alike = [spread.failures[index] for index in indexes]
            self._explain_failures(alike, spread, expected_cells=[])

    def _explain_failures(
        self, failures: list[FailureInCell], spread: FailureSpread, expected_cells: list[int]
    ) -> bool:
        """Add the test to the cause of some of its failures. Return whether they have one.

        `expected_cells` are taken to have those failures too.
        """
        failing = [failure.cell_index for failure in failures]
        all_failing = [failure.cell_index for failure in spread.failures] + spread.expected_cells
        split = _CellSplit(
            failing=tuple(failing),
            expected=tuple(expected_cells),
            passing=tuple(spread.passing_cells),
            otherwise_failing=tuple(sorted(set(all_failing) - {*failing, *expected_cells})),
            may_be_wrong_value=may_be_wrong_value(failures[0].record),
        )
        if split not in self._cause_by_split:
            self._cause_by_split[split] = self._find_cause(split)
        cause = self._cause_by_split[split]
        if cause is None:
            return False
        # Tests that pass in different cells can still come to the same finding.
        key = (split.failing, cause.finding.message, spread.suite, bool(spread.test_id))
        if key not in self._causes:
            finding = replace(cause.finding, suite=spread.suite, tests=[])
            self._causes[key] = replace(cause, finding=finding)
        if spread.test_id:
            self._causes[key].finding.tests.append(spread.test_id)
        return True

    def _find_cause(self, split: _CellSplit) -> Cause | None:
        """Return what separates the cells, in a finding that has no tests yet."""
        failing = [self._results[index] for index in split.failing + split.expected]
        others = [self._results[index] for index in split.passing + split.otherwise_failing]
        found = find_separating_conditions(
            failing, others, blames_data_types=split.may_be_wrong_value
        )
        if not found:
            return None
        manner = "in this way " if split.otherwise_failing else ""
        message = f"fails {manner}exactly where {format_conditions(found)}"
        deciding_cells = generate_deciding_cells(found, failing[0], others[0], self._results)
        deciding_cell = next(deciding_cells, None)
        if deciding_cell is not None:
            effect = "tell them apart" if len(found) == 2 else "narrow that down"
            message += f"; {deciding_cell.id} would {effect}"
        cell_ids = [self._results[index].id for index in split.failing]
        return Cause(finding=Finding(cells=cell_ids, tests=[], message=message), conditions=found)


def find_causes(run: Run) -> list[Cause]:
    """Return the causes of those failures of a run that some trait of the cells explains."""
    finder = _CauseFinder(run)
    for spread in list_failure_spreads(run):
        finder.add_failure(spread)
    return finder.list_causes()


def _could_share_a_cause(failures: list[FailureInCell]) -> bool:
    """Return whether the failures are one problem, or could all come from one wrong value."""
    records = [failure.record for failure in failures]
    if all(isinstance(record, Test) and may_be_wrong_value(record) for record in records):
        return True
    return len(group_records(records)) == 1


def find_separating_conditions(
    failing: Sequence[CellResult], passing: Sequence[CellResult], *, blames_data_types: bool
) -> list[Condition]:
    """Return the simplest conditions that hold in each failing cell, and in no passing one.

    One main trait is simpler than one finer trait, which is simpler than two main traits.
    `blames_data_types` is for a failure that may be a wrong value.
    """
    if not passing:
        return []

    # Some cells lack an axis that only `include` names.
    unset_axes: dict[str, str] = {}
    for result in (*failing, *passing):
        unset_axes |= {name: traits.UNSET_AXIS for name in result.axes if name not in AXES}

    def describe_cells(results: Sequence[CellResult], describe: _Describer) -> list[Traits]:
        described = [
            describe(Cell(result.id, unset_axes | result.axes), result.facts) for result in results
        ]
        if blames_data_types:
            return described
        return [traits.drop_data_type_traits(cell_traits) for cell_traits in described]

    failing_traits = describe_cells(failing, traits.describe_cell)
    passing_traits = describe_cells(passing, traits.describe_cell)
    found = _separate_by_one_statement(failing_traits, passing_traits)
    if not found:
        failing_details = describe_cells(failing, traits.describe_cell_in_detail)
        passing_details = describe_cells(passing, traits.describe_cell_in_detail)
        found = _separate_by_one_statement(failing_details, passing_details)
    if not found:
        found = _separate_by_two_statements(failing_traits, passing_traits)
    return found[:_MOST_CONDITIONS]


def _separate_by_one_statement(failing: list[Traits], passing: list[Traits]) -> list[Condition]:
    """Return the single statements that separate the cells, with denials as the last resort."""
    simple = _list_simple_statements(failing, passing)
    found = _select_false_in_all([(statement,) for statement in simple], passing)
    if found:
        return found
    denials = _list_denials(failing, passing)
    return _select_false_in_all([(denial,) for denial in denials], passing)


def _separate_by_two_statements(failing: list[Traits], passing: list[Traits]) -> list[Condition]:
    simple = _list_simple_statements(failing, passing)
    return _select_false_in_all(list(itertools.combinations(simple, 2)), passing)


def _list_simple_statements(failing: list[Traits], passing: list[Traits]) -> list[Statement]:
    """Return the statements such as "os is windows" that are true of all the failing cells."""
    candidates = [Statement(subject, value) for subject, value in failing[0].items()]
    statements = _select_true_in_all(candidates, failing)
    subjects = {statement.subject for statement in statements}
    for denial in _list_denials(failing, passing):
        # "cuda is not none" is as simple as any statement. Other denials only list the rest.
        says_axis_is_set = denial.value in ("none", traits.UNSET_AXIS)
        if says_axis_is_set and denial.subject not in subjects:
            statements.append(denial)
    return statements


def _list_denials(failing: list[Traits], passing: list[Traits]) -> list[Statement]:
    """Return the statements such as "os is not linux" that are true of all the failing cells."""
    candidates = [Statement(subject, value, negated=True) for subject, value in passing[0].items()]
    return _select_true_in_all(candidates, failing)


def _select_true_in_all(statements: list[Statement], described: list[Traits]) -> list[Statement]:
    selected = []
    for statement in statements:
        if all(statement.evaluate(cell_traits) is True for cell_traits in described):
            selected.append(statement)
    return selected


def _select_false_in_all(candidates: list[Condition], described: list[Traits]) -> list[Condition]:
    selected = []
    for condition in candidates:
        if all(_evaluate_condition(condition, cell_traits) is False for cell_traits in described):
            selected.append(condition)
    return selected


def _evaluate_condition(condition: Condition, cell_traits: Traits) -> bool | None:
    """Return whether a condition holds in a cell, or None if that hangs on an unknown trait."""
    answers = [statement.evaluate(cell_traits) for statement in condition]
    if False in answers:
        return False
    if None in answers:
        return None
    return True


def format_conditions(found: list[Condition]) -> str:
    """Return conditions in words that can follow "where", as in "os is windows, or where ..."."""
    alternatives = [" and ".join(map(str, condition)) for condition in found]
    return ", or where ".join(alternatives)


def generate_deciding_cells(
    found: list[Condition], failing: CellResult, passing: CellResult, tried: Sequence[CellResult]
) -> Iterator[Cell]:
    """Yield the untried cells in which some of the conditions hold and others do not.

    Running such a cell would rule out some of the conditions, whether it failed or passed.
    """
    if len(found) < 2:
        return
    tried_keys = {result.axes_key for result in tried}
    for cell in usual.generate_similar_cells(failing.axes, passing.axes):
        if make_axes_key(cell.axes) in tried_keys:
            continue
        cell_traits = _predict_traits(cell)
        answers = {_evaluate_condition(condition, cell_traits) for condition in found}
        if True in answers and False in answers:
            yield cell


def _predict_traits(cell: Cell) -> Traits:
    """Return the main traits that a cell would have if it ran, in both wordings of its bitness."""
    facts = cell.platform.expected_facts | {"compiler": cell[COMPILER].reported_family}
    cell_traits = traits.describe_cell(cell, facts)
    return cell_traits | traits.drop_data_type_traits(cell_traits)
