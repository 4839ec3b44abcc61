"""What separates the cells where something fails from those where it passes."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from manycell.analysis import traits
from manycell.analysis.traits import Statement, Traits
from manycell.axes import COMPILER, Cell, usual
from manycell.model.failures import NEVER_RAN, WRONG_VALUE_KINDS, Kind
from manycell.model.results import BAD, GOOD, CellResult, Finding, Run, Stage, Test, signature

MOST_LISTED = 4
Group = tuple[int, ...]
Condition = tuple[Statement, ...]
"""Statements that all hold."""


class Cause(NamedTuple):
    finding: Finding
    conditions: list[Condition]
    """Each alone separates the failing cells from the passing ones."""


class _Way(NamedTuple):
    """The cells where something fails in one way."""

    cells: Group
    of_values: bool
    kind: Kind = Kind.OTHER


def find(run: Run) -> list[Cause]:
    def cells(group: Group) -> list[CellResult]:
        return [run.cells[n] for n in group]

    @cache
    def explained(way: _Way, passing: Group) -> tuple[str, list[Condition]] | None:
        failing = cells(way.cells)
        if not (found := conditions(failing, cells(passing), of_values=way.of_values)):
            return None
        splitter = next(splitting(found, failing[0], run.cells[passing[0]], run.cells), None)
        advice = f"; {splitter.id} would tell them apart" if splitter else ""
        return f"fails exactly where {listed(found)}{advice}", found

    causes: dict[tuple[Group, str], Cause] = {}
    for name, ways, passing in _failures(run):
        everywhere = tuple(sorted(n for way in ways for n in way.cells))
        whole = _Way(everywhere, ways[0].of_values)
        is_one = all(way.of_values for way in ways) or len({way.kind for way in ways}) == 1
        is_one = is_one and all(way.of_values == whole.of_values for way in ways)
        # One test can fail for two reasons, and then each has a cause of its own.
        for way in [whole] if is_one and explained(whole, passing) else ways:
            if found := explained(way, passing):
                ids = [cell.id for cell in cells(way.cells)]
                cause = causes.setdefault(
                    (way.cells, found[0]), Cause(Finding(ids, [], found[0]), found[1])
                )
                cause.finding.tests.extend(filter(None, [name]))
    return list(causes.values())


def may_be_of_values(record: Stage | Test) -> bool:
    """Whether the width, the sign or the byte order of a data type could lead to such a failure."""
    if isinstance(record, Test) and record.outcome in ("failed", "crashed"):
        return record.failure.kind in WRONG_VALUE_KINDS
    return record.failure.kind in (Kind.WRONG_WIDTH, Kind.LONG_OVERFLOW)


def _failures(run: Run) -> Iterator[tuple[str, list[_Way], Group]]:
    """Each failing test or stage: its failing cells by how they failed, and its passing ones."""
    failing: dict[tuple[str, str], dict[tuple[bool, Kind, str], list[int]]] = defaultdict(dict)
    for n, cell in enumerate(run.cells):
        bad: list[tuple[tuple[str, str], Stage | Test]]
        bad = [((test.suite, test.id), test) for test in cell.tests if test.outcome in BAD]
        # A download that broke says nothing about a platform.
        broken = (stage for stage in cell.stages if stage.status == "failed" and stage.message)
        bad += [((stage.name, ""), stage) for stage in broken if stage.name != "provision"]
        for key, record in bad:
            if record.failure.kind not in (*NEVER_RAN, Kind.MISSING_TOOL):
                way = may_be_of_values(record), *signature(record)
                failing[key].setdefault(way, []).append(n)
    passing = defaultdict(list)
    for n, cell in enumerate(run.cells if failing else ()):
        good = [(test.suite, test.id) for test in cell.tests if test.outcome in GOOD]
        # A module that cannot be imported has no record of its own where it can.
        good += {(suite, name.partition("::")[0]) for suite, name in good if "::" in name}
        good += [(stage.name, "") for stage in cell.stages if stage.status in ("passed", "partial")]
        for key in good:
            if key in failing:
                passing[key].append(n)
    for key, ways in failing.items():
        listing = [_Way(tuple(group), *way[:2]) for way, group in ways.items()]
        yield key[1], listing, tuple(passing[key])


def conditions(
    failing: Sequence[CellResult], passing: Sequence[CellResult], *, of_values: bool
) -> list[Condition]:
    """The simplest ones that hold in each failing cell, and in no passing one."""
    tries = [(traits.of, False), (traits.finer, False), (traits.of, True)] if passing else []
    for describe, pairs in tries:
        every = [describe(Cell(cell.id, cell.axes), cell.facts) for cell in (*failing, *passing)]
        every = every if of_values else list(map(traits.without_types, every))
        if found := _separating(every[: len(failing)], every[len(failing) :], pairs=pairs):
            return found[:MOST_LISTED]
    return []


def _separating(bad: list[Traits], good: list[Traits], *, pairs: bool) -> list[Condition]:
    def true_of_bad(source: Traits, *, negated: bool) -> list[Statement]:
        statements = (Statement(*item, negated) for item in source.items())
        return [statement for statement in statements if all(map(statement.holds, bad))]

    shared = true_of_bad(bad[0], negated=False)
    denials = true_of_bad(good[0], negated=True)
    # "cuda is not none" is as simple as any statement; other denials are mere lists of the rest.
    natural = [denial for denial in denials if denial.value in ("none", traits.UNSET)]
    subjects = {statement.subject for statement in shared}
    shared += [denial for denial in natural if denial.subject not in subjects]
    for statements, size in [(shared, 2)] if pairs else [(shared, 1), (denials, 1)]:
        tried = itertools.combinations(statements, size)
        if fitting := [each for each in tried if all(_holds(each, cell) is False for cell in good)]:
            return fitting
    return []


def _holds(condition: Condition, cell: Traits) -> bool | None:
    answers = [statement.holds(cell) for statement in condition]
    return False if False in answers else None if None in answers else True


def listed(found: list[Condition]) -> str:
    return ", or where ".join(" and ".join(map(str, condition)) for condition in found)


def splitting(
    found: list[Condition], failing: CellResult, passing: CellResult, tried: Sequence[CellResult]
) -> Iterator[Cell]:
    """The cells in which some of the conditions hold and others do not."""
    known = {cell.key for cell in tried}
    for cell in usual.generate_similar_cells(failing.axes, passing.axes) if len(found) > 1 else ():
        facts = cell.platform.expected_facts | {"compiler": cell[COMPILER].reported_family}
        own = traits.of(cell, facts)
        own |= traits.without_types(own)
        is_new = tuple(sorted(cell.axes.items())) not in known
        if is_new and {True, False} <= {_holds(condition, own) for condition in found}:
            yield cell
