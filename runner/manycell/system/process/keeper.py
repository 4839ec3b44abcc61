"""The script that runs commands on POSIX, and ends everything that each of them started.

It runs without the package (`python -I -S`), so it uses only the standard library. It is a server
that forks one *keeper* for each command. When the command exits, or manycell hangs up because it
wants the command to end or was itself killed, the keeper kills every descendant. As a Linux
subreaper it also inherits those that left their session, as Wine's processes and daemons do.

The module `posix` is the client, and the two talk as follows:

1. manycell sends RUN_COMMAND and two descriptors to the server's standard input, which is a socket.
   They are the *channel*, a socket for this command alone, and the pipe for the command's output.
   The server answers with RECEIPT, and until then manycell keeps them open.
2. manycell writes the fields of a KeeperCommand to the channel, as a marshalled dictionary.
3. The keeper answers with its process id, padded to PID_WIDTH bytes.
4. If the command cannot start, a line follows with ERROR_PREFIX and the reason.
5. Once the command and all its descendants are gone, a line follows with the exit code.

With AWAIT_KILL, manycell sends only a channel, and writes a KeeperCleanup to it. The keeper answers
with its id, and calls the function if the channel ends before DISMISSAL has come.
"""

import ctypes
import importlib
import marshal
import os
import resource
import signal
import socket
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

RUN_COMMAND = b"r"
AWAIT_KILL = b"k"
RECEIPT = b"+"
DISMISSAL = b"-"
PID_WIDTH = 10
ERROR_PREFIX = "!"

_STDIN = 0
_STDOUT = 1
_STDERR = 2
_ANY_CHILD = -1
_CANNOT_START_EXIT_CODE = 127
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_LIBC = ctypes.CDLL(None)


class KeeperCommand(NamedTuple):
    """The command that manycell asks a keeper to run."""

    argv: list[str]
    env: dict[str, str]
    cwd: str
    view: dict[str, object] | None
    """The fields of the MachineView to enter, or None to leave the machine as it is."""


class KeeperCleanup(NamedTuple):
    """The function that manycell asks a keeper to call if manycell is killed."""

    import_path: list[str]
    pickled_function: bytes


def serve() -> NoReturn:
    """Fork a keeper for each request, until manycell closes the socket on standard input."""
    requests = socket.socket(fileno=_STDIN)
    # The server and each command's keeper hold the write end, so the pipe ends when they all have.
    commands_ended, commands_running = os.pipe()
    while True:
        job, descriptors = _receive_request(requests)
        if not descriptors:
            break
        if os.fork() == 0:
            try:
                if job == RUN_COMMAND:
                    _run_keeper(*descriptors)
                else:
                    requests.close()
                    os.close(commands_running)
                    _clean_up_after_kill(descriptors[0], commands_ended)
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
        _reap_keepers(block=False)
    os.close(commands_running)
    _reap_keepers(block=True)
    os._exit(0)


def _receive_request(requests: socket.socket) -> tuple[bytes, list[int]]:
    """Return the next job and its descriptors, of which there are none if manycell has gone."""
    try:
        job, descriptors, _flags, _address = socket.recv_fds(requests, bufsize=1, maxfds=2)
        requests.sendall(RECEIPT)
    except ConnectionError:
        return b"", []
    return job, descriptors


def _clean_up_after_kill(channel: int, commands_ended: int) -> None:
    """Call the function that arrives on the channel, if manycell hangs up without a dismissal."""
    os.setsid()
    cleanup = KeeperCleanup(**_receive_orders(channel))
    with suppress(ConnectionError):
        if os.read(channel, len(DISMISSAL)):
            return
    # A command that still runs could write the very files that the function deletes.
    os.read(commands_ended, 1)
    # At the top, this import would delay the first command of every run.
    import pickle

    sys.path[:] = cleanup.import_path
    function = pickle.loads(cleanup.pickled_function)
    function()


def _receive_orders(channel: int) -> Any:
    """Return the dictionary that arrives on the channel, and answer with the keeper's id."""
    with open(channel, "rb", closefd=False) as file:
        orders = marshal.load(file)
    os.write(channel, str(os.getpid()).rjust(PID_WIDTH).encode())
    return orders


def _reap_keepers(*, block: bool) -> None:
    """Collect the keepers that have exited. With `block`, wait until all of them have."""
    options = 0 if block else os.WNOHANG
    with suppress(ChildProcessError):
        while True:
            pid, _status = os.waitpid(_ANY_CHILD, options)
            if pid == 0:
                return


def _run_keeper(channel: int, output: int) -> None:
    """Run the command that arrives on the channel, clean up after it, and report its exit code."""
    os.setsid()
    os.set_inheritable(channel, False)
    _redirect_streams(output)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    command = KeeperCommand(**_receive_orders(channel))

    pid = os.fork()
    if pid == 0:
        _exec_command(command, channel)
    threading.Thread(target=_kill_on_hangup, args=(channel, pid), daemon=True).start()
    exit_code = _wait_for_command(pid)
    _kill_leftovers(pid)
    os.write(channel, f"{exit_code}\n".encode())


def _redirect_streams(output: int) -> None:
    """Set up the standard streams that the command will inherit."""
    # Python under Wine dies unless its input is a pipe, and an empty one cannot block a reader.
    read_end, write_end = os.pipe()
    os.dup2(read_end, _STDIN)
    os.dup2(output, _STDOUT)
    os.dup2(output, _STDERR)
    for descriptor in (read_end, write_end, output):
        os.close(descriptor)


def _exec_command(command: KeeperCommand, channel: int) -> NoReturn:
    """Replace this process with the command, or report on the channel why that failed."""
    try:
        os.setpgid(0, 0)
        if command.view:
            _enter_view(command.view)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        _restore_default_signals()
        _disable_core_files()
        os.chdir(command.cwd)
        os.execvpe(command.argv[0], command.argv, command.env)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        os.write(channel, f"{ERROR_PREFIX}{reason}\n".encode())
    os._exit(_CANNOT_START_EXIT_CODE)


def _enter_view(view: dict[str, object]) -> None:
    # In isolated mode, Python does not put the script's own folder on the path.
    sys.path.append(os.path.dirname(__file__))
    entering = importlib.import_module("entering")
    entering.enter_view(**view)


def _restore_default_signals() -> None:
    # Python ignores the first two, and a shell's `&` the next two. A program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


def _disable_core_files() -> None:
    """Keep a program that crashes from dropping a core file into its working folder."""
    _soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, hard_limit))


def _kill_on_hangup(channel: int, command_pid: int) -> None:
    """Wait until manycell closes its end of the channel, and then kill the command."""
    try:
        os.read(channel, 1)
    finally:
        _kill_process(command_pid)
        _kill_group(command_pid)


def _wait_for_command(command_pid: int) -> int:
    """Return the command's exit code. Inherited orphans that exit before it are reaped."""
    while True:
        pid, status = os.wait()
        if pid == command_pid:
            return os.waitstatus_to_exitcode(status)


def _kill_leftovers(command_pid: int) -> None:
    """Kill and reap all that the command has started, until this process has no child left."""
    _kill_group(command_pid)
    with suppress(ChildProcessError):
        while True:
            reaped_pid, _status = os.waitpid(_ANY_CHILD, os.WNOHANG)
            if reaped_pid == 0:
                # The children that remain are all alive.
                for pid in _list_descendants(os.getpid(), _map_children()):
                    _kill_process(pid)
                os.wait()


def _list_descendants(ancestor: int, children: dict[int, list[int]]) -> list[int]:
    descendants = []
    pending = [ancestor]
    while pending:
        offspring = children.get(pending.pop(), [])
        descendants.extend(offspring)
        pending.extend(offspring)
    return descendants


def _map_children() -> dict[int, list[int]]:
    """Return the ids of each process's children. Only Linux tells, so elsewhere it is empty."""
    children: dict[int, list[int]] = defaultdict(list)
    if sys.platform == "linux":
        for name in os.listdir("/proc"):
            if name.isdigit():
                # The process may end meanwhile.
                with suppress(OSError, IndexError):
                    children[_read_parent_pid(int(name))].append(int(name))
    return children


def _read_parent_pid(pid: int) -> int:
    # The file starts "1234 (name) S 1200 ...", where the name can hold spaces and parentheses.
    with open(f"/proc/{pid}/stat", "rb") as file:
        after_name = file.read().rpartition(b")")[2]
    return int(after_name.split()[1])


def _kill_process(pid: int) -> None:
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)


def _kill_group(leader_pid: int) -> None:
    with suppress(OSError):
        os.killpg(leader_pid, signal.SIGKILL)


def _prctl(option: int, value: int) -> None:
    """Set a property of this process on Linux, and do nothing elsewhere."""
    if sys.platform == "linux":
        unused = ctypes.c_ulong(0)
        _LIBC.prctl(option, ctypes.c_ulong(value), unused, unused, unused)


if __name__ == "__main__":
    serve()
