"""The line and the cause that are found in the traces of programs with one planted bug each."""

import pytest

from manycell.explain.traces import divergence, paths, punning, wording
from manycell.explain.traces.memory import WriteIndex
from manycell.explain.traces.origin import Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import Trace

CAUSES = {
    "sum-in-long": (Reason.WIDTH, "total += second;"),
    "area-in-size_t": (Reason.WIDTH, "size_t area = (size_t)width * height;"),
    "size-as-text": (Reason.WIDTH, "size *= 1 << 30;"),
    "square-in-a-thread": (Reason.WIDTH, "area *= area;"),
    "harmless-differences": (Reason.WIDTH, "area *= side;"),
    "end-of-input-in-char": (Reason.CHAR_SIGN, "char letter = input;"),
    "shift-by-the-width": (Reason.OVERSIZED_SHIFT, "uint32_t bit = 1u << count;"),
    "double-too-large-for-int": (
        Reason.OUT_OF_RANGE_CONVERSION,
        "int milliseconds = seconds * 1000;",
    ),
    "rounding-trick": (Reason.ROUNDING, "return shifted - big;"),
    "read-a-header": (Reason.REINTERPRETED_BYTES, "memcpy(&length, header + 2, 4);"),
    "store-through-a-cast": (Reason.REINTERPRETED_BYTES, "*(uint32_t *)out = length;"),
    "parse-with-strtol": (Reason.LIBRARY_CALL, "long long number = strtol(text, NULL, 10);"),
    "wrong-branch-of-an-if": (Reason.CONDITIONAL_CODE, "number = number * 3;"),
    "read-before-set": (Reason.UNINITIALISED, "return count;"),
    "pointer-in-int": (Reason.TRUNCATED_POINTER, "unsigned handle = (uintptr_t)pointer;"),
    "struct-over-bytes": (Reason.LAYOUT, "return record.stamp;"),
    "field-at-a-fixed-offset": (Reason.LAYOUT, "memcpy(&value, bytes + 8, sizeof value);"),
    "size-of-a-struct": (Reason.CONSTANT, "return bytes / (int)sizeof(struct entry);"),
    "same-bits-other-sign": (Reason.WIDTH, 'sprintf(text, "%ld", (long)word);'),
    "one-byte-into-an-int": (Reason.LIBRARY_CALL, 'sscanf(text, "%hhd", (signed char *)&flag);'),
    "double-from-a-long": (Reason.WIDTH, "both.word = bits;"),
    "word-read-in-a-helper": (Reason.REINTERPRETED_BYTES, "return words[0];"),
    "number-from-a-file": (Reason.REINTERPRETED_BYTES, "memcpy(&length, header + 4, 4);"),
    "branch-for-the-other-byte-order": (Reason.REINTERPRETED_BYTES, "#else"),
    "undeclared-function": (Reason.UNDECLARED_FUNCTION, "char *name = (char *)copy_name();"),
    "value-through-a-file": (Reason.WIDTH, "long area = (long)side * side;"),
    "long-from-a-file": (Reason.WIDTH, "unsigned long stored = GET_LONG(header);"),
    "library-fills-a-local-array": (Reason.CONSTANT, "gcvt(1.0 / 3, sizeof(long), &text[0]);"),
    # No line of the native code is at fault in these two.
    "pointer-cut-by-ctypes": (Reason.TRUNCATED_BY_CALLER, ""),
    "wrong-argument-from-python": (Reason.INPUT, ""),
}


def describe_failure(recording):
    pair = recording.make_pair()
    origin = divergence.find_origin(pair, recording.passing[1])
    assert origin
    return wording.describe_origin(origin, pair, "the other")


def list_differing_lines(pair: TracePair) -> str:
    events = [event for event in range(len(pair.failing)) if pair.differs(Use(event))]
    return "\n".join(pair.failing.get_source_line(event) for event in events)


@pytest.mark.parametrize("case", CAUSES)
def test_the_cause_and_its_line_are_found(load_recording, case):
    recording = load_recording(case)
    origin = divergence.find_origin(recording.make_pair(), recording.passing[1])
    line = recording.read_line(describe_failure(recording).location)
    assert (origin.reason, line) == CAUSES[case]
    assert not paths.has_taken_other_path(origin, recording.make_pair())


@pytest.mark.parametrize(
    "case",
    [
        "fault-behind-a-test-of-byte-order",
        "word-compared-with-its-first-byte",
        "other-function-for-sse",
    ],
)
def test_a_run_that_takes_another_path_is_not_believed(load_recording, case):
    recording = load_recording(case)
    pair = recording.make_pair()
    assert paths.has_taken_other_path(divergence.find_origin(pair, recording.passing[1]), pair)


def test_each_reason_has_a_case():
    assert {reason for reason, _ in CAUSES.values()} == set(Reason) - {Reason.BYTE_ORDER_TEST}


@pytest.mark.parametrize(
    ("case", "values", "why", "trait"),
    [
        (
            "sum-in-long",
            "`total` is -2147483648 here in sum(), and 2147483648 in the other",
            "long is 32 bits",
            "",
        ),
        (
            "end-of-input-in-char",
            "`letter` is 255 here in is_end(), and -1 in the other",
            "",
            "char",
        ),
        (
            "read-a-header",
            "`length` is 83886080 here in cost(), and 5 in the other",
            "",
            "byte order",
        ),
        (
            "store-through-a-cast",
            "`*(uint32_t *)out` has the bytes 00 00 00 09 here in encode(), and 09 00 00 00 in the other",
            "",
            "byte order",
        ),
        (
            "size-of-a-struct",
            "the result is 4 here in count_entries(), and 3 in the other",
            "a constant, such as a sizeof or a bit-field's place, has another value",
            "",
        ),
    ],
)
def test_both_values_are_shown_with_what_explains_them(load_recording, case, values, why, trait):
    described = describe_failure(load_recording(case))
    assert described.summary == values
    assert described.explanation == why
    assert described.trait == trait


def test_a_pointer_that_python_cuts_is_blamed_on_the_caller(load_recording):
    described = describe_failure(load_recording("pointer-cut-by-ctypes"))
    assert described.is_callers_fault
    assert described.summary.startswith("open_counter() returns 0x7f")


def test_a_size_for_malloc_and_a_longer_loop_are_passed_over(load_recording):
    recording = load_recording("harmless-differences")
    differing = list_differing_lines(recording.make_pair())
    assert "malloc(sizeof(void *))" in differing
    assert "i < sizeof(void *)" in differing
    assert recording.read_line(describe_failure(recording).location) == "area *= side;"


def test_only_a_second_passing_run_shows_that_a_process_id_is_chance(load_recording):
    recording = load_recording("harmless-differences")
    pair = recording.make_pair()
    origin = divergence.find_origin(pair, recording.passing[0])
    assert "getpid()" in pair.failing.get_source_line(origin.blamed)


def test_a_byte_swap_that_is_meant_is_passed_over(load_recording):
    recording = load_recording("read-a-header")
    pair = recording.make_pair()
    swapped_port = pair.failing.find_events(
        lambda site: site.role == "load" and site.variable and site.variable.name == "port"
    )
    assert pair.differs(Use(swapped_port[0]))
    assert "port" not in recording.read_line(describe_failure(recording).location)


def test_a_size_that_the_caller_only_allocates_explains_nothing(load_recording):
    recording = load_recording("failure-outside-the-native-code")
    pair = recording.make_pair()
    assert "return sizeof(void *)" in list_differing_lines(pair)
    assert divergence.find_origin(pair, recording.passing[1]) is None


def test_two_passing_runs_do_not_diverge(load_recording):
    first, second = load_recording("sum-in-long").passing
    assert divergence.find_origin(TracePair(first, second), second) is None


def test_a_value_whose_inputs_were_not_recorded_is_not_blamed(load_recording):
    recording = load_recording("wrong-argument-from-python")
    recording.failing[0].has_holes = True
    assert divergence.find_origin(recording.make_pair(), recording.passing[1]) is None


def test_a_break_of_the_aliasing_rule_is_blamed_on_the_cast(load_recording):
    recording = load_recording("float-through-int")
    trace: Trace = recording.failing[0]
    violation = punning.find_aliasing_violation(trace, WriteIndex(trace), set(trace.code.sites))
    lines = [trace.get_source_line(event).strip() for event in violation]
    assert lines == ["return *bits;", "*number = 0;", "return cleared((uint32_t *)number, same);"]
    assert punning.find_aliasing_violation(trace, WriteIndex(trace), set()) is None


def test_what_only_feeds_a_random_generator_is_not_blamed(load_recording):
    recording = load_recording("byte-order-in-a-random-generator")
    assert "salt" in list_differing_lines(recording.make_pair())
    assert divergence.find_origin(recording.make_pair(), recording.passing[1]) is None
