"""Why a computed value differs, where its inputs do not."""

from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import NONE, Trace

NEAR = 60
"""How many events may lie between a cast and the use of its result."""


def casts_among(passed: list[int], user: int, trace: Trace) -> list[int]:
    return [each for each in passed if trace.site(each).role == "cast" and user - each < NEAR]


def origin_of(use: Use, passed: list[int], both: TracePair) -> Origin | None:
    """None for a difference that is only one of addresses."""
    trace = both.failing
    event = use.event
    site = trace.site(event)
    casts = casts_among(passed, event, trace)
    if origin := by_a_cast(use, casts, both):
        return origin
    if sum(trace.site(cast).name == "ptrtoint" for cast in casts) == 1:
        return None
    if own := list(filter(both.alignment.is_only_in_first, passed)):
        return Origin(Reason.OWN_CODE, own[0], use)
    if site.role == "result" and not both.memory.is_from_traced_code(event):
        return Origin(Reason.LIBRARY, event, use)
    return Origin(_reason(event, both), event, use)


def _reason(event: int, both: TracePair) -> Reason:
    trace = both.failing
    other = both.other[event]
    site = trace.site(event)
    given = trace.operands(event)
    is_resized = site.bits != both.passing.site(other).bits
    narrow = min(site.bits, both.passing.site(other).bits)
    is_cut = is_resized and not (trace.values[event] - both.passing.values[other]) % (1 << narrow)
    if site.role == "param" and trace.caller(event) == NONE:
        return Reason.WIDTH if is_cut else Reason.INPUT
    if given and site.name.startswith(("shl", "lshr", "ashr")):
        is_beyond = trace.values[given[-1]] >= site.bits
        return Reason.WIDTH if is_resized else Reason.SHIFT if is_beyond else Reason.CONSTANT
    if site.kind == "float" or site.name.startswith("fcmp"):
        return Reason.ROUNDING if given else Reason.CONSTANT
    return Reason.WIDTH if is_cut or (given and not site.has_constant) else Reason.CONSTANT


def by_a_cast(use: Use, casts: list[int], both: TracePair) -> Origin | None:
    trace = both.failing
    for cast, source in [(each, given) for each in casts for given in trace.operands(each)]:
        if (name := trace.site(cast).name) in ("fptosi", "fptoui"):
            fits = abs(trace.number(source, None) - trace.number(cast, name == "fptosi")) <= 1
            return Origin(Reason.ROUNDING if fits else Reason.CONVERSION, cast, use)
        if _loses_bits(cast, trace):
            return Origin(Reason.WIDTH, cast, use)
        is_char = trace.site(source).type == "i8" and trace.values[source] > 127
        if is_char and trace.code.char_signed != both.passing.code.char_signed:
            return _where_it_is_set(source, both) or Origin(Reason.SIGN, cast, use)
    return None


def _where_it_is_set(load: int, both: TracePair) -> Origin | None:
    """The value of a `char` variable differs from there on, though its bits do not."""
    variable = both.failing.site(load).variable
    for store in both.memory.sources(load) if variable and variable.is_local else ():
        if both.other[store] != NONE and both.failing.site(store).variable:
            return Origin(Reason.SIGN, store, Use(store))
    return None


def _loses_bits(cast: int, trace: Trace) -> bool:
    if trace.site(cast).name not in ("trunc", "ptrtoint") or trace.site(cast).bits == 1:
        return False
    return any(
        all(trace.number(each, way) != trace.number(cast, way) for way in (True, False))
        for each in trace.operands(cast)
    )


def cut_pointer(use: Use, passed: list[int], both: TracePair) -> Origin | None:
    """An address differs anyway, so this is seen in the failing trace alone."""
    trace = both.failing
    event = use.event
    suspects = [cast for cast in casts_among(passed, event, trace) if _loses_bits(cast, trace)]
    if trace.site(event).name == "and" and 1 << 16 < trace.values[event] < 1 << 32:
        suspects.append(event)
    for each in suspects:
        wide = [source for source in trace.operands(each) if trace.values[source] >> 32]
        if trace.site(each).bits >= 32 and wide and _is_address(wide[0], both):
            return Origin(Reason.CUT_POINTER, each, use)
    return None


def _is_address(event: int, both: TracePair) -> bool:
    values = both.failing.values
    value = both.failing.values[event]
    for _ in range(NEAR):
        if both.failing.site(event).kind == "pointer":
            return True
        near = (each for each in both.memory.sources(event) if abs(values[each] - value) < 1 << 20)
        if (event := next(near, NONE)) == NONE:
            break
    return False
