"""The running of a program on the user's own terminal."""

import os
import stat
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from manycell.system.errors import StageError
from manycell.system.process.output import CHUNK_BYTES, DRAIN_SECONDS
from manycell.system.process.view import UNCHANGED_VIEW, MachineView

_STDIN = 0
_STDOUT = 1
_STDERR = 2
_SHELL_SIGNAL_OFFSET = 128
"""What a shell adds to the number of a fatal signal to make an exit code."""


def run_interactively(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    cwd: Path,
    view: MachineView = UNCHANGED_VIEW,
    piped: bool = False,
) -> int:
    """Run a program on manycell's own streams, and return its exit code as a shell would.

    `piped` is for a program that fails if a standard stream is a plain file. Such a stream is
    then relayed through a pipe.
    """
    try:
        process = subprocess.Popen(
            argv,
            env=dict(env),
            cwd=cwd,
            stdin=_choose_stream(_STDIN, piped),
            stdout=_choose_stream(_STDOUT, piped),
            stderr=_choose_stream(_STDERR, piped),
            preexec_fn=_make_preexec_function(view),
        )
    except OSError as error:
        raise StageError(f"cannot start {argv[0]}: {error.strerror}") from None

    relays = _start_relays(process)
    while process.returncode is None:
        # Ctrl-C belongs to the program: a shell uses it to cancel a line.
        with suppress(KeyboardInterrupt):
            process.wait()
    for relay in relays:
        relay.join(DRAIN_SECONDS)

    if process.returncode < 0:
        signal_number = -process.returncode
        return _SHELL_SIGNAL_OFFSET + signal_number
    return process.returncode


def _choose_stream(descriptor: int, piped: bool) -> int | None:
    """Return Popen's argument for a standard stream: a pipe, or None to inherit the stream."""
    if piped and _is_file_or_closed(descriptor):
        return subprocess.PIPE
    return None


def _is_file_or_closed(descriptor: int) -> bool:
    try:
        return stat.S_ISREG(os.fstat(descriptor).st_mode)
    except OSError:
        return True


def _make_preexec_function(view: MachineView) -> Callable[[], None] | None:
    """Return the function with which the new process enters a view, if the view needs one."""
    if view == UNCHANGED_VIEW:
        return None
    # This module cannot be imported on Windows.
    from manycell.system.process.entering import enter_view

    return partial(enter_view, **view._asdict())


def _start_relays(process: subprocess.Popen[bytes]) -> list[threading.Thread]:
    """Start a thread for each pipe of a process, to connect it with manycell's own stream."""
    pipes = {_STDIN: process.stdin, _STDOUT: process.stdout, _STDERR: process.stderr}
    relays = []
    for descriptor, pipe in pipes.items():
        if pipe:
            relay = threading.Thread(target=_relay_stream, args=(descriptor, pipe), daemon=True)
            relay.start()
            relays.append(relay)
    return relays


def _relay_stream(descriptor: int, pipe: IO[bytes]) -> None:
    if descriptor == _STDIN:
        source = descriptor
        target = pipe.fileno()
    else:
        source = pipe.fileno()
        target = descriptor
    with suppress(OSError), pipe:
        while chunk := os.read(source, CHUNK_BYTES):
            os.write(target, chunk)
