"""Names for the ways in which a process ends."""

import signal

KILLED_EXIT_CODE = -9
"""The exit code of a process that SIGKILL has ended. Python on Windows lacks that signal."""

_WINDOWS_STATUS_MASK = 0xFFFFFFFF
_FIRST_WINDOWS_ERROR = 0xC0000000
_WINDOWS_STATUS_NAMES = {
    0x80000003: "STATUS_BREAKPOINT",
    0xC0000005: "STATUS_ACCESS_VIOLATION",
    0xC0000006: "STATUS_IN_PAGE_ERROR",
    0xC0000017: "STATUS_NO_MEMORY",
    0xC000001D: "STATUS_ILLEGAL_INSTRUCTION",
    0xC000007B: "STATUS_INVALID_IMAGE_FORMAT",
    0xC000008E: "STATUS_FLOAT_DIVIDE_BY_ZERO",
    0xC0000094: "STATUS_INTEGER_DIVIDE_BY_ZERO",
    0xC0000095: "STATUS_INTEGER_OVERFLOW",
    0xC0000096: "STATUS_PRIVILEGED_INSTRUCTION",
    0xC00000FD: "STATUS_STACK_OVERFLOW",
    0xC0000135: "STATUS_DLL_NOT_FOUND",
    0xC0000139: "STATUS_ENTRYPOINT_NOT_FOUND",
    0xC0000374: "STATUS_HEAP_CORRUPTION",
    0xC0000409: "STATUS_STACK_BUFFER_OVERRUN",
    0xC0000417: "STATUS_INVALID_CRUNTIME_PARAMETER",
}


def name_crash(code: int) -> str | None:
    """Return the signal or Windows status behind an exit code, or None for an ordinary exit."""
    # A Windows status is unsigned, but some programs report it as a negative number.
    status = code & _WINDOWS_STATUS_MASK
    if status in _WINDOWS_STATUS_NAMES:
        return f"{_WINDOWS_STATUS_NAMES[status]} (0x{status:08X})"
    if code == KILLED_EXIT_CODE:
        return "SIGKILL (out of memory, or killed from outside)"
    if code < 0 and -code in set(signal.Signals):
        return signal.Signals(-code).name
    if status >= _FIRST_WINDOWS_ERROR:
        return f"status 0x{status:08X}"
    return None


def describe_exit_code(code: int) -> str:
    """Return an exit code in words, such as "SIGSEGV" or "exit code 1"."""
    return name_crash(code) or f"exit code {code}"
