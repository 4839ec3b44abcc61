"""Tables and colours for the terminal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_ANSI_CODES = {"default": 39, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


class TableRow(NamedTuple):
    """A row of a table in the terminal."""

    columns: list[str]
    colour: str | None = None
    """The colour of the second column, which has the row's status or verdict."""
    details: Sequence[str] = ()
    """Lines to show below the row."""


def format_table(headings: list[str], rows: Sequence[TableRow]) -> Iterator[str]:
    """Yield the lines of a table with aligned columns."""
    all_rows = [TableRow(columns=headings), *rows]
    widths = []
    for index in range(len(headings)):
        widths.append(max(len(row.columns[index]) for row in all_rows))
    for row in all_rows:
        padded = [text.ljust(width) for text, width in zip(row.columns, widths, strict=True)]
        if row.colour:
            padded[1] = make_bold(padded[1], row.colour)
        yield "  ".join(padded).rstrip()
        for line in row.details:
            yield f"    {line}"


def make_bold(text: str, colour: str = "default") -> str:
    """Return text between ANSI codes. The console takes them out where it is no terminal."""
    return f"\x1b[1;{_ANSI_CODES[colour]}m{text}\x1b[0m"
