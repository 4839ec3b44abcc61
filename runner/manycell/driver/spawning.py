"""Running the real tool."""

# The module `signal` imports `enum`, which would add half to the cost of each call.
import _signal  # type: ignore[import-not-found]
import os
import sys

_CANNOT_EXECUTE = 126


def restore_signals() -> None:
    """Undo Python's handling of signals, so that the driver and its tool end as the tool would."""
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)


def become_tool(command: list[str], variables: dict[str, str] | None = None) -> int:
    """Replace this process with a command, which then gets its signals. Return only on failure."""
    try:
        os.execve(command[0], command, os.environ | (variables or {}))
    except OSError as error:
        return _report_failed_start(command, error)


def run_tool(command: list[str]) -> int:
    """Run a command on the driver's own streams, and return its exit code as a shell would."""
    try:
        child = os.posix_spawn(command[0], command, os.environ)
    except OSError as error:
        return _report_failed_start(command, error)
    return wait_for_tool(child)


def run_tool_silently(command: list[str]) -> tuple[int, str]:
    """Run a command, and return its exit code and what it has written to standard error."""
    import tempfile

    with tempfile.TemporaryFile() as messages:
        to_file = [(os.POSIX_SPAWN_DUP2, messages.fileno(), 2)]
        code = wait_for_tool(os.posix_spawn(command[0], command, os.environ, file_actions=to_file))
        messages.seek(0)
        return code, os.fsdecode(messages.read())


def wait_for_tool(child: int) -> int:
    """Wait for a child process, and return its exit code as a shell would."""
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code if code >= 0 else 128 - code


def read_tool_output(command: list[str]) -> bytes:
    """Run a command, and return what it has written to standard output."""
    reading, writing = os.pipe()
    to_pipe = [(os.POSIX_SPAWN_DUP2, writing, 1)]
    child = os.posix_spawn(command[0], command, os.environ, file_actions=to_pipe)
    os.close(writing)
    with open(reading, "rb") as pipe:
        output = pipe.read()
    os.waitpid(child, 0)
    return output


def _report_failed_start(command: list[str], error: OSError) -> int:
    print(f"{command[0]}: {error.strerror}", file=sys.stderr)
    return _CANNOT_EXECUTE
