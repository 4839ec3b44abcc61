"""A process tree on Windows, held by a job object that dies with manycell."""

import ctypes
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

CREATE_SUSPENDED = 0x4
CREATE_NEW_PROCESS_GROUP = 0x200
PROCESS_TERMINATE = 0x1
PROCESS_SET_QUOTA = 0x100
EXTENDED_LIMIT_INFORMATION = 9
DIE_ON_UNHANDLED_EXCEPTION = 0x400
KILL_ON_JOB_CLOSE = 0x2000


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("classes", ctypes.c_uint32 * 2),
    )


class _ExtendedLimits(ctypes.Structure):
    _fields_ = (
        ("basic", _BasicLimits),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def _call(name: str, *arguments: Any) -> ctypes.c_void_p:
    if sys.platform != "win32":
        raise OSError("job objects exist only on Windows")
    else:  # noqa: RET506 - mypy checks one branch for each platform
        function = getattr(ctypes.WinDLL("kernel32", use_last_error=True), name)
        function.restype = ctypes.c_void_p if name.startswith(("Create", "Open")) else ctypes.c_int
        if not (result := function(*arguments)):
            raise ctypes.WinError(ctypes.get_last_error())
        return ctypes.c_void_p(result)


class ProcessTree:
    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, view: object
    ) -> None:
        limits = _ExtendedLimits()
        limits.basic.flags = KILL_ON_JOB_CLOSE | DIE_ON_UNHANDLED_EXCEPTION
        self._job = _call("CreateJobObjectW", None, None)
        given = EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        _call("SetInformationJobObject", self._job, *given)
        # CreateProcess would search manycell's PATH and not the command's.
        program = shutil.which(argv[0], path=env.get("PATH")) or argv[0]
        # Suspended, so that it starts no child before it belongs to the job.
        self._process = subprocess.Popen(
            [program, *argv[1:]],
            env=dict(env),
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            creationflags=CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP,
        )
        try:
            self._adopt()
        except OSError:
            self._process.kill()
            raise
        assert self._process.stdin and self._process.stdout
        # An empty pipe cannot block a test.
        self._process.stdin.close()
        self.pid = self._process.pid
        self.output = self._process.stdout

    @staticmethod
    def get_ready() -> None:
        """A job object needs nothing beforehand."""

    def has_ended(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def _adopt(self) -> None:
        access = PROCESS_TERMINATE | PROCESS_SET_QUOTA
        handle = _call("OpenProcess", access, False, self._process.pid)
        _call("AssignProcessToJobObject", self._job, handle)
        _call("CloseHandle", handle)
        psutil.Process(self._process.pid).resume()

    def kill(self) -> None:
        _call("TerminateJobObject", self._job, 1)

    def close(self) -> int:
        code = self._process.wait()
        self.kill()
        _call("CloseHandle", self._job)
        return code
