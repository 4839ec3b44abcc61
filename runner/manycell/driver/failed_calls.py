"""The log of the compiler calls that have failed during one command of a build.

The driver keeps it only while its folder exists. A build's output does not show where the messages
of one call end, in which folder it ran, or whether the build went on after it. This log does.
"""

import os

from manycell.driver.command_line import CommandLine
from manycell.driver.log import LOG_NAME, append_lines
from manycell.driver.spawning import wait_for_tool

FOLDER_NAME = "failed-calls"
"""The name of the log's folder, in the cell's folder."""

_LOG_NAME = "log"
_KEPT_BYTES = 1 << 18
_STDERR = 2

LoggedCall = tuple[int, str, str, bytes, int]
"""The exit code, the folder, the output file, the messages, and `measure_progress` at its end."""


def watch_call(work: str, line: CommandLine) -> None:
    """Split the driver in two. The child returns to do the work, and the parent logs a failure."""
    if line.is_probe_link:
        return
    folder = os.path.join(work, FOLDER_NAME)
    # A pipe would be held open by any server that a compiler cache starts.
    path = os.path.join(folder, f"{os.getpid()}-{os.urandom(4).hex()}")
    try:
        messages_fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
    except OSError:
        return
    os.unlink(path)
    child = os.fork()
    if child == 0:
        os.dup2(messages_fd, _STDERR)
        return

    code = wait_for_tool(child)
    try:
        if code != 0:
            messages = os.pread(messages_fd, _KEPT_BYTES, 0)
            call = (code, os.getcwd(), line.output, messages, measure_progress(work))
            append_lines(os.path.join(folder, _LOG_NAME), [ascii(call)])
        _pass_on_messages(messages_fd)
    finally:
        os._exit(code)


def _pass_on_messages(messages_fd: int) -> None:
    offset = 0
    while chunk := os.pread(messages_fd, _KEPT_BYTES, offset):
        offset += os.write(_STDERR, chunk)


def measure_progress(work: str | os.PathLike[str]) -> int:
    """Return a number that grows whenever the build starts to compile a source."""
    try:
        return os.path.getsize(os.path.join(work, LOG_NAME))
    except FileNotFoundError:
        return 0


def read_log(work: str | os.PathLike[str]) -> list[LoggedCall]:
    """Return the calls that have failed, in the order in which they ended."""
    import ast

    try:
        with open(os.path.join(work, FOLDER_NAME, _LOG_NAME), encoding="ascii") as log:
            return [ast.literal_eval(entry) for entry in log if entry.endswith("\n")]
    except FileNotFoundError:
        return []
