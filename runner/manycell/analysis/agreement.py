"""`cell.agree`: comparing values across the cells of a run."""

import math
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from manycell.model.results import BAD, Agreement, CellResult, Finding, Run, Test
from manycell.model.status import judge

_MARK = "cell.agree("
SHOWN_VALUES = 12


@dataclass(frozen=True)
class _Vote:
    cell: CellResult
    test: Test
    value: Agreement


def compare(run: Run) -> list[Finding]:
    """Fail the tests whose values are outside the majority. Running it again changes nothing."""
    for cell in run.cells:
        undo(cell)
    findings = [finding for votes in _ballots(run) if (finding := _count(votes))]
    for cell in run.cells:
        judge(cell)
    return findings


def undo(cell: CellResult) -> None:
    """Give the cell's tests the outcomes that they had on their own."""
    for test in cell.tests:
        if test.outcome_alone:
            test.outcome, test.outcome_alone = test.outcome_alone, None
            test.message = test.message.partition(_MARK)[0].rstrip()


def conflict(one: Test, other: Test) -> str | None:
    """The name of a value on which two results of the same test differ."""
    pairs = zip(one.agreements, other.agreements, strict=False)
    return next((a.name for a, b in pairs if _differ_at(a, b) is not None), None)


def _ballots(run: Run) -> Iterator[list[_Vote]]:
    """A name that a cell uses several times, as in a parametrized test, is compared per use."""
    by_name = defaultdict(list)
    for cell in run.cells:
        for test in cell.tests:
            for value in test.agreements:
                by_name[value.name].append(_Vote(cell, test, value))
    for votes in by_name.values():
        if len({id(vote.cell) for vote in votes}) == len(votes):
            yield votes
            continue
        uses: Counter[object] = Counter()
        by_use = defaultdict(list)
        for vote in votes:
            uses[key := (id(vote.cell), vote.test.suite, vote.test.id)] += 1
            by_use[*key[1:], uses[key]].append(vote)
        yield from by_use.values()


def _count(votes: list[_Vote]) -> Finding | None:
    groups = defaultdict(list)
    for vote in votes:
        groups[vote.value.kind, tuple(vote.value.values)].append(vote)
    parties = sorted(groups.values(), key=len, reverse=True)
    near = [
        [it for it in parties if _differ_at(it[0].value, one[0].value) is None] for one in parties
    ]
    best = max(near, key=lambda allies: sum(map(len, allies)))
    if len(best) == len(parties):
        return None
    majority = best if 2 * sum(map(len, best)) > len(votes) else []
    outside = [
        vote for party in parties if not any(party is it for it in majority) for vote in party
    ]
    other = next(party for party in parties if not any(party is it for it in best))
    centre = parties[near.index(best)][0].value
    index = _differ_at(centre, other[0].value) or 0
    shown = [
        f"{_show(party[0].value, index)} in {', '.join(vote.cell.id for vote in party)}"
        for party in parties[:SHOWN_VALUES]
    ]
    message = f"{_MARK}{votes[0].value.name!r}) differs: {'; '.join(shown)}"
    for vote in outside:
        if vote.test.outcome not in BAD:
            vote.test.outcome_alone, vote.test.outcome = vote.test.outcome, "failed"
        if vote.test.outcome_alone:
            vote.test.message = f"{vote.test.message}\n{message}".lstrip()
    tests = list(dict.fromkeys(vote.test.id for vote in outside))
    return Finding([vote.cell.id for vote in outside], tests, message, "agreement")


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else float.fromhex(text)


def _rank(number: float, single: bool) -> int:
    """Neighbouring floats get neighbouring numbers."""
    formats = ("<f", "<I") if single else ("<d", "<Q")
    (magnitude,) = struct.unpack(formats[1], struct.pack(formats[0], abs(number)))
    return int(-magnitude if number < 0 else magnitude)


def _same(a: int | float, b: int | float, ulps: int, single: bool) -> bool:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a - b) <= ulps
    if isinstance(a, int) or isinstance(b, int) or math.isinf(a) or math.isinf(b):
        return a == b
    if math.isnan(a) or math.isnan(b):
        return math.isnan(a) and math.isnan(b)
    return abs(_rank(a, single) - _rank(b, single)) <= ulps


def _differ_at(a: Agreement, b: Agreement) -> int | None:
    """The first element or byte that differs, or None if they agree."""
    if a.kind != b.kind:
        return 0
    if a.kind == "bytes":
        if a.values == b.values:
            return None
        pairs = zip(a.values[0], b.values[0], strict=False)
        return next((n // 2 for n, (x, y) in enumerate(pairs) if x != y), 0)
    ulps, single = min(a.ulps, b.ulps), a.single and b.single
    for index, (x, y) in enumerate(zip(a.values, b.values, strict=False)):
        if x != y and not _same(_number(x), _number(y), ulps, single):
            return index
    return None if len(a.values) == len(b.values) else min(len(a.values), len(b.values))


def _show(value: Agreement, index: int) -> str:
    if value.kind == "number":
        return repr(_number(value.values[0]))
    if value.kind == "numbers":
        item = repr(_number(value.values[index])) if index < len(value.values) else "absent"
        return f"[{index}] = {item} (of {len(value.values)})"
    text = value.values[0]
    if text.startswith("sha256:"):
        return text[:23]
    start = index // 16 * 16 if len(text) > 64 else 0
    where = f" from byte {start}" if start else ""
    return f"{text[2 * start : 2 * start + 64]}{where} ({len(text) // 2} bytes)"
