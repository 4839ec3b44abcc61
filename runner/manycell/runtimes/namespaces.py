"""A private binfmt_misc, with which the kernel itself starts a cell's programs."""

import os
from functools import cache
from pathlib import Path

from manycell.artifacts import headers
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.system.errors import StageError
from manycell.system.process import Launcher, MachineView

SETTING = "MANYCELL_BINFMT"
CPUINFO = "/proc/cpuinfo"


def handler(platform: Platform, script: Path) -> bytes:
    """The script is given a program, the name that it was called by, and its arguments."""
    signature, mask = headers.make_program_signature(platform)
    escaped = (b"".join(b"\\x%02x" % byte for byte in each) for each in (signature, mask))
    # The usual separator, a colon, could be in the path.
    return b"\x1f".join([b"", b"manycell", b"M", b"", *escaped, os.fsencode(script), b"P"])


def why_no_binfmt() -> str | None:
    return _refusal(MachineView(handlers=(b":trial:E::manycell-trial::/bin/sh:",)))


def way_to_start() -> str:
    return f"launchers, since {why}" if (why := why_no_binfmt()) else "a private binfmt_misc"


def can_replace_cpuinfo() -> bool:
    return not _refusal(MachineView(files=((os.devnull, CPUINFO),)))


@cache
def _refusal(view: MachineView) -> str | None:
    """Kernels, containers and security modules each refuse at another step, so it is tried."""
    if machine.is_turned_off(SETTING):
        return f"{SETTING} is {os.environ[SETTING]}"
    try:
        Launcher(view=view).check_output("sh", ["/bin/sh", "-c", ":"], env={}, cwd=Path("/"))
    except StageError as error:
        return f"the kernel refuses {str(error).partition(': ')[2] or error}"
    return None
