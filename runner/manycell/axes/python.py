"""The axis `python`: the version of a cell's Python. A final `t` means the free-threaded build."""

import re

from manycell.axes.base import SCALAR_TYPES, WORDS_FOR_NONE, Axis

_OLDEST_MINOR = 8
_OLDEST_FREE_THREADED_MINOR = 13
# Matches "3.12", "py3.12" and "python3.14t".
_PYTHON_SPELLING = re.compile(
    r"(?:py(?:thon)?)?(?P<version>3\.(?P<minor>\d+)(?P<free_threaded>t?))"
)


class PythonAxis(Axis[str | None]):
    """The axis `python`. Its value is None for a cell that asks for no particular version."""

    name = "python"
    schema = {"type": SCALAR_TYPES, "examples": ["3.12", "3.14t"]}

    def parse(self, text: str) -> str:
        if text.lower() in (self.unset_text, *WORDS_FOR_NONE):
            return self.unset_text
        match = _PYTHON_SPELLING.fullmatch(text.lower())
        if match:
            minor = int(match["minor"])
            if match["free_threaded"] and minor < _OLDEST_FREE_THREADED_MINOR:
                raise ValueError(f"unknown python '{text}'. The first free-threaded one is 3.13t.")
            if minor >= _OLDEST_MINOR:
                return match["version"]
        raise ValueError(f"unknown python '{text}'. Write a version from 3.8 on, such as 3.12.")

    def convert(self, text: str) -> str | None:
        return None if text == self.unset_text else text

    def format_label(self, text: str) -> str:
        return f"py{text}"


PYTHON = PythonAxis()
