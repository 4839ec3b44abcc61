"""The parts that are chosen from the recorded surveys of a test that is too long for one trace."""

import pytest

from manycell.explain.traces import extents
from manycell.explain.traces.trace import MAX_EVENTS, Extent


@pytest.fixture
def surveys(load_recording):
    recording = load_recording("long-test")
    return recording.failing[0], recording.passing[0]


def test_the_stretch_before_the_failure_is_tried_before_the_start_of_everything(surveys):
    parts = extents.choose_parts_to_trace(*surveys, stops_at_failure=True)
    assert [part.description for part in parts] == [
        "shortly before the failure",
        "among the first 20,000 of each operation",
        "among the first 500 of each operation",
    ]


def test_both_runs_start_at_the_same_call_in_good_time(surveys):
    failing, passing = surveys
    part = next(extents.choose_parts_to_trace(failing, passing, stops_at_failure=True))
    failing_start, passing_start = (extent.start for extent in part.extents)
    assert failing.code.sites[failing_start.site_id].name == "spin"
    assert passing.code.sites[passing_start.site_id].name == "spin"
    assert failing_start.earlier_runs == passing_start.earlier_runs

    # A survey has each event's time in the place of its address.
    calls = failing.find_events(lambda site: site.name == "spin")
    lead = max(failing.addresses) - failing.addresses[calls[failing_start.earlier_runs]]
    assert MAX_EVENTS / 3 < lead < MAX_EVENTS / 2


def test_of_several_processes_those_with_other_output_come_first(surveys):
    failing, passing = surveys
    failing.output_hashes = [10, 21, 30, 41]
    passing.output_hashes = [10, 20, 30, 40]
    first, *_, last = extents.choose_parts_to_trace(failing, passing, stops_at_failure=False)
    assert first.extents == (Extent(processes=(1, 3)), Extent(processes=(1, 3)))
    assert last.extents[0] == Extent(max_per_site=500, processes=(1, 3))
