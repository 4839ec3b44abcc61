"""How a run differs from earlier ones: what is newly broken or fixed, and what is flaky."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from manycell.model.history import NO_RECORD, PastCell, PastRun, stage_results
from manycell.model.results import BAD, LETTERS, Run
from manycell.system.words import format_count

_BAD = {LETTERS[outcome] for outcome in BAD}
_PASSED = LETTERS["passed"]
_FLAKY = LETTERS["flaky"]
_RAN = _BAD | {_PASSED, _FLAKY}
_ORDER = ("newly broken", "newly failing", "flaky", "fixed")
_Result = tuple[int, bool]
"""An earlier run, and whether something was sound in it."""


class Sighting(NamedTuple):
    """A cell in an earlier run."""

    run: int
    cell: PastCell
    outcomes: str
    """One letter for each test of the present run."""


class NewResult(Struct, frozen=True):
    kind: str
    suite: str
    name: str
    """A test's, or where there is no suite a stage's."""
    cells: list[str]
    since: int | None
    """The last run of the last commit that had another result."""


class Trends(Struct, frozen=True):
    runs: Sequence[PastRun]
    """The earlier ones, oldest first."""
    sightings: list[list[Sighting]]
    """For each cell of the present run."""
    changes: list[NewResult]
    flaky: dict[int, str]
    """The evidence, by the test's number."""

    def last_pass(self, cell: int, stage: str, test: int | None) -> int | None:
        """The last run in which the test, or without one the stage, was sound in that cell."""
        seen = self.sightings[cell]
        results = _of_stage(seen, stage) if test is None else _of_test(seen, test)
        return next((run for run, was_sound in results if was_sound), None)


def since(run: Run, now: PastRun, earlier: Sequence[PastRun]) -> Trends:
    """`now` is the run in the form of history."""
    seen = _sightings(run, now, earlier)
    numbers = {test: number for number, test in enumerate(now.tests)}
    latest = {past.clean_commit or number: number for number, past in enumerate(earlier)}
    grouped: dict[tuple[str, str, str, int | None], list[str]] = defaultdict(list)

    def note(cell: str, what: tuple[str, str], is_sound: bool, results: Iterator[_Result]) -> None:
        for number, was_sound in results:
            commit = earlier[number].clean_commit
            if was_sound != is_sound:
                kind = "fixed" if is_sound else "newly failing" if what[0] else "newly broken"
                grouped[kind, *what, latest[commit or number]].append(cell)
            # A change stays news through reruns of its commit.
            if was_sound != is_sound or not commit or commit != now.clean_commit:
                return

    for cell, sightings in zip(run.cells, seen, strict=True):
        for name, is_sound in stage_results(cell).items():
            note(cell.id, ("", name), is_sound, _of_stage(sightings, name))
        for test in cell.tests:
            what = test.suite, test.id
            if test.outcome == "flaky":
                grouped["flaky", *what, None].append(cell.id)
            elif sightings and LETTERS[test.outcome] in _RAN:
                note(cell.id, what, test.outcome not in BAD, _of_test(sightings, numbers[what]))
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


def _of_stage(sightings: list[Sighting], name: str) -> Iterator[_Result]:
    """Newest first, from the runs that executed it."""
    known = ((each.run, each.cell.known_stages) for each in reversed(sightings))
    return ((run, stages[name]) for run, stages in known if name in stages)


def _of_test(sightings: list[Sighting], test: int) -> Iterator[_Result]:
    letters = ((each.run, each.outcomes[test]) for each in reversed(sightings))
    return ((run, letter not in _BAD) for run, letter in letters if letter in _RAN)


def _flaky(run: Run, runs: Sequence[PastRun], seen: list[list[Sighting]]) -> dict[int, str]:
    now = runs[-1]
    found = dict[int, str]()
    # These fail or pass with the choice of cells that they are compared with.
    compared = {test.id for cell in run.cells for test in cell.tests if test.agreements}
    for cell, earlier in zip(now.cells, seen, strict=True):
        sightings = [*earlier, Sighting(len(runs) - 1, cell, cell.outcomes)]
        by_commit = defaultdict(set)
        for each in sightings:
            if commit := runs[each.run].clean_commit:
                by_commit[commit, runs[each.run].inputs].add(each.outcomes)
        for (commit, _), rows in by_commit.items():
            for number, letters in enumerate(zip(*rows, strict=True)) if len(rows) > 1 else ():
                is_mixed = _PASSED in letters and not _BAD.isdisjoint(letters)
                if is_mixed and now.tests[number][1] not in compared:
                    found[number] = f"passed and failed at commit {commit[:7]} in {cell.id}"
        retried = [each.outcomes for each in sightings if _FLAKY in each.outcomes]
        for number, letters in enumerate(zip(*retried, strict=True)):
            if times := letters.count(_FLAKY):
                runs_seen = format_count(len(sightings), "run")
                found[number] = f"passed only on a retry in {times} of {runs_seen} in {cell.id}"
    for finding in (finding for finding in run.findings if finding.kind == "flaky"):
        named = (number for number, (_, name) in enumerate(now.tests) if name in finding.tests)
        found |= dict.fromkeys(named, finding.message)
    return found
