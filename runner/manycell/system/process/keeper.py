"""Runs commands on POSIX, and ends everything that each of them started.

This file is run as a script, and forks a keeper for each command. The keeper reads its command from
a socket to manycell. When the command exits, or the socket closes because manycell asked or was
killed, it kills every descendant. As a Linux subreaper it also inherits those that left their
session, as Wine's processes and daemons do.
"""

import _socket
import _thread
import ctypes
import marshal
import os
import resource
import sys

SIGKILL = 9
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
LIBC = ctypes.CDLL(None)


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        LIBC.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        if name.isdigit():
            try:
                with open(f"/proc/{name}/stat", "rb") as file:
                    parent = int(file.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
            children.setdefault(parent, []).append(int(name))
    found = list(children.get(os.getpid(), ()))
    for pid in found:
        found.extend(children.get(pid, ()))
    return found


def kill(pids: list[int]) -> None:
    for pid in pids:
        try:
            os.kill(pid, SIGKILL)
        except OSError:
            continue


def start(
    argv: list[str], env: dict[str, str], cwd: str, view: tuple[object, ...], line: int
) -> int:
    pid = os.fork()
    if pid:
        return pid
    try:
        os.setpgid(0, 0)
        if any(view):
            sys.path.append(os.path.dirname(__file__))
            __import__("entering").enter(*view)
        prctl(PR_SET_PDEATHSIG, SIGKILL)
        restore_defaults()
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(line, f"!{getattr(error, 'strerror', error)}\n".encode())
    os._exit(127)


def restore_defaults() -> None:
    # `signal` itself would import enum, which doubles the time that this script takes.
    signal = __import__("_signal")

    # Python ignores the first two, and a shell's `&` the next two. A program would inherit that.
    for name in ("SIGPIPE", "SIGXFSZ", "SIGINT", "SIGQUIT", "SIGTERM"):
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    # A crashing test must not drop a core file into the project.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


def kill_when_closed(line: int, pid: int) -> None:
    try:
        os.read(line, 1)
    finally:
        kill([pid, -pid])


def sweep(pid: int) -> None:
    kill([-pid])
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                kill(descendants())
                os.wait()
    except ChildProcessError:
        return


def keep(line: int, output: int) -> None:
    os.setsid()
    os.set_inheritable(line, False)
    # Python under Wine dies unless its input is a pipe; an empty one cannot block a test.
    reading, writing = os.pipe()
    for stream, source in enumerate((reading, output, output)):
        os.dup2(source, stream)
    for descriptor in (reading, writing, output):
        os.close(descriptor)
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    with open(line, "rb", closefd=False) as file:
        argv, env, cwd, view = marshal.load(file)
    os.write(line, b"%10d" % os.getpid())
    pid = start(argv, env, cwd, view, line)
    _thread.start_new_thread(kill_when_closed, (line, pid))
    while (ended := os.wait())[0] != pid:
        pass
    sweep(pid)
    os.write(line, f"{os.waitstatus_to_exitcode(ended[1])}\n".encode())


def collect(options: int) -> None:
    try:
        while os.waitpid(-1, options)[0]:
            pass
    except ChildProcessError:
        return


def main() -> None:
    orders = _socket.socket(fileno=0)
    while parts := orders.recvmsg(1, _socket.CMSG_SPACE(8))[1]:
        line, output = memoryview(parts[0][2]).cast("i")
        if os.fork() == 0:
            try:
                keep(line, output)
            finally:
                os._exit(0)
        os.close(line)
        os.close(output)
        collect(os.WNOHANG)
    collect(0)
    os._exit(0)


if __name__ == "__main__":
    main()
