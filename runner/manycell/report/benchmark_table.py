"""The short tables of times and of instruction counts with which a run ends."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from manycell.model.results import Benchmark, CellResult, TestKey
from manycell.report.tables import TableRow, format_table
from manycell.system.process.output import make_printable
from manycell.system.words import format_count, format_duration, format_number

_MOST_ROWS = 12
_WIDTH = 120
_LONGEST_NAME = 48
_COLUMN_GAP = 2

_FormatFigure = Callable[[Benchmark], str]
"""Returns one kind of figure of a benchmark, or "" if it has none."""


def format_benchmark_tables(results: Sequence[CellResult]) -> Iterator[str]:
    """Yield a table of the times and one of the counts, with the cells side by side."""
    yield from _format_figures("time", _format_time, results)
    yield from _format_figures("instructions", _format_instructions, results)


def _format_time(benchmark: Benchmark) -> str:
    if benchmark.median_seconds is not None:
        return format_duration(benchmark.median_seconds)
    for unit, value in (benchmark.rates or benchmark.counters).items():
        return f"{format_number(value)} {_shorten(unit)}"
    return ""


def _format_instructions(benchmark: Benchmark) -> str:
    return format_number(benchmark.instructions) if benchmark.instructions else ""


def _format_figures(
    title: str, format_figure: _FormatFigure, results: Sequence[CellResult]
) -> Iterator[str]:
    """Yield one table, cut to the size of a screen."""
    columns: dict[str, dict[TestKey, str]] = {}
    for result in results:
        figures = {(each.suite, each.id): format_figure(each) for each in result.benchmarks}
        if any(figures.values()):
            columns[result.id] = {key: text for key, text in figures.items() if text}
    if not columns:
        return
    names = _name_benchmarks([key for figures in columns.values() for key in figures])
    keys = list(names)[:_MOST_ROWS]

    cell_ids: list[str] = []
    width = max(len(title), *(len(names[key]) for key in keys))
    for cell_id in columns:
        width += _COLUMN_GAP + len(cell_id)
        if width <= _WIDTH or not cell_ids:
            cell_ids.append(cell_id)
    rows = [
        TableRow([names[key], *(columns[cell_id].get(key, "-") for cell_id in cell_ids)])
        for key in keys
    ]
    yield ""
    yield from format_table([title, *cell_ids], rows)

    left_out = {"more benchmark": len(names) - len(keys), "more cell": len(columns) - len(cell_ids)}
    phrases = [format_count(count, noun) for noun, count in left_out.items() if count]
    if phrases:
        yield f"The report has {' and '.join(phrases)}."


def _name_benchmarks(keys: Sequence[TestKey]) -> dict[TestKey, str]:
    """Return a short name for each benchmark: without its file and its suite, if that is unique."""
    short_names = {key: key[1].partition(".py::")[2] or key[1] for key in keys}
    short_uses = Counter(short_names.values())
    id_uses = Counter(benchmark_id for _, benchmark_id in short_names)
    names = {}
    for key, short_name in short_names.items():
        suite, benchmark_id = key
        name = short_name if short_uses[short_name] == 1 else benchmark_id
        names[key] = _shorten(name if id_uses[benchmark_id] == 1 else f"{name} ({suite})")
    return names


def _shorten(text: str) -> str:
    """Return a text on one line. A long one keeps its end, which tells variants apart."""
    line = " ".join(make_printable(text).split())
    return line if len(line) <= _LONGEST_NAME else f"...{line[3 - _LONGEST_NAME :]}"
