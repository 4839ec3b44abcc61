"""Giving this process, and all that it starts, a changed view of a Linux machine.

The keeper loads this file without the package, so it imports none of it. Whatever is mounted or
registered here belongs to a new user namespace, and ends with its last process.
"""

import ctypes
import os
from collections.abc import Callable, Sequence

_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_MS_BIND = 0x1000
_PER_LINUX32 = 8
_ADDR_NO_RANDOMIZE = 0x40000
_BINFMT = b"/proc/sys/fs/binfmt_misc"
_LIBC = ctypes.CDLL(None, use_errno=True)


def enter(
    handlers: Sequence[bytes],
    files: Sequence[tuple[str, str]],
    is_32_bit: bool,
    has_fixed_layout: bool,
) -> None:
    """The fields of a MachineView. The process must have one thread."""
    if is_32_bit:
        _call("asking for a 32-bit personality", _LIBC.personality, _PER_LINUX32)
    if has_fixed_layout:
        _LIBC.personality(_PER_LINUX32 * is_32_bit | _ADDR_NO_RANDOMIZE)
    if not handlers and not files:
        return
    user = os.geteuid()
    group = os.getegid()
    _unshare(_CLONE_NEWNS, (0, 0), keep_all=user == 0)
    if handlers:
        kind = b"binfmt_misc"
        _call("mounting a private binfmt_misc", _LIBC.mount, kind, _BINFMT, kind, 0, None)
    for handler in handlers:
        _write(_BINFMT + b"/register", handler)
    for shown, hidden in files:
        paths = os.fsencode(shown), os.fsencode(hidden)
        _call(f"mounting a file over {hidden}", _LIBC.mount, *paths, None, _MS_BIND, None)
    # Registering takes the id of root, with which tests of permissions would go wrong.
    if user != 0:
        _unshare(0, (user, group), keep_all=False)


def _unshare(more: int, new_ids: tuple[int, int], *, keep_all: bool) -> None:
    """With `keep_all` each user stays who they are, so that root can still write their files."""
    old_ids = (os.geteuid(), os.getegid())
    own = os.getpid()
    waiting, go = os.pipe()
    helper = os.fork() if keep_all else None
    if helper == 0:
        os.close(go)
        _map_all_ids(own, waiting)
    try:
        _call("making a user namespace", _LIBC.unshare, _CLONE_NEWUSER | more)
        os.write(go, b"!")
    finally:
        os.close(go)
        os.close(waiting)
        if helper:
            os.waitpid(helper, 0)
    for name, new, old in zip(("uid_map", "gid_map"), new_ids, old_ids, strict=True):
        if not _read(f"/proc/self/{name}"):
            if name == "gid_map":
                _write("/proc/self/setgroups", b"deny")
            _write(f"/proc/self/{name}", b"%d %d 1" % (new, old))


def _map_all_ids(pid: int, waiting: int) -> None:
    """Only a process that has stayed outside may do this."""
    try:
        for name in ("uid_map", "gid_map") if os.read(waiting, 1) else ():
            ranges = map(bytes.split, _read(f"/proc/self/{name}").splitlines())
            lines = [b" ".join([first, first, count]) for first, _, count in ranges]
            _write(f"/proc/{pid}/{name}", b"\n".join(lines))
    finally:
        os._exit(0)


def _call(what: str, function: Callable[..., int], *arguments: object) -> None:
    if function(*arguments) == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{what}: {os.strerror(number)}")


def _read(file: str) -> bytes:
    with open(file, "rb") as opened:
        return opened.read()


def _write(file: str | bytes, data: bytes) -> None:
    try:
        with open(file, "wb", buffering=0) as opened:
            opened.write(data)
    except OSError as error:
        raise OSError(error.errno, f"writing {os.fsdecode(file)}: {error.strerror}") from None
