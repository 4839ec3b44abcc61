import errno
import fcntl
import threading
from contextlib import ExitStack

import filelock
import pytest

from manycell.system.errors import Interrupted
from manycell.system.locks import locked, try_to_lock


def test_a_lock_of_the_last_release_is_respected_until_a_stop(tmp_path):
    stop = threading.Event()
    with (
        filelock.FileLock(tmp_path / "lock"),
        pytest.raises(Interrupted),
        locked(tmp_path / "lock", stop, on_wait=stop.set),
    ):
        pass


@pytest.mark.filterwarnings("ignore:flock")
@pytest.mark.parametrize("has_flock", [True, False])
def test_a_lock_has_one_holder_at_a_time(tmp_path, monkeypatch, has_flock):
    def refuse(*arguments):
        raise OSError(errno.ENOSYS, "as on Lustre")

    if not has_flock:
        monkeypatch.setattr(fcntl, "flock", refuse)
    for _ in range(2):
        with ExitStack() as held:
            assert try_to_lock(tmp_path / "lock", held)
            assert not try_to_lock(tmp_path / "lock", held)
