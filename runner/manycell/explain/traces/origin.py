"""The origin of a difference: an event that differs although all that it reads is the same."""

from enum import Enum, auto
from typing import NamedTuple

from manycell.explain.traces.pair import Use


class Reason(Enum):
    """Why an origin differs."""

    WIDTH = auto()
    """A type such as `long` has another number of bits."""
    CHAR_SIGN = auto()
    """`char` is signed in one cell and unsigned in the other."""
    OVERSIZED_SHIFT = auto()
    """A value is shifted by its whole width or more."""
    OUT_OF_RANGE_CONVERSION = auto()
    """A floating-point number is converted to an integer type that cannot hold it."""
    ROUNDING = auto()
    """A floating-point operation gives another result."""
    REINTERPRETED_BYTES = auto()
    """Memory is read as another type than it was written as, so its byte order or size shows."""
    LIBRARY_CALL = auto()
    """An untraced function gives another result for the same arguments."""
    CONDITIONAL_CODE = auto()
    """Only the failing cell compiles a line."""
    UNINITIALISED = auto()
    """A local variable is read before it is set."""
    TRUNCATED_POINTER = auto()
    """An address is cut to 32 bits."""
    TRUNCATED_BY_CALLER = auto()
    """Untraced code, such as ctypes, hands back only 32 bits of an address that it was given."""
    UNDECLARED_FUNCTION = auto()
    """A call takes the pointer that a function returns for an int."""
    LAYOUT = auto()
    """A field or an element lies at another offset."""
    CONSTANT = auto()
    """A constant, such as a `sizeof`, has another value."""
    BYTE_ORDER_TEST = auto()
    """The code looks at a byte of a constant on purpose, to learn the machine's byte order."""
    INPUT = auto()
    """A value differs already as it comes into the native code."""

    @property
    def harmlessness(self) -> int:
        """How often such a difference is harmless. It is 0 for those that seldom are."""
        return _HARMLESSNESS.get(self, 0)

    @property
    def may_be_harmless(self) -> bool:
        return self.harmlessness > 0

    @property
    def shows_in_one_trace(self) -> bool:
        """Whether the failing run alone shows the fault, whatever the passing one does."""
        return self in _SHOWN_BY_ONE_TRACE


_SHOWN_BY_ONE_TRACE = (
    Reason.TRUNCATED_POINTER,
    Reason.TRUNCATED_BY_CALLER,
    Reason.UNDECLARED_FUNCTION,
    Reason.UNINITIALISED,
)
# A `sizeof` that differs is nearly always harmless.
_HARMLESSNESS = {
    Reason.TRUNCATED_POINTER: 1,
    Reason.TRUNCATED_BY_CALLER: 2,
    Reason.LAYOUT: 3,
    Reason.CONSTANT: 4,
    Reason.BYTE_ORDER_TEST: 5,
    Reason.INPUT: 6,
}


class Origin(NamedTuple):
    """The place where a difference between two traces begins, and why it does."""

    reason: Reason
    blamed: int
    """The event whose line is reported."""
    shown: Use
    """The event whose value is reported, beside that of its counterpart."""
