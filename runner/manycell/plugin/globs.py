"""Matching test ids against globs. The suites outside the cell use this module too."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

WHOLE_ID_MARK = "::$"
"""At the end of a glob, this keeps it from matching the tests in a group of that name."""
_ESCAPED_CHARACTER = re.compile(r"\[([*?[])\]")


def matches_id(test_id: str, globs: Sequence[str]) -> bool:
    """Return whether a glob matches the id itself."""
    # An id may have brackets, which a glob would read as a set of characters.
    return any(test_id == glob or fnmatchcase(test_id, glob) for glob in globs)


def covers_id(test_id: str, globs: Sequence[str]) -> bool:
    """Return whether a glob matches the id, or the file or the group that the test is in."""
    if not globs:
        return False
    for glob in globs:
        if glob.endswith(WHOLE_ID_MARK) and fnmatchcase(test_id, glob[: -len(WHOLE_ID_MARK)]):
            return True
    parts = test_id.split("::")
    return any(matches_id("::".join(parts[:end]), globs) for end in range(1, len(parts) + 1))


def read_literal_id(glob: str) -> str | None:
    """Return the one id that a glob stands for, or None if it has a wildcard."""
    glob = glob.removesuffix(WHOLE_ID_MARK)
    if re.search(r"[*?]", _ESCAPED_CHARACTER.sub("", glob)):
        return None
    return _ESCAPED_CHARACTER.sub(r"\1", glob)
