"""The compilers' warnings in a build's log."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import PurePath

from manycell.model.results import CompilerWarning
from manycell.workspace import file_kinds

_PLACE = r"[ \t]*(?P<file>(?:[A-Za-z]:)?[^:\n]+?)[:(](?P<line>\d+)(?P<column>[:,][\d-]+)?\)? ?:"
_WARNING = re.compile(
    rf"^(?:{_PLACE}(?: warning(?: (?P<code>#?\w[\w-]*))?"
    r"|\n(?:[ \t]*(?:\d* \|.*)?\n)+[ \t]*Warning): "
    r"(?P<text>.+?)(?: \[(?P<flag>-W[^\]\n]+)\])?"
    r"|\S*make\S*: (?P<move>Entering|Leaving) directory .(?P<folder>.+).)$",
    re.MULTILINE,
)


def in_log(log: str, find: Callable[[str], str]) -> list[CompilerWarning]:
    """Each once, by file and line. `find` gives a file's name in the project, if it has one."""
    found = set(_warnings(log, cache(find))) if "arning" in log else set()
    return [warning for _, _, warning in sorted(found)]


def _warnings(log: str, find: Callable[[str], str]) -> Iterator[tuple[str, int, CompilerWarning]]:
    entered: list[str] = []
    for match in _WARNING.finditer(log):
        if match["move"] == "Entering":
            entered.append(match["folder"])
        elif match["folder"] in entered:
            entered.remove(match["folder"])
        # Make and Autoconf word their own warnings in the same way.
        elif match["file"] and (match["column"] or file_kinds.is_source(match["file"])):
            # A parallel make is in several folders at once.
            paths = (os.path.join(folder, match["file"]) for folder in reversed(entered))
            path = next(filter(os.path.exists, paths), match["file"])
            name = find(path) or _as_included(path)
            line = int(match["line"])
            flag = match["flag"] or match["code"] or ""
            # gcc's quotation marks, so that it and clang can say the same.
            text = re.sub("[\u2018\u2019]", "'", match["text"][:300])
            yield name, line, CompilerWarning(f"{name}:{line}", text, flag)


def _as_included(path: str) -> str:
    """A toolchain's header is in another folder in each cell."""
    return f"<{PurePath(path).as_posix().rpartition('/include/')[2]}>"
