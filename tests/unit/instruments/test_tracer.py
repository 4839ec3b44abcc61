"""tracer.c, driven by hand, and read back by the code that must agree with it on the format."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from manycell.explain.traces import file_format, trace
from manycell.explain.traces.trace import Extent, Landmark
from manycell.instruments import tracing

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="it needs a C compiler for Linux"
)

LOOP, CALL, LENGTH, BYTES, OUTPUT = range(1, 6)
PROGRAM = r"""
#include "tracer.c"
enum { LOOP = 1, CALL, LENGTH, BYTES, OUTPUT };
static uint32_t counts[8];
int main(void) {
    char frame;
    for (int turn = 0; turn < 3; turn++) {
        manycell_record(CALL | IS_LANDMARK, counts + CALL, &frame, 0, NULL);
        manycell_record(LOOP, counts + LOOP, &frame, 10 + turn, (void *)64);
    }
    manycell_record_bytes(LENGTH, counts + LENGTH, &frame, (unsigned char *)"ab\0c", -1, 1);
    manycell_record(OUTPUT | IS_OUTPUT, counts + OUTPUT, &frame, -2, NULL);
    return 0;
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    file = tmp_path_factory.mktemp("tracer") / "program"
    options = ["-std=gnu99", f"-I{Path(tracing.__file__).parent}", '-DPATH="trace.bin"']
    subprocess.run(["cc", *options, "-xc", "-", "-o", file], input=PROGRAM, text=True, check=True)
    return file


@pytest.fixture
def record(program, tmp_path):
    def run_program(extent, times=1):
        trace.create_trace_file(tmp_path / "trace.bin", sys.byteorder, extent)
        for _ in range(times):
            subprocess.run([program], cwd=tmp_path, check=False)
        return file_format.read_trace(tmp_path / "trace.bin", sys.byteorder)

    return run_program


def test_each_event_has_its_value_its_address_and_its_count(record):
    events = record(Extent()).events
    assert list(events.site_ids) == [CALL, LOOP, CALL, LOOP, CALL, LOOP, LENGTH, BYTES, OUTPUT]
    loop = events.select([1, 3, 5])
    assert list(loop.values) == [10, 11, 12]
    assert list(loop.counts) == [0, 1, 2]
    assert list(loop.addresses) == [64, 64, 64]
    assert list(events.values[6:8]) == [2, int.from_bytes(b"ab", "little")]


@pytest.mark.parametrize(
    ("extent", "site_ids"),
    [
        (Extent(max_per_site=1), [CALL, LOOP, LENGTH, BYTES, OUTPUT]),
        (Extent(start=Landmark(0, CALL, 2)), [CALL, LOOP, LENGTH, BYTES, OUTPUT]),
        (Extent(processes=(1,)), []),
        (Extent(is_survey=True), [CALL, CALL, CALL, OUTPUT]),
    ],
)
def test_an_extent_chooses_the_events(record, extent, site_ids):
    assert list(record(extent).events.site_ids) == site_ids


def test_a_survey_has_the_process_and_the_time_of_each_event(record):
    events = record(Extent(is_survey=True), times=2).events
    assert list(events.frames) == [0, 0, 0, 0, 1, 1, 1, 1]
    assert list(events.addresses) == [1, 3, 5, 9, 10, 12, 14, 18]


def test_the_output_of_a_muted_process_is_hashed_as_if_it_had_32_bits(record):
    content = record(Extent(processes=(1,)))
    assert content.header.process_count == 1
    assert content.processes[0].output_hash == -2 % 2**32


def test_a_survey_that_has_run_long_enough_ends_the_program(record):
    content = record(Extent(is_survey=True, max_clock=3))
    assert content.header.was_stopped
    assert list(content.events.site_ids) == [CALL, CALL]


def test_without_a_trace_file_the_program_runs_as_usual(program, tmp_path):
    subprocess.run([program], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())
