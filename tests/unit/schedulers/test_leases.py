import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from manycell.host.gpus import Gpu
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.errors import Interrupted


def test_two_cells_run_at_once_and_never_three_and_quiet_is_alone():
    machine = SharedMachine(2, 8, 12)
    inside = []
    seen = []
    # It breaks unless a second cell gets its cores while the first still holds them.
    pair = threading.Barrier(2, timeout=20)

    def cell(number):
        leases = CellLeases(machine, threading.Event(), number)
        for kind, meet in (("cores", pair.wait), ("quiet", int)):
            with getattr(leases, kind)():
                inside.append(kind)
                meet()
                threading.Event().wait(0.005)
                seen.append(tuple(inside))
                meet()
                inside.remove(kind)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(cell, range(12)))
    assert sorted(seen) == [("cores", "cores")] * 12 + [("quiet",)] * 12


@pytest.mark.parametrize(
    ("held", "asked", "waits"),
    [
        ("installing", "cores", False),
        ("cores", "installing", False),
        ("installing", "installing", True),
        ("installing", "quiet", True),
        ("quiet", "installing", True),
    ],
)
def test_installing_takes_no_core_but_has_a_limit_and_disturbs_no_timing(held, asked, waits):
    leases = CellLeases(SharedMachine(1, 1), threading.Event())
    granted = False
    with getattr(leases, held)():
        (timer := threading.Timer(0.05 if waits else 20, leases.stop.set)).start()
        with suppress(Interrupted), getattr(leases, asked)():
            granted = True
    timer.cancel()
    assert granted != waits


@pytest.mark.parametrize(("unfinished", "cores"), [(9, 2), (2, 4), (1, 8)])
def test_the_last_cells_get_more_cores(unfinished, cores):
    with CellLeases(SharedMachine(4, 8, unfinished), threading.Event()).cores() as share:
        assert share.cores == cores


def test_each_gpu_serves_one_suite_and_a_stop_ends_a_wait():
    leases = CellLeases(SharedMachine(4, 8), threading.Event())
    gpus = [Gpu(number, f"GPU-{number}", "card", "580") for number in range(2)]
    with (
        leases.for_suite(gpus, timed=False) as first,
        leases.for_suite(gpus, timed=False) as second,
    ):
        assert [first.gpu, second.gpu] == gpus
        threading.Timer(0.05, leases.stop.set).start()
        with pytest.raises(Interrupted), leases.for_suite(gpus, timed=False):
            pass


def test_timed_suites_start_together_and_measure_alone():
    machine = SharedMachine(2, 2, 2)
    measuring = []
    seen = []
    started = threading.Barrier(2, timeout=20)

    def cell(number):
        with CellLeases(machine, threading.Event(), number).for_suite([], timed=True) as share:
            started.wait()
            # A suite that starts again after a crash asks again.
            for _ in range(2):
                share.await_quiet()
                measuring.append(number)
                threading.Event().wait(0.01)
                seen.append(tuple(measuring))
                measuring.remove(number)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(cell, range(2)))
    assert seen in ([(0,), (0,), (1,), (1,)], [(1,), (1,), (0,), (0,)])


def test_an_exclusive_suite_waits_for_every_other():
    leases = CellLeases(SharedMachine(4, 4), threading.Event())
    with leases.for_suite([], timed=False):
        threading.Timer(0.05, leases.stop.set).start()
        with pytest.raises(Interrupted), leases.alone([]):
            pass
