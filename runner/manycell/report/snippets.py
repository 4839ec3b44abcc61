"""Keeping the lines around each location in the record, since a report outlives its sources."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from manycell.analysis import problems
from manycell.model.masking import hider
from manycell.model.results import Run, Snippet
from manycell.pipeline.plan import Plan
from manycell.system.files import read_text
from manycell.system.process import environment
from manycell.system.process.output import make_printable

AROUND = 2
LONGEST_LINE = 300
MOST_SNIPPETS = 2000


def added(run: Run, plans: Sequence[Plan]) -> Run:
    """A test can name any file as its location, so only the project's are read."""
    root = plans[0].matrix_folder
    homes = {root.resolve(), *(Path(top) for plan in plans for top in plan.snapshot.scanned)}
    hide = hider(environment.find_secrets({name for p in plans for name in p.settings.pass_env}))

    @cache
    def lines_of(name: str) -> list[str]:
        with suppress(OSError, ValueError):
            file = Path(root, name).resolve()
            if any(map(file.is_relative_to, homes)) and file.is_file():
                # Not splitlines(), which also takes a form feed for the end of a line.
                return re.split(r"\r\n?|\n", read_text(file).rstrip())
        return []

    found = {}
    for location in list(dict.fromkeys(_locations(run)))[:MOST_SNIPPETS]:
        name, _, line = location.rpartition(":")
        if line.isdecimal() and 0 < int(line) <= len(lines_of(name)):
            first = max(int(line) - AROUND, 1)
            lines = lines_of(name)[first - 1 : int(line) + AROUND]
            found[location] = Snippet(
                first, [make_printable(hide(t))[:LONGEST_LINE] for t in lines]
            )
    # A file may have been edited since the run, and experiments use it as it is now.
    fresh = {each.location: found[each.location] for each in run.findings if each.location in found}
    return replace(run, snippets=found | run.snippets | fresh)


def _locations(run: Run) -> Iterator[str]:
    yield from (finding.location for finding in run.findings)
    tests = [[test for _, test in problem.failures] for problem in problems.find(run)]
    for test in [*(first for first, *_ in tests), *(test for group in tests for test in group)]:
        yield from (test.native_location, test.location)
    yield from (warning.location for cell in run.cells for warning in cell.warnings)
