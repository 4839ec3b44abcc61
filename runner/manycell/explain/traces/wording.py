"""An origin in words: where it is, and the two values."""

import math
import re
from typing import NamedTuple

from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import Trace

_RESULTS = {"add": "the sum", "sub": "the difference", "mul": "the product", "div": "the quotient"}
_RESULTS |= {"rem": "the remainder", "shl": "the shifted value", "shr": "the shifted value"}
_ASSIGNED = re.compile(r"(?:^|[;{]|\belse)\s*(?!if|for|while|case)([^;{=]{1,40}?)\s*[-+*/%|&^<>]*$")
_WHY = {
    Reason.SHIFT: "a shift by the type's whole width or more is undefined",
    Reason.CONVERSION: "the number does not fit the integer type, which is undefined",
    Reason.CUT_POINTER: "a pointer is cut to 32 bits",
    Reason.CUT_BY_CALLER: "the caller cuts the pointer to 32 bits",
    Reason.LAYOUT: "the data lies at another offset",
    Reason.OWN_CODE: "only this cell compiles this line",
    Reason.CONSTANT: "a constant, such as a sizeof, has another value",
    Reason.UNSET: "it is read before it is set",
    Reason.INPUT: "it differs already as it comes into the native code",
}


class Parting(NamedTuple):
    location: str
    """Empty if it is in no file that the user can edit."""
    function: str
    values: str
    """Such as "`n` is 0 here in f(), and 4 in linux-64-gcc"."""
    why: str = ""
    """Where the trace alone tells."""
    about: str = ""
    """The trait of the cells that would explain it."""
    is_the_callers: bool = False
    """Whether the fault is in the code that calls the native code."""


def describe(origin: Origin, both: TracePair, other_cell: str) -> Parting:
    trace = both.failing
    reason = origin.reason
    location, function = trace.place(origin.blamed)
    if reason is Reason.CUT_BY_CALLER:
        whole = trace.values[origin.shown.event]
        cut = trace.values[origin.blamed]
        maker = trace.site(origin.shown.event).function
        words = f"{maker}() returns {whole:#x}, and {function}() gets {cut:#x}"
        return Parting("", function, words, _WHY[reason], is_the_callers=True)
    use = _on_its_line(origin, both)
    site = trace.site(origin.blamed)
    if site.role == "load" and site.variable and reason in (Reason.WIDTH, Reason.CONSTANT):
        location = trace.code.location(site.variable.file, site.variable.line) or location
    subject = _subject(use.event, trace)
    other = both.other[use.event]
    signed = both.signedness(use)
    values = [_value(use.event, trace, signed), _value(other, both.passing, signed)]
    if values[0] == values[1] and reason is Reason.BYTES:
        subject = subject.removesuffix(" is") + " has the bytes"
        values = [trace.image(use.event).hex(" "), both.passing.image(other).hex(" ")]
    elif trace.site(use.event).role == "bytes" and not trace.image(use.event):
        subject = "the data has"
        values = _of_long_data(use.event, both)
    elif values[0] == values[1]:
        values = [_value(use.event, trace, False), _value(other, both.passing, False)]
    words = f"{subject} {values[0]} here in {function}(), and {values[1]} in {other_cell}"
    if (user := trace.place(use.event)[1]) not in (function, ""):
        words = f"{subject} {values[0]} in {user}(), and {values[1]} in {other_cell}"
        words += f", from this line of {function}()"
    if reason is Reason.CUT_POINTER:
        whole = max(trace.values[each] for each in trace.operands(origin.blamed))
        words = f"{whole:#x} becomes {trace.values[origin.blamed]:#x} here in {function}()"
    why = _WHY.get(reason) or _sized_type(use.event, both) * (reason is Reason.WIDTH)
    if reason is Reason.WIDTH and not why and site.role == "cast" and site.bits < 32:
        why = f"it is cut to {site.bits} bits"
    is_swapped = reason is Reason.BYTES and both.is_swapped
    if reason is Reason.BYTES and not is_swapped:
        why = "the memory has another size or layout"
    about = "char" if reason is Reason.SIGN else "byte order" * is_swapped
    return Parting("" if reason is Reason.INPUT else location, function, words, why, about)


def _on_its_line(origin: Origin, both: TracePair) -> Use:
    """A variable says more than a part of the expression that is assigned to it."""
    trace = both.failing
    use = origin.shown
    site = trace.site(use.event)
    if site.variable and site.line == trace.site(origin.blamed).line and site.role == "load":
        site = site._replace(variable=None) if origin.reason is Reason.BYTES else site
    for event in range(use.event, min(use.event + 40, len(trace))) if not site.variable else ():
        later = trace.site(event)
        if trace.frames[event] != trace.frames[use.event] or later.line != site.line:
            break
        if later.role in ("store", "return"):
            return Use(event, use.signed) if both.differs(Use(event, use.signed)) else use
    return use


def _subject(event: int, trace: Trace) -> str:
    site = trace.site(event)
    text = trace.text(event)
    if site.role == "argument":
        callee = trace.site(trace.call_of(event)).name.removeprefix("llvm.").partition(".")[0]
        return f"argument {int(site.name) + 1} of {_called(callee)} is"
    if site.variable and site.role != "bytes":
        return f"`{site.variable.name.removeprefix('__pyx_v_')}` is"
    if site.role == "return" or (
        site.role == "store" and text[site.column - 1 :].startswith("return")
    ):
        return "the result is"
    if site.role == "store" and (found := _ASSIGNED.search(text[: site.column - 1])):
        return f"`{found[1]}` is"
    if site.role == "result":
        return f"{_called(site.name)} gives"
    by_role = {"load": "the value read is", "bytes": "the bytes are", "length": "the length is"}
    by_role |= dict.fromkeys(("compare", "branch"), "the condition is")
    named = (f"{words} is" for name, words in _RESULTS.items() if name in site.name)
    return by_role.get(site.role) or next(named, "the value is")


def _called(name: str) -> str:
    return "the call" if not name or name.startswith("_Z") else f"`{name}`"


def _value(event: int, trace: Trace, signed: bool | None) -> str:
    site = trace.site(event)
    if site.role == "bytes":
        return trace.image(event).hex(" ") or f"{trace.size(event)} others"
    if site.variable and site.variable.bits == site.bits and site.role != "argument":
        signed = site.variable.signed
    number = trace.number(event, signed is not False)
    if site.type == "i1":
        return str(bool(number)).lower()
    if site.kind == "pointer":
        return f"{number:#x}" if number else "NULL"
    return "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else repr(number)


def _of_long_data(event: int, both: TracePair) -> list[str]:
    sizes = both.failing.size(event), both.passing.size(both.other[event])
    own, others = both.unlike_bytes(event, both.other[event])
    if sizes[0] == sizes[1] and own and all(byte.value is not None for byte in (*own, *others)):
        first, second = (bytes(byte.value or 0 for byte in each).hex(" ") for each in (own, others))
        return [f"the bytes {first}", second]
    return [f"{sizes[0]} bytes", f"{sizes[1]} others"]


def _sized_type(event: int, both: TracePair) -> str:
    own = both.failing.site(event).variable
    other = both.passing.site(both.other[event]).variable
    if not (own and other and own.bits != other.bits):
        return ""
    return f"{own.type.removeprefix('unsigned ')} is {own.bits} bits"
