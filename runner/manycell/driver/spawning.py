"""Running the real tool."""

import os
import sys

# Python ignores SIGPIPE and SIGXFSZ, and the tool would inherit that.
_IGNORED_SIGNALS = (13, 25)
_CANNOT_EXECUTE = 126


def run_tool(command: list[str]) -> int:
    """Run a command on the driver's own streams, and return its exit code as a shell would."""
    try:
        child = os.posix_spawn(command[0], command, os.environ, setsigdef=_IGNORED_SIGNALS)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return _CANNOT_EXECUTE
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
