"""Process trees on Windows, each held by a job object that dies with manycell."""

import ctypes
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from manycell.system.process.view import MachineView

_CREATE_SUSPENDED = 0x4
_CREATE_NEW_PROCESS_GROUP = 0x200
_PROCESS_TERMINATE = 0x1
_PROCESS_SET_QUOTA = 0x100
_JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
_JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION = 0x400
_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
_TERMINATED_EXIT_CODE = 1


class _BasicLimits(ctypes.Structure):
    """The layout of JOBOBJECT_BASIC_LIMIT_INFORMATION, of which only `flags` is used."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("classes", ctypes.c_uint32 * 2),
    )


class _ExtendedLimits(ctypes.Structure):
    """The layout of JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("basic", _BasicLimits),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def prepare_to_launch() -> None:
    """Do nothing, since Windows starts commands without a helper process."""


@contextmanager
def call_if_killed(function: Callable[[], object]) -> Iterator[None]:
    """Do nothing, since on Windows no helper process outlives manycell."""
    yield


class ProcessTree:
    """A running command and all its descendants.

    `output` is the pipe with the command's standard output and error, which its reader must close.
    `pid` is the id of the command. The view is ignored, since only Linux has such views.
    """

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, view: MachineView
    ) -> None:
        self._job = _create_job()
        # CreateProcess would search manycell's PATH and not the command's.
        program = shutil.which(argv[0], path=env.get("PATH")) or argv[0]
        # The process is suspended, so that it starts no child before it belongs to the job.
        self._process = subprocess.Popen(
            [program, *argv[1:]],
            env=dict(env),
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            creationflags=_CREATE_SUSPENDED | _CREATE_NEW_PROCESS_GROUP,
        )
        self.pid = self._process.pid
        try:
            _assign_to_job(self._job, self.pid)
            psutil.Process(self.pid).resume()
        except OSError:
            self._process.kill()
            raise
        assert self._process.stdin and self._process.stdout
        # An empty pipe cannot block a program that reads its input.
        self._process.stdin.close()
        self.output = self._process.stdout

    def has_ended(self, seconds: float) -> bool:
        """Wait up to `seconds` for the command to end, and return whether it has."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def kill(self) -> None:
        """Kill the command and its descendants."""
        _call_kernel32("TerminateJobObject", self._job, _TERMINATED_EXIT_CODE)

    def close(self) -> int:
        """Wait for the command, kill what it has left running, and return its exit code."""
        exit_code = self._process.wait()
        self.kill()
        _call_kernel32("CloseHandle", self._job)
        return exit_code


def _create_job() -> ctypes.c_void_p:
    """Return a job object that kills its processes when it is closed, or when they crash."""
    limits = _ExtendedLimits()
    limits.basic.flags = (
        _JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | _JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
    )
    job = _call_kernel32("CreateJobObjectW", None, None)
    _call_kernel32(
        "SetInformationJobObject",
        job,
        _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION,
        ctypes.byref(limits),
        ctypes.sizeof(limits),
    )
    return job


def _assign_to_job(job: ctypes.c_void_p, pid: int) -> None:
    access = _PROCESS_TERMINATE | _PROCESS_SET_QUOTA
    is_inheritable = False
    process = _call_kernel32("OpenProcess", access, is_inheritable, pid)
    _call_kernel32("AssignProcessToJobObject", job, process)
    _call_kernel32("CloseHandle", process)


def _call_kernel32(name: str, *arguments: object) -> ctypes.c_void_p:
    """Call a function of kernel32.dll and return its result, or raise OSError if it fails."""
    if sys.platform != "win32":
        raise OSError("job objects exist only on Windows")
    else:  # noqa: RET506 - mypy checks one branch for each platform
        function = getattr(ctypes.WinDLL("kernel32", use_last_error=True), name)
        returns_handle = name.startswith(("Create", "Open"))
        function.restype = ctypes.c_void_p if returns_handle else ctypes.c_int
        result = function(*arguments)
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return ctypes.c_void_p(result)
