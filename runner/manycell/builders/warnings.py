"""Finding the compilers' warnings in a build's log."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from manycell.model.results import CompilerWarning
from manycell.workspace import file_kinds

_MAX_MESSAGE_LENGTH = 300

# `a.c:3:9:` or `a.c(3,9):`, with or without the column.
_PLACE = r"[ \t]*(?P<file>(?:[A-Za-z]:)?[^:\n]+?)[:(](?P<line>\d+)(?P<column>[:,][\d-]+)?\)? ?:"
# ` warning`, ` warning C4244` or ` warning #177-D`
_C_LABEL = r" warning(?: (?P<code>#?\w[\w-]*))?"
# The Fortran compiler first quotes the source, in lines such as `    2 | real x`.
_FORTRAN_LABEL = r"\n(?:[ \t]*(?:\d* \|.*)?\n)+[ \t]*Warning"
# `unused variable 'x' [-Wunused]`
_MESSAGE = r"(?P<text>.+?)(?: \[(?P<flag>-W[^\]\n]+)\])?"
_WARNING = rf"{_PLACE}(?:{_C_LABEL}|{_FORTRAN_LABEL}): {_MESSAGE}"
# `make[1]: Entering directory '/folder'`
_FOLDER_CHANGE = r"\S*make\S*: (?P<move>Entering|Leaving) directory .(?P<folder>.+)."
_WARNING_OR_FOLDER_CHANGE = re.compile(rf"^(?:{_WARNING}|{_FOLDER_CHANGE})$", re.MULTILINE)

_CURLY_QUOTE = re.compile("[\u2018\u2019]")


class _SortableWarning(NamedTuple):
    """A warning, behind the values that it is sorted by."""

    file_name: str
    line: int
    warning: CompilerWarning


def find_compiler_warnings(log: str, find_source: Callable[[str], str]) -> list[CompilerWarning]:
    """Return the compilers' warnings in a log, each once, sorted by file and line.

    `find_source` returns the name of a path in the project, or an empty string if it has none.
    """
    find_source = cache(find_source)
    # A parallel make is in several folders at once.
    make_folders: list[str] = []
    warnings = set()
    for match in _WARNING_OR_FOLDER_CHANGE.finditer(log):
        if match["move"] == "Entering":
            make_folders.append(match["folder"])
        elif match["move"] == "Leaving":
            if match["folder"] in make_folders:
                make_folders.remove(match["folder"])
        elif _is_from_compiler(match):
            path = _resolve_warned_path(match["file"], make_folders)
            file_name = find_source(path) or _name_system_header(path)
            warnings.add(_parse_warning_match(match, file_name))
    return [entry.warning for entry in sorted(warnings)]


def _is_from_compiler(match: re.Match[str]) -> bool:
    """Tell a compiler's warning from those of make and Autoconf, which have the same form."""
    return bool(match["column"]) or file_kinds.is_source(match["file"])


def _resolve_warned_path(path: str, make_folders: Sequence[str]) -> str:
    """Return a path as seen from the last folder that make has entered and that has the file."""
    for folder in reversed(make_folders):
        joined_path = os.path.join(folder, path)
        if os.path.exists(joined_path):
            return joined_path
    return path


def _name_system_header(path: str) -> str:
    """Return a name such as `<bits/types.h>`. The header's real folder differs between cells."""
    included_name = PurePath(path).as_posix().rpartition("/include/")[2]
    return f"<{included_name}>"


def _parse_warning_match(match: re.Match[str], file_name: str) -> _SortableWarning:
    line = int(match["line"])
    # With straight quotation marks, gcc's message can be the same as clang's.
    message = _CURLY_QUOTE.sub("'", match["text"][:_MAX_MESSAGE_LENGTH])
    warning = CompilerWarning(
        location=f"{file_name}:{line}", message=message, flag=match["flag"] or match["code"] or ""
    )
    return _SortableWarning(file_name=file_name, line=line, warning=warning)
