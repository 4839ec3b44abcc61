"""summary.md, which is also GitHub's step summary."""

import re
from collections.abc import Iterator, Sequence

from manycell.model.results import Run
from manycell.report import failures
from manycell.report.failures import FailureEntry
from manycell.system.process.output import shorten
from manycell.system.words import some

# GitHub refuses a summary of more than 1 MiB.
MOST_BYTES = 900_000
MOST_ROWS = 500


def code(text: str) -> str:
    """Text that stays text, also in a table: no link, mention or markup can come of it."""
    text = " ".join(shorten(text, 400).split()).replace("|", "\\|")
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if text else ""


def _block(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}\n"


def summary(run: Run, failed: Sequence[FailureEntry]) -> str:
    parts: list[str] = []
    size = 0
    for part in _parts(run, failed):
        if (size := size + len(part.encode())) > MOST_BYTES:
            return "\n".join([*parts, "\nThe rest is in index.html and results.json.\n"])
        parts.append(part)
    return "\n".join(parts) + "\n"


def _parts(run: Run, failed: Sequence[FailureEntry]) -> Iterator[str]:
    yield f"# manycell\n\n{code(failures.headline(run))}\n"
    for finding in run.findings[:MOST_ROWS]:
        yield f"- {code(finding.headline)} in {code(some(finding.cells))}"
        yield from (f"  - {code(line)}" for line in (finding.source, *finding.evidence) if line)
    yield "\n| cell | status | tests | seconds | reason |\n|---|---|---|--:|---|"
    many = len(run.cells) > MOST_ROWS
    for cell in [cell for cell in run.cells if not (many and cell.status == "passed")][:MOST_ROWS]:
        status = failures.status(cell)
        columns = [code(cell.id), status if cell.status == "passed" else f"**{status}**"]
        columns += [failures.counts(cell), f"{cell.seconds:.1f}", code(cell.reason or "")]
        yield f"| {' | '.join(columns)} |"
    if many:
        yield f"\nThe table has at most {MOST_ROWS} cells, and none that passed."
    for entry in failed:
        test = entry.test
        text = "\n\n".join(filter(None, [test.message, test.details, test.output]))
        title = f"### {code(entry.cell)} {code(entry.test.id)}"
        yield f"\n{title}\n\n{_block(shorten(text, 3000))}\n{_block(entry.rerun)}"
