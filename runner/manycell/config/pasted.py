"""Finding paste artifacts: what a web page or a word processor leaves in text copied from it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from manycell.system.errors import MatrixError

# Matches a line such as "```yaml" or "~~~".
_MARKDOWN_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w ]*\r?")

_PLAIN_REPLACEMENTS = {
    # No-break spaces, and spaces of other widths.
    re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]"): " ",
    # Invisible characters: the soft hyphen, those of zero width, and marks of direction.
    re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]"): "",
    # Curly single quotes.
    re.compile("[\u2018\u2019]"): "'",
    # Curly double quotes.
    re.compile("[\u201c\u201d]"): '"',
    # Typographic hyphens, dashes and the minus sign.
    re.compile("[\u2010-\u2014\u2212]"): "-",
    # The full-width colon.
    re.compile("\uff1a"): ":",
}
"""The characters that YAML does not understand, with the plain text that each kind stands for."""


class PasteArtifact(NamedTuple):
    """A Markdown fence, or the typographic characters of one kind in one line."""

    error: MatrixError
    """The error to show if this artifact is what breaks the file."""
    mended_text: str
    """The whole file, with this artifact and all earlier ones mended."""


def find_paste_artifacts(text: str, file: str) -> Iterator[PasteArtifact]:
    """Yield the artifacts in a matrix file from top to bottom. Those in comments do not count."""
    lines = text.split("\n")
    for index in range(len(lines)):
        line_number = index + 1
        if _MARKDOWN_FENCE.fullmatch(lines[index]):
            fence = lines[index].strip()
            message = f"{fence} is a Markdown fence, and no YAML. Delete it and its partner."
            lines[index] = ""
            yield PasteArtifact(MatrixError(file, line_number, message), "\n".join(lines))

        for pattern, replacement in _PLAIN_REPLACEMENTS.items():
            before_comment = lines[index].partition(" #")[0]
            match = pattern.search(before_comment)
            if match:
                message = f"{_describe_character(match)} {_describe_remedy(replacement)}"
                lines[index] = pattern.sub(replacement, lines[index])
                yield PasteArtifact(MatrixError(file, line_number, message), "\n".join(lines))


def _describe_character(match: re.Match[str]) -> str:
    """Return a sentence that gives the column and the name of the character that was matched."""
    character = match[0]
    name = f"{unicodedata.name(character).lower()} (U+{ord(character):04X})"
    return f"column {match.start() + 1} holds a {name}, as text from a web page can."


def _describe_remedy(replacement: str) -> str:
    if replacement == "":
        return "Delete each."
    if replacement == " ":
        return "Type an ordinary space for each."
    return f"Type a plain `{replacement}` for each."
