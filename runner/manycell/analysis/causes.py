"""What separates the cells where something fails from those where it passes."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from manycell.analysis import traits
from manycell.analysis.traits import Statement, Traits
from manycell.axes import usual
from manycell.axes.cell import Cell
from manycell.axes.compiler import COMPILER
from manycell.model.results import BAD, GOOD, CellResult, Finding, Run

MOST_LISTED = 4
Group = tuple[int, ...]
Rule = tuple[Statement, ...]


def find(run: Run) -> list[Finding]:
    splits: dict[tuple[Group, Group], list[str]] = defaultdict(list)
    explained: dict[tuple[Group, Group], str | None] = {}

    def fits(failing: Group, passing: Group) -> bool:
        if (key := (failing, passing)) not in explained:
            explained[key] = explain(*([run.cells[n] for n in group] for group in key))
        return explained[key] is not None

    for name, kinds, passing in _failures(run):
        everywhere = tuple(sorted(n for group in kinds.values() for n in group))
        # One test can fail for two reasons, and then each has a cause of its own.
        groups = [everywhere] if fits(everywhere, passing) else map(tuple, kinds.values())
        for group in groups:
            if fits(group, passing):
                splits[group, passing] += [name] if name else []
    findings: dict[tuple[Group, str], Finding] = {}
    for key, tests in splits.items():
        message, cells = str(explained[key]), [run.cells[n].id for n in key[0]]
        findings.setdefault((key[0], message), Finding(cells, [], message)).tests.extend(tests)
    return list(findings.values())


def _failures(run: Run) -> Iterator[tuple[str, dict[str, list[int]], Group]]:
    """Each failing test or stage: its failing cells by kind of failure, and its passing ones."""
    failing: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for n, cell in enumerate(run.cells):
        for test in cell.tests:
            if test.outcome in BAD:
                failing[test.suite, test.id][test.outcome + _kind(test.message)].append(n)
        for stage in cell.stages:
            # A download that broke says nothing about a platform.
            if stage.status == "failed" and stage.message and stage.name != "provision":
                failing[stage.name, ""][_kind(stage.message)].append(n)
    passing = defaultdict(list)
    for n, cell in enumerate(run.cells if failing else ()):
        good = [(test.suite, test.id) for test in cell.tests if test.outcome in GOOD]
        # A module that cannot be imported has no record of its own where it can.
        good += {(suite, name.partition("::")[0]) for suite, name in good if "::" in name}
        good += [(it.name, "") for it in cell.stages if it.status in ("passed", "partial")]
        for key in good:
            if key in failing:
                passing[key].append(n)
    for key, kinds in failing.items():
        yield key[1], kinds, tuple(passing[key])


def _kind(message: str) -> str:
    return re.sub(r"0x\w+|\d+", "", message.partition("\n")[0])[:60]


def explain(failing: Sequence[CellResult], passing: Sequence[CellResult]) -> str | None:
    if not passing:
        return None
    for describe, pairs in ((traits.of, False), (traits.finer, False), (traits.of, True)):
        bad, good = (
            [describe(Cell(cell.id, cell.axes), cell.facts) for cell in cells]
            for cells in (failing, passing)
        )
        if rules := _separating(bad, good, pairs=pairs):
            return _wording(rules[:MOST_LISTED], failing, passing)
    return None


def _separating(bad: list[Traits], good: list[Traits], *, pairs: bool) -> list[Rule]:
    plain = [Statement(*item) for item in bad[0].items()]
    shared = [it for it in plain if all(map(it.holds, bad))]
    # "cuda is not none" is as simple as any statement; other denials are mere lists of the rest.
    denials = [Statement(*item, negated=True) for item in good[0].items()]
    natural = [
        it for it in denials if it.value in ("none", "the default") and all(map(it.holds, bad))
    ]
    shared += [it for it in natural if it.subject not in {other.subject for other in shared}]
    tiers: list[list[Rule]] = [[(it,) for it in shared]]
    tiers.append([(it,) for it in denials if all(map(it.holds, bad))])
    for rules in [list(itertools.combinations(shared, 2))] if pairs else tiers:
        if fitting := [rule for rule in rules if all(_holds(rule, it) is False for it in good)]:
            return fitting
    return []


def _holds(rule: Rule, cell: Traits) -> bool | None:
    answers = [statement.holds(cell) for statement in rule]
    return False if False in answers else None if None in answers else True


def _wording(
    rules: list[Rule], failing: Sequence[CellResult], passing: Sequence[CellResult]
) -> str:
    listed = ", or where ".join(" and ".join(map(str, rule)) for rule in rules)
    for cell in usual.cells_like(failing[0].axes, passing[0].axes) if len(rules) > 1 else ():
        guess = traits.of(
            cell, cell.platform.expected_facts | {"compiler": cell[COMPILER].reports_as}
        )
        if {True, False} <= {_holds(rule, guess) for rule in rules}:
            return f"fails exactly where {listed}; {cell.id} would tell them apart"
    return f"fails exactly where {listed}"
