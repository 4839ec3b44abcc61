"""The system calls that give a process, and all that it starts, a changed view of a Linux machine.

The keeper loads this file without the package, so it uses only the standard library. Whatever is
mounted or registered here belongs to a new user namespace, and ends with its last process.
"""

import ctypes
import os
from collections.abc import Sequence
from typing import NoReturn

_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_MS_BIND = 0x1000
_PER_LINUX = 0
_PER_LINUX32 = 8
_ADDR_NO_RANDOMIZE = 0x40000
_ROOT_ID = 0
_BINFMT_FOLDER = "/proc/sys/fs/binfmt_misc"
_LIBC = ctypes.CDLL(None, use_errno=True)


def enter_view(
    *,
    handlers: Sequence[bytes],
    files: Sequence[tuple[str, str]],
    is_32_bit: bool,
    has_fixed_layout: bool,
) -> None:
    """Apply the fields of a MachineView to this process, which must have only one thread."""
    _set_personality(is_32_bit=is_32_bit, has_fixed_layout=has_fixed_layout)
    if not handlers and not files:
        return

    user = os.geteuid()
    group = os.getegid()
    # Only the root of a namespace may register a handler.
    _enter_user_namespace(
        user=_ROOT_ID, group=_ROOT_ID, more_flags=_CLONE_NEWNS, keep_all_ids=user == _ROOT_ID
    )
    if handlers:
        _register_handlers(handlers)
    for shown_file, mount_point in files:
        _bind_mount(shown_file, mount_point)
    # The user gets their own ids back, since a program that runs as root ignores permissions.
    if user != _ROOT_ID:
        _enter_user_namespace(user=user, group=group)


def _set_personality(*, is_32_bit: bool, has_fixed_layout: bool) -> None:
    personality = _PER_LINUX
    if is_32_bit:
        personality = _PER_LINUX32
        _check_result(_LIBC.personality(personality), "asking for a 32-bit personality")
    if has_fixed_layout:
        # Some hosts forbid this, and then the program runs with random addresses.
        _LIBC.personality(personality | _ADDR_NO_RANDOMIZE)


def _register_handlers(handlers: Sequence[bytes]) -> None:
    file_system = b"binfmt_misc"
    result = _LIBC.mount(file_system, os.fsencode(_BINFMT_FOLDER), file_system, 0, None)
    _check_result(result, "mounting a private binfmt_misc")
    for handler in handlers:
        _write_proc_file(f"{_BINFMT_FOLDER}/register", handler)


def _bind_mount(shown_file: str, mount_point: str) -> None:
    result = _LIBC.mount(os.fsencode(shown_file), os.fsencode(mount_point), None, _MS_BIND, None)
    _check_result(result, f"mounting a file over {mount_point}")


def _enter_user_namespace(
    *, user: int, group: int, more_flags: int = 0, keep_all_ids: bool = False
) -> None:
    """Move this process into a new user namespace, in which it has the given ids.

    With `keep_all_ids` every user stays who they are, so that root can still write their files.
    """
    outer_user = os.geteuid()
    outer_group = os.getegid()
    if keep_all_ids:
        _unshare_keeping_all_ids(more_flags)
    else:
        _unshare(more_flags)

    # A map that is still empty gets this process's own id alone, which needs no privileges.
    if not _read_proc_file("/proc/self/uid_map"):
        _write_proc_file("/proc/self/uid_map", b"%d %d 1" % (user, outer_user))
    if not _read_proc_file("/proc/self/gid_map"):
        _write_proc_file("/proc/self/setgroups", b"deny")
        _write_proc_file("/proc/self/gid_map", b"%d %d 1" % (group, outer_group))


def _unshare(more_flags: int) -> None:
    _check_result(_LIBC.unshare(_CLONE_NEWUSER | more_flags), "making a user namespace")


def _unshare_keeping_all_ids(more_flags: int) -> None:
    """Make a user namespace, and have a child process map each id in it to itself.

    Only a process that has stayed outside the namespace may write such a map.
    """
    own_pid = os.getpid()
    read_end, write_end = os.pipe()
    child_pid = os.fork()
    if child_pid == 0:
        os.close(write_end)
        _map_all_ids_and_exit(own_pid, read_end)
    try:
        _unshare(more_flags)
        os.write(write_end, b"!")
    finally:
        os.close(write_end)
        os.close(read_end)
        os.waitpid(child_pid, 0)


def _map_all_ids_and_exit(pid: int, read_end: int) -> NoReturn:
    """Write the id maps of a process, once a byte on the pipe says that it has its namespace."""
    try:
        if os.read(read_end, 1):
            _write_identity_map(pid, "uid_map")
            _write_identity_map(pid, "gid_map")
    finally:
        os._exit(0)


def _write_identity_map(pid: int, map_name: str) -> None:
    """Give another process every id that this one knows, each under its present number."""
    lines = []
    for line in _read_proc_file(f"/proc/self/{map_name}").splitlines():
        first_id, _first_outer_id, count = line.split()
        lines.append(b" ".join([first_id, first_id, count]))
    _write_proc_file(f"/proc/{pid}/{map_name}", b"\n".join(lines))


def _check_result(result: int, action: str) -> None:
    """Raise an OSError that names the action, if a call of the C library has just failed."""
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{action}: {os.strerror(number)}")


def _read_proc_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _write_proc_file(path: str, data: bytes) -> None:
    try:
        with open(path, "wb", buffering=0) as file:
            file.write(data)
    except OSError as error:
        raise OSError(error.errno, f"writing {path}: {error.strerror}") from None
