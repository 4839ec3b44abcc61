"""`cell.agree`: comparing values across the cells of a run."""

import math
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from manycell.model.failures import UNCLASSIFIED, Failure, Kind
from manycell.model.results import BAD, Agreement, CellResult, Finding, Run, Test
from manycell.model.status import judged

SHOWN_VALUES = 12


class _Vote(Struct, frozen=True):
    cell: CellResult
    test: Test
    value: Agreement


def compare(run: Run) -> tuple[Run, list[Finding]]:
    """Fail the tests whose values are outside the majority. Running it again changes nothing."""
    cells = list(map(alone, run.cells))
    findings = []
    outvoted: dict[int, Test] = {}
    for votes in _ballots(cells):
        if dispute := _count(votes):
            outside, message = dispute
            tests = list(dict.fromkeys(vote.test.id for vote in outside))
            cell_ids = [vote.cell.id for vote in outside]
            findings.append(Finding(cell_ids, tests, message, "agreement"))
            for vote in (vote for vote in outside if vote.test.outcome not in BAD):
                outvoted[id(vote.test)] = _failed(outvoted.get(id(vote.test)), vote, message)
    for n, cell in enumerate(cells):
        cells[n] = judged(replace(cell, tests=[outvoted.get(id(own), own) for own in cell.tests]))
    return replace(run, cells=cells), findings


def _failed(so_far: Test | None, vote: _Vote, message: str) -> Test:
    return replace(
        vote.test,
        outcome="failed",
        message=f"{(so_far or vote.test).message}\n{message}".lstrip(),
        outcome_alone=vote.test.outcome,
        message_alone=vote.test.message,
        failure=Failure(Kind.DISAGREEMENT, vote.value.name),
    )


def alone(cell: CellResult) -> CellResult:
    """The cell with the outcomes that its tests had on their own."""

    def restored(test: Test) -> Test:
        if not test.outcome_alone:
            return test
        own = replace(test, outcome=test.outcome_alone, message=test.message_alone)
        return replace(own, outcome_alone=None, message_alone="", failure=UNCLASSIFIED)

    return replace(cell, tests=list(map(restored, cell.tests)))


def conflict(one: Test, other: Test) -> str | None:
    """The name of a value on which two results of the same test differ."""
    pairs = zip(one.agreements, other.agreements, strict=False)
    return next((a.name for a, b in pairs if _differ_at(a, b) is not None), None)


def _ballots(cells: list[CellResult]) -> Iterator[list[_Vote]]:
    """A name that a cell uses several times, as in a parametrized test, is compared per use."""
    by_name = defaultdict(list)
    for cell in cells:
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


def _count(votes: list[_Vote]) -> tuple[list[_Vote], str] | None:
    """The votes outside the majority, and what each party said."""
    groups = defaultdict(list)
    for vote in votes:
        groups[vote.value.kind, tuple(vote.value.values)].append(vote)
    parties = sorted(groups.values(), key=len, reverse=True)
    near = [
        [n for n, party in enumerate(parties) if _differ_at(party[0].value, one[0].value) is None]
        for one in parties
    ]
    sizes = [sum(len(parties[n]) for n in allies) for allies in near]
    best = sizes.index(max(sizes))
    if not (others := [party for n, party in enumerate(parties) if n not in near[best]]):
        return None
    outvoted = others if 2 * sizes[best] > len(votes) else parties
    outside = [vote for party in outvoted for vote in party]
    index = _differ_at(parties[best][0].value, others[0][0].value) or 0
    shown = [
        f"{_show(party[0].value, index)} in {', '.join(vote.cell.id for vote in party)}"
        for party in parties[:SHOWN_VALUES]
    ]
    return outside, f"cell.agree({votes[0].value.name!r}) differs: {'; '.join(shown)}"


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
    ulps = min(a.ulps, b.ulps)
    single = a.single and b.single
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
