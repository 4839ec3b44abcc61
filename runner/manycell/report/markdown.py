"""summary.md, which is also GitHub's step summary. It has the order of the page."""

import re
from collections.abc import Iterator, Sequence

from manycell.analysis.warnings import WarnedLine
from manycell.model.results import Run, Snippet
from manycell.report import failures
from manycell.report.contents import Contents, ProblemEntry, revision, since_when
from manycell.system.process.output import shorten_middle
from manycell.system.words import abbreviate_list, format_count

# GitHub refuses a summary of more than 1 MiB. The problems must leave room for the rest.
MOST_BYTES = 900_000
FOR_PROBLEMS = 400_000
MOST_ROWS = 500
MOST_ITEMS = 50
MOST_FINDINGS = 10


def code(text: str) -> str:
    """Text that stays text, also in a table: no link, mention or markup can come of it."""
    text = " ".join(shorten_middle(text, 400).split()).replace("|", "\\|")
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if text else ""


def _span(text: str) -> str:
    """Outside a table, a backslash before `|` would be shown."""
    return code(text).replace("\\|", "|")


def _block(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"\n{fence}text\n{text}\n{fence}\n"


def summary(contents: Contents) -> str:
    parts = _within(MOST_BYTES, everything := list(_parts(contents)))
    rest = ["\nThe rest is in index.html and results.json."] * (len(parts) < len(everything))
    return "\n".join([*parts, *rest]) + "\n"


def _within(size: int, parts: Sequence[str]) -> list[str]:
    return [part for part in parts if (size := size - len(part.encode())) >= 0]


def _section(title: str, items: Sequence[str], total: int) -> Iterator[str]:
    yield from [f"\n## {title}\n", *items] if total else ()
    if total > len(items):
        yield f"\nThese are {len(items):,} of {total:,}. index.html has the others."


def _list(title: str, items: Sequence[str]) -> Iterator[str]:
    return _section(title, [f"- {item}" for item in items[:MOST_ITEMS]], len(items))


def _parts(contents: Contents) -> Iterator[str]:
    run = contents.run
    trends = contents.trends
    about = [
        run.project,
        run.commit and f"at {revision(contents.now)}",
        failures.on_mixed_commits(run),
    ]
    yield f"# manycell\n\n{_span(failures.headline(run))}"
    yield from [f"\n{_span(' '.join(filter(None, about)))}"] if any(about) else ()
    problems = ["\n".join(_problem(each, run)) for each in contents.problems[:MOST_ROWS]]
    yield from _section("Problems", _within(FOR_PROBLEMS, problems), len(contents.problems))
    short = [
        f"**{status}**: {_span(abbreviate_list(cells))}: {_span(reason)}"
        for status, reason, cells in contents.shortfalls
    ]
    yield from _list("Not run", short)
    changes = [
        f"**{each.kind}**: {_span(each.name)} in {_span(abbreviate_list(each.cells))}"
        + ("" if each.since is None else f", {_span(since_when(each, trends))}")
        for each in contents.changes
    ]
    yield from _list("Changes", changes)
    flaky = [f"{_span(contents.now.tests[n][1])}: {_span(why)}" for n, why in trends.flaky.items()]
    yield from _list("Flaky tests", flaky)
    yield from _list("Compiler warnings", list(map(_warning, contents.warnings)))
    yield from _cells(run)


def _problem(problem: ProblemEntry, run: Run) -> Iterator[str]:
    test = problem.first.test
    title = ": ".join(filter(None, problem.title))
    yield f"### {_span(title)}\n\n- Cells: {_span(abbreviate_list(problem.cells))}"
    yield from [f"- Tests: {_span(abbreviate_list(problem.tests, 3))}"] if problem.tests else ()
    for finding in problem.findings[:MOST_FINDINGS]:
        label = "Fix" if finding.kind == "remedy" else "Why"
        yield f"- **{label}**: {_span(finding.headline + problem.scope(finding))}"
        quoted = "" if finding.location in run.snippets else finding.source
        yield from (f"  - {_span(line)}" for line in (quoted, *finding.evidence) if line)
    if (left := len(problem.findings) - MOST_FINDINGS) > 0:
        yield f"- index.html has {format_count(left, 'more finding')}."
    others = problem.other_errors
    yield from (f"- Also: {_span(f'{e.cell} {e.test.id}: {words}')}" for e, words in others[:3])
    yield from [f"- index.html has {format_count(len(others) - 3, 'more error')}."] * (
        len(others) > 3
    )
    yield from (f"- Warning: {_warning(line)}" for line in problem.warnings[:1])
    if snippet := run.snippets.get(problem.place):
        yield _block(_numbered(problem.place, snippet))
    elif problem.place:
        yield f"- At: {_span(problem.place)}"
    texts = dict.fromkeys(filter(None, [test.message, test.details, test.output]))
    if (text := "\n\n".join(texts)) not in title:
        block = _block(shorten_middle(text, 3000))
        yield f"\n<details><summary>Output</summary>\n{block}\n</details>"
    yield _block("\n".join(filter(None, [problem.first.rerun, problem.explain])))


def _numbered(location: str, snippet: Snippet) -> str:
    lines = (
        f"{'>' if location.endswith(f':{number}') else ' '} {number:4} | {text}".rstrip()
        for number, text in enumerate(snippet.lines, snippet.first)
    )
    return "\n".join([location, *lines])


def _warning(line: WarnedLine) -> str:
    only = f"only in {_span(abbreviate_list(line.cells, 3))}"
    words = abbreviate_list([warning.message for warning in line.warnings], 3)
    where = "in every cell that was built" if line.everywhere else only
    return f"{_span(f'{line.location}: {words}')} {where}"


def _cells(run: Run) -> Iterator[str]:
    yield "\n## Cells\n\n| cell | status | tests | work (s) | waiting (s) | reason |"
    yield "|---|---|---|--:|--:|---|"
    many = len(run.cells) > MOST_ROWS
    for cell in [cell for cell in run.cells if not (many and cell.status == "passed")][:MOST_ROWS]:
        status = failures.status(cell)
        columns = [code(cell.id), status if cell.status == "passed" else f"**{status}**"]
        columns += [failures.counts(cell), f"{cell.seconds:.1f}", f"{cell.waiting_seconds:.1f}"]
        yield f"| {' | '.join(columns)} | {code(cell.reason or '')} |"
    if many:
        yield f"\nThe table has at most {MOST_ROWS} cells, and none that passed."
