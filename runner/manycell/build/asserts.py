"""Whether `assert` checks anything. With NDEBUG, a test that is made of it always passes."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from manycell.system import trees
from manycell.system.files import read_text

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def are_off(command: str) -> bool:
    """By the last word that a compiler's command has on it."""
    return re.findall(r"""[\s'"][-/]([DU]) ?NDEBUG\b""", f" {command}")[-1:] == ["D"]


def in_tests(sources: Iterable[Path], top: Path, *, any_program: bool) -> list[str]:
    """The test sources that rely on it: those named for tests, and perhaps all with a `main`."""
    found = []
    for file in sources:
        if trees.is_source(file.name) and not trees.is_header(file.name):
            name = (
                file.relative_to(top) if file.is_relative_to(top) else Path(file.name)
            ).as_posix()
            is_named = bool(re.search("test|check", name, re.IGNORECASE))
            with suppress(OSError):
                text = _COMMENT.sub("", read_text(file)) if is_named or any_program else ""
                uses = re.search(r"(?<![\w.])assert\s*\(", text) and "undef NDEBUG" not in text
                found += [name] if uses and (is_named or re.search(r"\bmain\s*\(", text)) else []
    return found
