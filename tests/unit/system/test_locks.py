"""File locks between threads and processes."""

import threading

import pytest

from manycell.system.errors import Interrupted
from manycell.system.locks import hold_lock, is_locked


def test_a_wait_for_a_lock_is_announced_and_ends_with_a_stop(tmp_path):
    stop = threading.Event()
    with (
        hold_lock(tmp_path / "lock", stop),
        pytest.raises(Interrupted),
        hold_lock(tmp_path / "lock", stop, on_wait=stop.set),
    ):
        pass


def test_a_lock_is_free_again_after_its_block(tmp_path):
    file = tmp_path / "new folder/lock"
    with hold_lock(file, threading.Event()):
        assert is_locked(file)
    assert not is_locked(file)
