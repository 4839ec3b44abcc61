"""The words for an origin: where it is, its two values, and why they differ."""

import math
import re
from typing import NamedTuple

from manycell.explain.traces.byte_order_branches import SharedBranch, find_shared_branch
from manycell.explain.traces.memory import ByteHistory
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import Trace

_MAX_EVENTS_TO_ASSIGNMENT = 40
_INT_BITS = 32

_EXPLANATIONS = {
    Reason.OVERSIZED_SHIFT: "a shift by the type's whole width or more is undefined",
    Reason.OUT_OF_RANGE_CONVERSION: "the number does not fit the integer type, which is undefined",
    Reason.TRUNCATED_POINTER: "a pointer is cut to 32 bits",
    Reason.TRUNCATED_BY_CALLER: "the caller cuts the pointer to 32 bits",
    Reason.UNDECLARED_FUNCTION: "a pointer does not fit the int that an undeclared function gives",
    Reason.LAYOUT: "the data lies at another offset",
    Reason.CONDITIONAL_CODE: "only this cell compiles this line",
    Reason.CONSTANT: "a constant, such as a sizeof or a bit-field's place, has another value",
    Reason.UNINITIALISED: "it is read before it is set",
    Reason.INPUT: "it differs already as it comes into the native code",
}
_SUBJECTS_BY_ROLE = {
    "load": "the value read is",
    "bytes": "the bytes are",
    "length": "the length is",
    "compare": "the condition is",
    "branch": "the condition is",
}
# Each key is a part of an instruction's name, as "div" is of "udiv".
_SUBJECTS_BY_OPERATION = {
    "add": "the sum is",
    "sub": "the difference is",
    "mul": "the product is",
    "div": "the quotient is",
    "rem": "the remainder is",
    "shl": "the shifted value is",
    "shr": "the shifted value is",
}
# Finds `out[i]` in `{ out[i] `, which is the text of a line up to an assignment's operator.
_ASSIGNMENT_TARGET = re.compile(
    r"""
    (?:^|[;{]|\belse|\)\s) \s*  # the start of a statement, which may follow a condition
    (?!\s|(?:if|for|while|case)\b)
    (?P<target>[^;{=]{1,40}?)
    \s* [-+*/%|&^<>]* $      # what comes before the `=` in an operator such as `+=`
    """,
    re.VERBOSE,
)


class Divergence(NamedTuple):
    """The place where a failing run diverges from a passing one, in words for the user."""

    location: str
    """FILE:LINE. It is empty if there is no line to blame in a file that the user can edit."""
    function: str
    summary: str
    """What differs, such as "`n` is 0 here in f(), and 4 in linux-64-gcc"."""
    explanation: str = ""
    """Why it differs, if the traces alone tell."""
    trait: str = ""
    """The trait of the cells that would explain it, such as "byte order"."""
    is_callers_fault: bool = False
    """Whether the fault is in the code that calls the native code."""
    is_rounding: bool = False
    """Whether it is in floating point, where a flag may tell more."""

    @property
    def has_line(self) -> bool:
        """Whether some line is to blame, in the native code or in its caller."""
        return self.is_callers_fault or bool(self.location)


class _ShownValues(NamedTuple):
    """The parts of a sentence such as "`n` is 0 here, and 4 there"."""

    subject: str
    """What has the values, with its verb."""
    failing: str
    passing: str


def describe_origin(origin: Origin, pair: TracePair, passing_name: str) -> Divergence:
    """Put an origin into words. `passing_name` is what the user is to call the passing run."""
    trace = pair.failing
    if origin.reason is Reason.TRUNCATED_BY_CALLER:
        return _describe_truncation_by_caller(origin, trace)
    function = trace.locate(origin.blamed).function
    shown = _choose_value_to_show(origin, pair)
    if origin.reason is Reason.TRUNCATED_POINTER:
        summary = f"{_describe_truncation(origin.blamed, trace)} here in {function}()"
    elif origin.reason is Reason.UNDECLARED_FUNCTION:
        subject = _name_subject(origin.blamed, trace)
        summary = f"{subject} the int {trace.values[origin.blamed]:#x} here in {function}()"
    else:
        values = _format_both_values(shown, origin.reason, pair)
        shown_function = trace.locate(shown.event).function
        summary = _join_values(values, function, shown_function, passing_name)
    divergence = Divergence(
        location=_choose_location(origin, trace),
        function=function,
        summary=summary,
        explanation=_explain_reason(origin, shown.event, pair),
        trait=_name_trait(origin.reason, pair),
        is_rounding=origin.reason is Reason.ROUNDING,
    )
    shared = find_shared_branch(origin, pair)
    return _blame_branch(divergence, shared, origin, trace) if shared else divergence


def _blame_branch(
    divergence: Divergence, shared: SharedBranch, origin: Origin, trace: Trace
) -> Divergence:
    """Return a divergence at a line of a branch that was meant for the other byte order."""
    explanation = f"`{shared.branch.condition}` chooses the same code for both byte orders"
    location = divergence.location
    if shared.event != origin.blamed:
        file = trace.get_site(shared.event).file
        location = trace.code.find_user_location(file, shared.branch.line) or location
    return divergence._replace(location=location, explanation=explanation)


def _describe_truncation_by_caller(origin: Origin, trace: Trace) -> Divergence:
    giver = trace.get_site(origin.shown.event).function
    whole = trace.values[origin.shown.event]
    receiver = trace.locate(origin.blamed).function
    truncated = trace.values[origin.blamed]
    return Divergence(
        location="",
        function=receiver,
        summary=f"{giver}() returns {whole:#x}, and {receiver}() gets {truncated:#x}",
        explanation=_EXPLANATIONS[origin.reason],
        is_callers_fault=True,
    )


def _describe_truncation(event: int, trace: Trace) -> str:
    whole = max(trace.values[operand] for operand in trace.find_operands(event))
    return f"{whole:#x} becomes {trace.values[event]:#x}"


def _join_values(
    values: _ShownValues, blamed_function: str, shown_function: str, passing_name: str
) -> str:
    failing = f"{values.subject} {values.failing}"
    passing = f"{values.passing} in {passing_name}"
    if shown_function in (blamed_function, ""):
        return f"{failing} here in {blamed_function}(), and {passing}"
    return f"{failing} in {shown_function}(), and {passing}, from this line of {blamed_function}()"


def _choose_location(origin: Origin, trace: Trace) -> str:
    if origin.reason is Reason.INPUT:
        return ""
    site = trace.get_site(origin.blamed)
    # If a variable differs as it is loaded, its type or its initialiser is at fault.
    if site.role == "load" and site.variable and origin.reason in (Reason.WIDTH, Reason.CONSTANT):
        declaration = trace.code.find_user_location(site.variable.file, site.variable.line)
        if declaration:
            return declaration
    return trace.locate(origin.blamed).location


def _explain_reason(origin: Origin, shown_event: int, pair: TracePair) -> str:
    if origin.reason is Reason.WIDTH:
        return _explain_width(origin.blamed, shown_event, pair)
    if origin.reason is Reason.REINTERPRETED_BYTES and not pair.byte_order_differs:
        return "the memory has another size or layout"
    if origin.reason is Reason.INPUT and pair.failing.get_site(origin.blamed).reads_memory:
        return "untraced code has written it, such as the caller or a library"
    return _EXPLANATIONS.get(origin.reason, "")


def _explain_width(blamed: int, shown_event: int, pair: TracePair) -> str:
    failing_variable = pair.failing.get_site(shown_event).variable
    passing_variable = pair.passing.get_site(pair.counterparts[shown_event]).variable
    if failing_variable and passing_variable and failing_variable.bits != passing_variable.bits:
        type_name = failing_variable.type.removeprefix("unsigned ")
        return f"{type_name} is {failing_variable.bits} bits"
    site = pair.failing.get_site(blamed)
    if site.role == "cast" and site.bits < _INT_BITS:
        return f"it is cut to {site.bits} bits"
    return ""


def _name_trait(reason: Reason, pair: TracePair) -> str:
    if reason is Reason.CHAR_SIGN:
        return "char"
    if reason is Reason.REINTERPRETED_BYTES and pair.byte_order_differs:
        return "byte order"
    return ""


def _choose_value_to_show(origin: Origin, pair: TracePair) -> Use:
    """Return the value that says the most: a variable, rather than a part of its expression."""
    trace = pair.failing
    use = origin.shown
    site = trace.get_site(use.event)
    # A variable that is read as another type does not have the value that was read.
    is_misread = (
        origin.reason is Reason.REINTERPRETED_BYTES
        and site.role == "load"
        and site.line == trace.get_site(origin.blamed).line
    )
    if site.variable and not is_misread:
        return use
    for event in range(use.event, min(use.event + _MAX_EVENTS_TO_ASSIGNMENT, len(trace))):
        later_site = trace.get_site(event)
        if trace.frames[event] != trace.frames[use.event] or later_site.line != site.line:
            break
        if later_site.role in ("store", "return"):
            assigned = Use(event, use.signed)
            return assigned if pair.differs(assigned) else use
    return use


def _format_both_values(use: Use, reason: Reason, pair: TracePair) -> _ShownValues:
    """Return a value and its counterpart in a form in which they are seen to differ."""
    event = use.event
    counterpart = pair.counterparts[event]
    subject = _name_subject(event, pair.failing)
    signed = pair.infer_signedness(use)
    failing_text = _format_value(event, pair.failing, signed)
    passing_text = _format_value(counterpart, pair.passing, signed)
    look_alike = failing_text == passing_text
    if look_alike and reason is Reason.REINTERPRETED_BYTES:
        return _ShownValues(
            subject.removesuffix(" is") + " has the bytes",
            failing=pair.failing.get_bytes(event).hex(" "),
            passing=pair.passing.get_bytes(counterpart).hex(" "),
        )
    if pair.failing.get_site(event).role == "bytes" and not pair.failing.get_bytes(event):
        return _format_long_data(event, pair)
    if look_alike:
        return _ShownValues(
            subject,
            failing=_format_value(event, pair.failing, signed=False),
            passing=_format_value(counterpart, pair.passing, signed=False),
        )
    return _ShownValues(subject, failing_text, passing_text)


def _format_long_data(read: int, pair: TracePair) -> _ShownValues:
    """Return the bytes that differ in data of which only a hash is kept, or else its sizes."""
    subject = "the data has"
    failing_size = pair.failing.get_size(read)
    passing_size = pair.passing.get_size(pair.counterparts[read])
    compared = pair.compare_bytes(read)
    failing_hex = _format_known_bytes(compared.failing)
    passing_hex = _format_known_bytes(compared.passing)
    if failing_size == passing_size and failing_hex and passing_hex:
        return _ShownValues(subject, f"the bytes {failing_hex}", passing_hex)
    return _ShownValues(subject, f"{failing_size} bytes", f"{passing_size} others")


def _format_known_bytes(histories: list[ByteHistory]) -> str:
    """Return some bytes in hex, or nothing unless all are known."""
    values = [history.value for history in histories if history.value is not None]
    if len(values) < len(histories):
        return ""
    return bytes(values).hex(" ")


def _format_value(event: int, trace: Trace, signed: bool | None) -> str:
    """Return an event's value as text. An integer is signed unless something says otherwise."""
    site = trace.get_site(event)
    if site.role == "bytes":
        return trace.get_bytes(event).hex(" ") or f"{trace.get_size(event)} others"
    if site.variable and site.has_value_of_variable:
        signed = site.variable.signed
    number = trace.get_number(event, signed=signed is not False)
    if site.type == "i1":
        return "true" if number else "false"
    if site.kind == "pointer":
        return f"{number:#x}" if number else "NULL"
    if math.isnan(number) and math.copysign(1, number) < 0:
        return "-nan"
    return repr(number)


def _name_subject(event: int, trace: Trace) -> str:
    """Return the words that come before an event's value, such as "`total` is"."""
    site = trace.get_site(event)
    if site.role == "argument":
        return _name_argument(event, trace)
    if site.variable and site.role != "bytes":
        name_without_cythons_prefix = site.variable.name.removeprefix("__pyx_v_")
        return f"`{name_without_cythons_prefix}` is"
    if site.role == "return":
        return "the result is"
    if site.role == "result":
        return f"`{site.name}` gives" if site.names_callee else "the call gives"
    if site.role == "store":
        return _name_store_target(trace.get_source_line(event), site.column)
    if site.role in _SUBJECTS_BY_ROLE:
        return _SUBJECTS_BY_ROLE[site.role]
    for operation, subject in _SUBJECTS_BY_OPERATION.items():
        if operation in site.name:
            return subject
    return "the value is"


def _name_store_target(line: str, column: int) -> str:
    """Return the subject for a store through a pointer, from the source's text."""
    before = line[: column - 1]
    after = line[column - 1 :]
    # A function with several `return`s stores its result in a variable without a name.
    if after.startswith("return"):
        return "the result is"
    assignment = _ASSIGNMENT_TARGET.search(before)
    if assignment:
        return f"`{assignment['target']}` is"
    return "the value is"


def _name_argument(argument: int, trace: Trace) -> str:
    number = int(trace.get_site(argument).name) + 1
    call_site = trace.get_site(trace.find_call(argument))
    if not call_site.names_callee:
        return f"argument {number} of the call is"
    # The user knows `llvm.memcpy.p0.p0.i64` as `memcpy`.
    callee = call_site.name.removeprefix("llvm.").partition(".")[0]
    return f"argument {number} of `{callee}` is"
