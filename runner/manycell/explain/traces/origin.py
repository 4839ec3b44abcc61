"""An event that differs between two traces although all that it reads is the same."""

from enum import Enum, auto
from typing import NamedTuple

from manycell.explain.traces.pair import Use


class Reason(Enum):
    WIDTH = auto()
    SIGN = auto()
    SHIFT = auto()
    CONVERSION = auto()
    ROUNDING = auto()
    BYTES = auto()
    LIBRARY = auto()
    OWN_CODE = auto()
    UNSET = auto()
    CUT_POINTER = auto()
    CUT_BY_CALLER = auto()
    LAYOUT = auto()
    CONSTANT = auto()
    INPUT = auto()

    @property
    def rank(self) -> int:
        """The lower, the less often such a difference is harmless. A `sizeof` nearly always is."""
        return max(self.value - Reason.UNSET.value, 0)


class Origin(NamedTuple):
    reason: Reason
    blamed: int
    """The event on the line to show."""
    shown: Use
    """The one whose two values tell most."""
