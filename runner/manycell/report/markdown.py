"""Formatting summary.md, which is also GitHub's step summary. It has index.html's order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from manycell.analysis.problems import CellFailure
from manycell.analysis.warnings import WarningGroup
from manycell.model.comparison import ComparisonReport
from manycell.model.results import CellResult, Run, SourceSnippet
from manycell.report import comparisons, failures
from manycell.report.contents import (
    Contents,
    format_change_note,
    format_earlier_failures,
    format_run_name,
    format_when,
)
from manycell.report.problem_entries import ProblemEntry
from manycell.system.process.output import shorten_middle
from manycell.system.words import abbreviate_list, format_count

# GitHub refuses a summary of more than 1 MiB. The problems must leave room for the rest.
_MAX_BYTES = 900_000
_MAX_BYTES_FOR_PROBLEMS = 400_000
_MAX_PROBLEMS = 500
_MAX_TABLE_ROWS = 500
_MAX_LIST_ITEMS = 50
_MAX_FINDINGS = 10
_MAX_OTHER_ERRORS = 3
_MAX_NAMES = 3
_MAX_CODE_LENGTH = 400
_MAX_OUTPUT_LENGTH = 3000


def format_markdown_summary(contents: Contents) -> str:
    """Return the text of summary.md."""
    all_parts = list(_generate_parts(contents))
    parts = _take_within_size(all_parts, _MAX_BYTES)
    if len(parts) < len(all_parts):
        parts.append("\nThe rest is in index.html and results.json.")
    return "\n".join(parts) + "\n"


def _take_within_size(parts: Sequence[str], max_bytes: int) -> list[str]:
    """Return as many of the first parts as fit into a number of bytes."""
    taken = []
    total_bytes = 0
    for part in parts:
        total_bytes += len(part.encode())
        if total_bytes > max_bytes:
            break
        taken.append(part)
    return taken


def _generate_parts(contents: Contents) -> Iterator[str]:
    """Yield the summary in parts, after each of which it can be cut off."""
    if contents.comparison and not contents.run.cells:
        yield "# manycell"
        yield from _format_comparison_section(contents.comparison)
        return
    yield f"# manycell\n\n{_format_code(failures.format_headline(contents.run))}"
    subtitle = _format_subtitle(contents)
    if subtitle:
        yield f"\n{_format_code(subtitle)}"
    earlier_failures = format_earlier_failures(contents)
    if earlier_failures:
        yield f"\n{_format_code(earlier_failures)}"
    yield from _format_problems_section(contents)
    if contents.comparison:
        yield from _format_comparison_section(contents.comparison)
    yield from _format_list_section("Not run", _format_shortfalls(contents))
    yield from _format_list_section("Changes", _format_changes(contents))
    yield from _format_list_section("Flaky tests", _format_flaky_tests(contents))
    warnings = [_format_warning(warned_line) for warned_line in contents.warnings]
    yield from _format_list_section("Compiler warnings", warnings)
    yield from _format_list_section("Kernels", _format_kernel_notes(contents))
    yield from _format_cells_section(contents.run)


def _format_subtitle(contents: Contents) -> str:
    """Return the project and its commit, as far as they are known."""
    run = contents.run
    phrases = []
    if run.project:
        phrases.append(run.project)
    if run.commit:
        phrases.append(f"at {format_run_name(contents.condensed_run)}")
    if run.mixed_commits:
        phrases.append(failures.format_mixed_commits_warning(run))
    return " ".join(phrases)


def _format_section(title: str, shown_items: Sequence[str], total: int) -> Iterator[str]:
    """Yield a section with some of its `total` items, or nothing if it has none at all."""
    if total == 0:
        return
    yield f"\n## {title}\n"
    yield from shown_items
    if total > len(shown_items):
        yield f"\nThese are {len(shown_items):,} of {total:,}. index.html has the others."


def _format_list_section(title: str, items: Sequence[str]) -> Iterator[str]:
    bullets = [f"- {item}" for item in items[:_MAX_LIST_ITEMS]]
    return _format_section(title, bullets, len(items))


def _format_problems_section(contents: Contents) -> Iterator[str]:
    texts = []
    for problem in contents.problems[:_MAX_PROBLEMS]:
        texts.append("\n".join(_format_problem(problem, contents)))
    shown_texts = _take_within_size(texts, _MAX_BYTES_FOR_PROBLEMS)
    return _format_section("Problems", shown_texts, len(contents.problems))


def _format_problem(problem: ProblemEntry, contents: Contents) -> Iterator[str]:
    run = contents.run
    title = problem.title.kind
    if problem.title.error:
        title += f": {problem.title.error}"
    yield f"### {_format_code(title)}\n"
    yield f"- Cells: {_format_code(abbreviate_list(contents.mark_cell_ids(problem.cell_ids)))}"
    if problem.test_ids:
        yield f"- Tests: {_format_code(abbreviate_list(problem.test_names, _MAX_NAMES))}"
    yield from _format_findings(problem, run)
    yield from _format_other_errors(problem)
    if problem.warnings:
        yield f"- Warning: {_format_warning(problem.warnings[0])}"

    if problem.place in run.snippets:
        yield _format_code_block(_format_snippet(problem.place, run.snippets[problem.place]))
    elif problem.place:
        yield f"- At: {_format_code(problem.place)}"

    output = _join_failure_texts(problem.first.failure)
    if output not in title:
        block = _format_code_block(shorten_middle(output, _MAX_OUTPUT_LENGTH))
        yield f"\n<details><summary>Output</summary>\n{block}\n</details>"

    commands = [problem.first.rerun_command, problem.explain_command]
    yield _format_code_block("\n".join(command for command in commands if command))


def _format_findings(problem: ProblemEntry, run: Run) -> Iterator[str]:
    for finding in problem.findings[:_MAX_FINDINGS]:
        label = "Fix" if finding.kind == "remedy" else "Why"
        headline = finding.headline + problem.format_scope(finding)
        yield f"- **{label}**: {_format_code(headline)}"
        if finding.source and finding.location not in run.snippets:
            yield f"  - {_format_code(finding.source)}"
        for evidence in finding.evidence:
            yield f"  - {_format_code(evidence)}"
    hidden_count = len(problem.findings) - _MAX_FINDINGS
    if hidden_count > 0:
        yield f"- index.html has {format_count(hidden_count, 'more finding')}."


def _format_other_errors(problem: ProblemEntry) -> Iterator[str]:
    other_errors = problem.other_errors
    for entry in other_errors[:_MAX_OTHER_ERRORS]:
        error = f"{entry.cell_name} {entry.failure.name}: {entry.error_line}"
        yield f"- Also: {_format_code(error)}"
    hidden_count = len(other_errors) - _MAX_OTHER_ERRORS
    if hidden_count > 0:
        yield f"- index.html has {format_count(hidden_count, 'more error')}."


def _join_failure_texts(failure: CellFailure) -> str:
    """Return a failure's message, details and output as paragraphs, without repeating one."""
    texts = failures.get_failure_texts(failure.record)
    return "\n\n".join(text for text in dict.fromkeys(texts) if text)


def _format_snippet(location: str, snippet: SourceSnippet) -> str:
    """Return numbered lines of source code, with a mark at the line of a FILE:LINE."""
    lines = [location]
    for number, text in enumerate(snippet.lines, snippet.first):
        mark = ">" if location.endswith(f":{number}") else " "
        lines.append(f"{mark} {number:4} | {text}".rstrip())
    return "\n".join(lines)


def _format_comparison_section(report: ComparisonReport) -> Iterator[str]:
    """Yield the section with what `manycell compare` has found, the slowdowns first."""
    yield f"\n## Comparison\n\n{_format_code(comparisons.format_conclusion(report))}\n"
    rows = comparisons.list_rows_by_urgency(report)
    if rows:
        yield f"| {' | '.join(comparisons.HEADINGS)} | details |\n|---|---|--:|---|---|---|---|"
    for row in rows[:_MAX_LIST_ITEMS]:
        columns = [
            _format_code_in_table(row.cell),
            f"**{row.verdict}**" if row.verdict == "slower" else row.verdict,
            row.ratio,
            row.interval,
            _format_code_in_table(row.by),
            _format_code_in_table(row.benchmark),
            "<br>".join(map(_format_code_in_table, row.details)),
        ]
        yield f"| {' | '.join(columns)} |"
    if len(rows) > _MAX_LIST_ITEMS:
        yield f"\nThese are {_MAX_LIST_ITEMS} of {len(rows):,}. index.html has the others."
    yield ""
    for problem in report.problems[:_MAX_LIST_ITEMS]:
        yield f"- **Error**: {_format_code(problem)}"
    for note in comparisons.list_notes(report)[:_MAX_LIST_ITEMS]:
        yield f"- {_format_code(note)}"


def _format_shortfalls(contents: Contents) -> list[str]:
    items = []
    for shortfall in contents.shortfalls:
        cells = _format_code(abbreviate_list(contents.mark_cell_ids(shortfall.cell_ids)))
        items.append(f"**{shortfall.status}**: {cells}: {_format_code(shortfall.reason)}")
    return items


def _format_changes(contents: Contents) -> list[str]:
    runs = contents.all_runs
    suites_by_name = defaultdict(set)
    for change in contents.changes:
        suites_by_name[change.name].add(change.suite)

    items = []
    for change in contents.changes:
        name = change.name
        if change.suite and len(suites_by_name[name]) > 1:
            name += f" ({change.suite})"
        cells = _format_code(abbreviate_list(contents.mark_cell_ids(change.cells)))
        phrases = [format_when(change, runs), format_change_note(change, runs)]
        if change.earlier is not None:
            run_name = format_run_name(contents.earlier_results[change.earlier])
            phrases.append(f"an earlier result from {run_name}")
        item = f"**{change.kind}**: {_format_code(name)} in {cells}"
        if any(phrases):
            item += f", {_format_code(', '.join(filter(None, phrases)))}"
        items.append(item)
    return items


def _format_flaky_tests(contents: Contents) -> list[str]:
    items = []
    for test_index, evidence in contents.trends.flaky_tests.items():
        _, test_id = contents.condensed_run.tests[test_index]
        items.append(f"{_format_code(test_id)}: {_format_code(evidence)}")
    return items


def _format_warning(warned_line: WarningGroup) -> str:
    messages = abbreviate_list([warning.message for warning in warned_line.warnings], _MAX_NAMES)
    text = _format_code(f"{warned_line.location}: {messages}")
    if warned_line.everywhere:
        return f"{text} in every cell that was built"
    return f"{text} only in {_format_code(abbreviate_list(warned_line.cells, _MAX_NAMES))}"


def _format_kernel_notes(contents: Contents) -> list[str]:
    texts = []
    for note in contents.kernel_notes:
        text = f"{_format_code(note.name)} for sm_{note.sm}: {note.text}"
        if note.since is not None:
            cells = _format_code(abbreviate_list(note.cell_ids))
            text += f", in {cells} since {format_run_name(contents.all_runs[note.since])}"
        texts.append(text)
    return texts


def _format_cells_section(run: Run) -> Iterator[str]:
    yield "\n## Cells\n\n| cell | status | tests | work (s) | waiting (s) | reason |"
    yield "|---|---|---|--:|--:|---|"
    has_too_many = len(run.cells) > _MAX_TABLE_ROWS
    cell_results = run.cells
    if has_too_many:
        cell_results = [result for result in cell_results if result.status != "passed"]
    for cell_result in cell_results[:_MAX_TABLE_ROWS]:
        yield _format_cell_row(cell_result)
    if has_too_many:
        yield f"\nThe table has at most {_MAX_TABLE_ROWS} cells, and none that passed."


def _format_cell_row(cell_result: CellResult) -> str:
    status = failures.format_status(cell_result)
    if cell_result.status != "passed":
        status = f"**{status}**"
    columns = [
        _format_code_in_table(cell_result.id),
        status,
        failures.format_outcome_counts(cell_result),
        f"{cell_result.seconds:.1f}",
        f"{cell_result.waiting_seconds:.1f}",
        _format_code_in_table(cell_result.reason or ""),
    ]
    return f"| {' | '.join(columns)} |"


def _format_code(text: str) -> str:
    """Return text as inline code, so that no link, mention or markup can come of it."""
    one_line = " ".join(shorten_middle(text, _MAX_CODE_LENGTH).split())
    if not one_line:
        return ""
    delimiter = _choose_backticks(one_line, min_length=1)
    return f"{delimiter} {one_line} {delimiter}"


def _format_code_in_table(text: str) -> str:
    # A plain `|` would end the column. Outside a table, the backslash would be shown.
    return _format_code(text).replace("|", "\\|")


def _format_code_block(text: str) -> str:
    fence = _choose_backticks(text, min_length=3)
    return f"\n{fence}text\n{text}\n{fence}\n"


def _choose_backticks(text: str, min_length: int) -> str:
    """Return a run of backticks that is longer than any in a text, which so cannot end it."""
    longest_run = max((len(backticks) for backticks in re.findall("`+", text)), default=0)
    return "`" * max(min_length, longest_run + 1)
