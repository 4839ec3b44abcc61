"""Whether `assert` checks anything. With NDEBUG, a test that is made of it always passes."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from manycell.system.files import read_text
from manycell.workspace import file_kinds

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_ALIAS = re.compile(r"#\s*define\s+(\w+)(?:\([^)]*\))?[\s\\(]+(?:do\s*\{[\s\\]*)?assert\b")


def are_off(command: str) -> bool:
    """By the last word that a compiler's command has on it."""
    return re.findall(r"""[\s'"][-/]([DU]) ?NDEBUG\b""", f" {command}")[-1:] == ["D"]


def in_tests(
    sources: Iterable[Path], headers: Iterable[Path], top: Path, *, any_program: bool
) -> list[str]:
    """The test sources that rely on it: those named for tests, and perhaps all with a `main`."""
    found = []
    call = None
    for file in sources:
        if file_kinds.is_source(file.name) and not file_kinds.is_header(file.name):
            name = (
                file.relative_to(top) if file.is_relative_to(top) else Path(file.name)
            ).as_posix()
            is_named = bool(re.search("test|check", name, re.IGNORECASE))
            text = _code(file) if is_named or any_program else ""
            if (
                text
                and (is_named or re.search(r"\bmain\s*\(", text))
                and "undef NDEBUG" not in text
            ):
                call = call or _call_of_any(headers)
                found += [name] if call.search(text) else []
    return found


def _call_of_any(files: Iterable[Path]) -> re.Pattern[str]:
    """Of `assert`, or of a macro of these headers that is nothing else."""
    texts = (_code(file) for file in files if file_kinds.is_header(file.name))
    macros = {name for text in texts if "undef NDEBUG" not in text for name in _ALIAS.findall(text)}
    return re.compile(rf"(?<![\w.])(?:{'|'.join(['assert', *macros])})\s*\(")


def _code(file: Path) -> str:
    with suppress(OSError):
        return _COMMENT.sub("", read_text(file))
    return ""
