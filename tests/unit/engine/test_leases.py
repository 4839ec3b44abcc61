import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from manycell.engine.leases import Leases, Machine
from manycell.system.errors import Interrupted


def test_cores_are_limited_and_quiet_is_alone():
    machine, inside, seen = Machine(2, 8, 12), [], []

    def cell(number):
        leases = Leases(machine, threading.Event(), number)
        for kind in ("cores", "quiet"):
            with getattr(leases, kind)():
                inside.append(kind)
                time.sleep(0.005)
                seen.append(tuple(inside))
                inside.remove(kind)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(cell, range(12)))
    assert set(seen) <= {("cores",), ("cores", "cores"), ("quiet",)}
    assert len(seen) == 24


def test_the_last_cell_gets_every_core_and_a_stop_ends_a_wait():
    leases = Leases(Machine(4, 8, 2), threading.Event())
    with leases.cores() as share:
        assert share == 4
    leases.leave()
    with leases.cores() as share:
        assert share == 8
        threading.Timer(0.05, leases.stop.set).start()
        with pytest.raises(Interrupted), leases.quiet():
            pass
