"""What Linux's namespaces can give a cell: a private binfmt_misc, and another /proc/cpuinfo.

With binfmt_misc, the kernel itself hands a cell's programs to QEMU or Wine.
"""

import os
from functools import cache
from pathlib import Path

from manycell.artifacts import headers
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.system.errors import StageError
from manycell.system.process import Launcher, MachineView

CPUINFO_PATH = "/proc/cpuinfo"
_SWITCH_VARIABLE = "MANYCELL_BINFMT"
# The usual separator, a colon, could be in the script's path.
_FIELD_SEPARATOR = b"\x1f"
_TRIAL_RULE = b":trial:E::manycell-trial::/bin/sh:"


def make_binfmt_rule(platform: Platform, script: Path) -> bytes:
    """Return the line for binfmt_misc that hands a platform's programs to a script.

    The script is given the program, the name that it was called by, and its arguments.
    """
    signature, mask = headers.make_program_signature(platform)
    fields = [
        b"manycell",  # The rule's name.
        b"M",  # A program is known by its magic bytes,
        b"",  # from the start of the file.
        _escape_bytes(signature),
        _escape_bytes(mask),
        os.fsencode(script),
        b"P",  # The program's argv[0] is preserved.
    ]
    return _FIELD_SEPARATOR + _FIELD_SEPARATOR.join(fields)


def _escape_bytes(data: bytes) -> bytes:
    return b"".join(b"\\x%02x" % byte for byte in data)


def explain_missing_binfmt() -> str | None:
    """Return why this host gives a cell no private binfmt_misc, or None if it does."""
    return _explain_refusal(MachineView(handlers=(_TRIAL_RULE,)))


def describe_program_start() -> str:
    """Return, in words, how a program for an emulator starts by its path on this host."""
    reason = explain_missing_binfmt()
    if reason:
        return f"launchers, since {reason}"
    return "a private binfmt_misc"


def can_replace_cpuinfo() -> bool:
    """Return whether a cell's programs can be shown another file as /proc/cpuinfo."""
    view = MachineView(files=((os.devnull, CPUINFO_PATH),))
    return _explain_refusal(view) is None


@cache
def _explain_refusal(view: MachineView) -> str | None:
    """Return why no program can be started with a view, or None if one can.

    Kernels, containers and security modules each refuse at another step, so it is tried.
    """
    if machine.is_turned_off(_SWITCH_VARIABLE):
        return f"{_SWITCH_VARIABLE} is {os.environ[_SWITCH_VARIABLE]}"
    try:
        Launcher(view=view).check_output("sh", ["/bin/sh", "-c", ":"], env={}, cwd=Path("/"))
    except StageError as error:
        _, _, cause = str(error).partition(": ")
        return f"the kernel refuses {cause or error}"
    return None
