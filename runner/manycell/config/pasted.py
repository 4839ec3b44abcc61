"""What a web page or a word processor leaves in a matrix that was copied from it."""

import re
import unicodedata
from collections.abc import Iterator

from manycell.system.errors import MatrixError

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w ]*\r?")
_SPACES = "\u00a0\u2000-\u200a\u202f\u205f\u3000"
_UNSEEN = "\u00ad\u200b-\u200f\u2060\ufeff"
_LOOK_ALIKE = {"\u2018\u2019": "'", "\u201c\u201d": '"', "\u2010-\u2014\u2212": "-", "\uff1a": ":"}
_PLAIN = {_SPACES: " ", _UNSEEN: "", **_LOOK_ALIKE}


def suspects(text: str, file: str) -> Iterator[tuple[MatrixError, str]]:
    """An error for each such thing, with the text as it would be without it and those before."""
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if _FENCE.fullmatch(line):
            lines[number] = ""
            message = f"{line.strip()} is a Markdown fence, and no YAML. Delete it and its partner."
            yield MatrixError(file, number + 1, message), "\n".join(lines)
        for characters, plain in _PLAIN.items():
            if found := re.search(f"[{characters}]", lines[number].partition(" #")[0]):
                lines[number] = re.sub(f"[{characters}]", plain, lines[number])
                name = f"{unicodedata.name(found[0]).lower()} (U+{ord(found[0]):04X})"
                remedy = "Delete each." if not plain else f"Type a plain `{plain}` for each."
                remedy = "Type an ordinary space for each." if plain == " " else remedy
                message = f"column {found.start() + 1} holds a {name}, as text from a web page can."
                yield MatrixError(file, number + 1, f"{message} {remedy}"), "\n".join(lines)
