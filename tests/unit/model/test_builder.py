"""A test's way from the events of its cell to the results."""

import msgspec
from samples import run

from manycell.model import events
from manycell.model.builder import RunBuilder
from manycell.model.results import Benchmark, CellResult, Stage, Test

BUILD_PASSED = events.StageEnded("c", Stage("build", "passed", 1))


def build_cell(*sent):
    builder = RunBuilder(run(CellResult(id="c", axes={})))
    for event in sent:
        builder.apply_event(event)
    (result,) = builder.build_run().cells
    return result


def record(test_id, outcome, suite="s"):
    return events.TestsRecorded("c", [Test(suite, test_id, outcome, 0, "")])


def list_outcomes(result):
    return [(test.id, test.outcome) for test in result.tests]


def test_a_later_record_replaces_an_earlier_one_in_its_place():
    result = build_cell(
        BUILD_PASSED,
        record("a", "failed"),
        record("b", "passed"),
        record("a", "flaky"),
        events.CellEnded("c"),
    )
    assert list_outcomes(result) == [("a", "flaky"), ("b", "passed")]
    assert result.status == "passed"


def test_a_cell_that_has_not_ended_keeps_its_tests():
    result = build_cell(BUILD_PASSED, record("a", "passed"), record("b", "not_run"))
    assert list_outcomes(result) == [("a", "passed"), ("b", "not_run")]
    assert result.status == "interrupted"
    assert build_cell(BUILD_PASSED, record("a", "crashed")).reason.startswith("1 test crashed; ")


def test_a_suite_that_starts_again_loses_only_its_own_records():
    timed = events.TestsRecorded("c", [], [Benchmark(id="a", median_seconds=1, suite="s")])
    other = record("b", "passed", suite="other")
    result = build_cell(record("a", "failed"), timed, other, events.SuiteReset("c", "s"))
    assert list_outcomes(result) == [("b", "passed")]
    assert result.benchmarks == []


def test_a_cell_that_starts_again_loses_its_results():
    kept = events.FileKept("c", "s/out.txt")
    result = build_cell(BUILD_PASSED, record("a", "failed"), kept, events.CellReset("c"))
    assert (result.stages, result.tests, result.files) == ([], [], [])


def test_facts_add_up_and_a_field_that_is_not_sent_stays():
    result = build_cell(
        events.CellInfoUpdated("c", runtime="qemu", facts={"long_bits": 32}),
        events.CellInfoUpdated("c", facts={"python": "3.11.7"}),
    )
    assert result.runtime == "qemu"
    assert result.facts == {"long_bits": 32, "python": "3.11.7"}


def test_the_stored_events_keep_their_types():
    stored = {
        "Learned": events.CellInfoUpdated("c"),
        "Tested": record("a", "passed"),
        "FileKept": events.FileKept("c", "s/out.txt"),
        "SuiteReset": events.SuiteReset("c", "s"),
        "StageEnded": BUILD_PASSED,
        "CellEnded": events.CellEnded("c"),
        "CellReset": events.CellReset("c"),
    }
    for stored_type, event in stored.items():
        assert msgspec.to_builtins(event)["type"] == stored_type
