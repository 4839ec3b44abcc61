"""How a run differs from earlier ones: what is newly broken or fixed, and what is flaky."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from manycell.model.history import NO_RECORD, PastCell, PastRun, stage_results
from manycell.model.results import BAD, LETTERS, CellResult, Run
from manycell.system.words import plural

_BAD = {LETTERS[outcome] for outcome in BAD}
_PASSED, _FLAKY = LETTERS["passed"], LETTERS["flaky"]
_RAN = _BAD | {_PASSED, _FLAKY}
_ORDER = ("newly broken", "newly failing", "flaky", "fixed")


class Sighting(NamedTuple):
    """A cell in an earlier run."""

    run: int
    cell: PastCell
    outcomes: str
    """One letter for each test of the present run."""


@dataclass(frozen=True)
class NewResult:
    kind: str
    suite: str
    name: str
    """A test's, or where there is no suite a stage's."""
    cells: list[str]
    since: int | None
    """The last run that had another result."""


@dataclass(frozen=True)
class Trends:
    runs: Sequence[PastRun]
    """The earlier ones, oldest first."""
    sightings: list[list[Sighting]]
    """For each cell of the present run."""
    changes: list[NewResult]
    flaky: dict[int, str]
    """The evidence, by the test's number."""


def since(run: Run, now: PastRun, earlier: Sequence[PastRun]) -> Trends:
    """`now` is the run in the form of history."""
    seen = _sightings(run, now, earlier)
    numbers = {test: number for number, test in enumerate(now.tests)}
    grouped: dict[tuple[str, str, str, int | None], list[str]] = defaultdict(list)
    for cell, sightings in zip(run.cells, seen, strict=True):
        for change in (*_of_stages(cell, sightings), *_of_tests(cell, sightings, numbers)):
            grouped[change].append(cell.id)
    changes = [NewResult(*key[:3], cells, key[3]) for key, cells in grouped.items()]
    changes.sort(key=lambda change: _ORDER.index(change.kind))
    return Trends(earlier, seen, changes, _flaky(run, [*earlier, now], seen))


def _sightings(run: Run, now: PastRun, earlier: Sequence[PastRun]) -> list[list[Sighting]]:
    seen: dict[object, list[Sighting]] = {cell.key: [] for cell in run.cells}
    for number, past in enumerate(earlier):
        places = {test: place for place, test in enumerate(past.tests)}
        order = [places.get(test, -1) for test in now.tests]
        for old in past.cells:
            if (key := tuple(sorted(old.axes.items()))) in seen:
                letters = old.outcomes.ljust(len(past.tests), NO_RECORD)
                if past.tests != now.tests:
                    letters = "".join(map((letters + NO_RECORD).__getitem__, order))
                seen[key].append(Sighting(number, old, letters))
    return [seen[cell.key] for cell in run.cells]


def _of_stages(
    cell: CellResult, sightings: list[Sighting]
) -> Iterator[tuple[str, str, str, int | None]]:
    for name, is_sound in stage_results(cell).items():
        known = (each for each in reversed(sightings) if name in each.cell.known_stages)
        if (last := next(known, None)) and last.cell.known_stages[name] != is_sound:
            yield "fixed" if is_sound else "newly broken", "", name, last.run


def _of_tests(
    cell: CellResult, sightings: list[Sighting], numbers: dict[tuple[str, str], int]
) -> Iterator[tuple[str, str, str, int | None]]:
    """Against the latest run that executed each."""
    for test in cell.tests:
        number, letter = numbers[test.suite, test.id], LETTERS[test.outcome]
        if letter == _FLAKY:
            yield "flaky", test.suite, test.id, None
        elif letter in _RAN and sightings:
            executed = (each for each in reversed(sightings) if each.outcomes[number] in _RAN)
            if (last := next(executed, None)) and (last.outcomes[number] in _BAD) != (
                letter in _BAD
            ):
                yield "newly failing" if letter in _BAD else "fixed", test.suite, test.id, last.run


def _flaky(run: Run, runs: Sequence[PastRun], seen: list[list[Sighting]]) -> dict[int, str]:
    now, found = runs[-1], dict[int, str]()
    # These fail or pass with the choice of cells that they are compared with.
    compared = {test.id for cell in run.cells for test in cell.tests if test.agreements}
    for cell, earlier in zip(now.cells, seen, strict=True):
        sightings = [*earlier, Sighting(len(runs) - 1, cell, cell.outcomes)]
        by_commit = defaultdict(set)
        for each in sightings:
            if (past := runs[each.run]).commit and not past.dirty:
                by_commit[past.commit].add(each.outcomes)
        for commit, rows in by_commit.items():
            for number, letters in enumerate(zip(*rows, strict=True)) if len(rows) > 1 else ():
                is_mixed = _PASSED in letters and not _BAD.isdisjoint(letters)
                if is_mixed and now.tests[number][1] not in compared:
                    found[number] = f"passed and failed at commit {commit[:7]} in {cell.id}"
        retried = [each.outcomes for each in sightings if _FLAKY in each.outcomes]
        for number, letters in enumerate(zip(*retried, strict=True)):
            if times := letters.count(_FLAKY):
                runs_seen = plural(len(sightings), "run")
                found[number] = f"passed only on a retry in {times} of {runs_seen} in {cell.id}"
    for finding in (finding for finding in run.findings if finding.kind == "flaky"):
        named = (number for number, (_, name) in enumerate(now.tests) if name in finding.tests)
        found |= dict.fromkeys(named, finding.message)
    return found
