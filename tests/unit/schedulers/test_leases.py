"""These tests check how leases share a machine's cores, its GPUs and quiet among cells."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from manycell.host.gpus import Gpu
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.errors import Interrupted

SHORT_SECONDS = 0.05
TIMEOUT_SECONDS = 20


def create_leases(machine, rank=0):
    return CellLeases(machine, threading.Event(), rank)


def stop_after(seconds, leases):
    """Start and return a timer that interrupts every wait for one of these leases."""
    timer = threading.Timer(seconds, leases.stop.set)
    timer.start()
    return timer


def run_in_threads(function, count):
    """Call a function with each number below `count`, all at once."""
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(function, range(count)))


def test_two_cells_run_at_once_and_never_three_and_quiet_is_alone():
    cell_count = 12
    machine = SharedMachine(jobs=2, cores=8, unfinished_cells=cell_count)
    held_now = []
    observations = []
    # The barrier breaks unless a second cell gets its cores while the first still holds them.
    pair = threading.Barrier(2, timeout=TIMEOUT_SECONDS)

    def observe():
        time.sleep(0.005)
        observations.append(tuple(held_now))

    def run_cell(rank):
        leases = create_leases(machine, rank)
        with leases.lease_cores():
            held_now.append("cores")
            pair.wait()
            observe()
            pair.wait()
            held_now.remove("cores")
        with leases.lease_quiet():
            held_now.append("quiet")
            observe()
            held_now.remove("quiet")

    run_in_threads(run_cell, cell_count)
    assert sorted(observations) == [("cores", "cores")] * cell_count + [("quiet",)] * cell_count


@pytest.mark.parametrize(
    ("first_lease", "second_lease", "must_wait"),
    [
        (CellLeases.lease_installing, CellLeases.lease_cores, False),
        (CellLeases.lease_cores, CellLeases.lease_installing, False),
        (CellLeases.lease_installing, CellLeases.lease_installing, True),
        (CellLeases.lease_installing, CellLeases.lease_quiet, True),
        (CellLeases.lease_quiet, CellLeases.lease_installing, True),
    ],
)
def test_installing_takes_no_core_but_has_a_limit_and_disturbs_no_timing(
    first_lease, second_lease, must_wait
):
    leases = create_leases(SharedMachine(jobs=1, cores=1))
    was_granted = False
    with first_lease(leases):
        timer = stop_after(SHORT_SECONDS if must_wait else TIMEOUT_SECONDS, leases)
        with suppress(Interrupted), second_lease(leases):
            was_granted = True
    timer.cancel()
    assert was_granted != must_wait


@pytest.mark.parametrize(("unfinished_cells", "expected_cores"), [(9, 2), (2, 4), (1, 8), (0, 8)])
def test_the_last_cells_get_more_cores(unfinished_cells, expected_cores):
    machine = SharedMachine(jobs=4, cores=8, unfinished_cells=unfinished_cells)
    with create_leases(machine).lease_cores() as share:
        assert share.cores == expected_cores


def test_each_gpu_serves_one_suite_and_a_stop_ends_a_wait():
    leases = create_leases(SharedMachine(jobs=4, cores=8))
    gpus = [Gpu(number, f"GPU-{number}", "card", "580") for number in range(2)]
    with (
        leases.lease_for_suite(gpus, timed=False) as first,
        leases.lease_for_suite(gpus, timed=False) as second,
    ):
        assert [first.gpu, second.gpu] == gpus
        stop_after(SHORT_SECONDS, leases)
        with pytest.raises(Interrupted), leases.lease_for_suite(gpus, timed=False):
            pass


def test_timed_suites_start_together_and_measure_alone():
    machine = SharedMachine(jobs=2, cores=2, unfinished_cells=2)
    measuring_now = []
    observations = []
    both_started = threading.Barrier(2, timeout=TIMEOUT_SECONDS)

    def run_cell(rank):
        with create_leases(machine, rank).lease_for_suite([], timed=True) as share:
            both_started.wait()
            # A suite that starts again after a crash asks again.
            for _ in range(2):
                share.await_quiet()
                measuring_now.append(rank)
                time.sleep(0.01)
                observations.append(list(measuring_now))
                measuring_now.remove(rank)

    run_in_threads(run_cell, 2)
    assert observations in ([[0], [0], [1], [1]], [[1], [1], [0], [0]])


def test_an_exclusive_suite_waits_for_every_other():
    leases = create_leases(SharedMachine(jobs=4, cores=4))
    with leases.lease_for_suite([], timed=False):
        stop_after(SHORT_SECONDS, leases)
        with pytest.raises(Interrupted), leases.lease_whole_machine([]):
            pass
