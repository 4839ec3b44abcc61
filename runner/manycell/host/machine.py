"""The machine itself, and the programs on it."""

import os
import platform
import re
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from manycell.axes import arch
from manycell.axes import os as os_axis
from manycell.platforms.platform import PLATFORMS, Platform
from manycell.system.errors import UsageError
from manycell.system.keys import digest

_FOUND: dict[tuple[str, str | None], Path] = {}


@cache
def host() -> Platform:
    system = "windows" if os.name == "nt" else sys.platform
    processor = os.environ.get("PROCESSOR_ARCHITECTURE", "") if os.name == "nt" else ""
    processor = (processor or platform.machine()).lower()
    family, bits = arch.SPELLINGS.get(processor, ("", None))
    if found := PLATFORMS.get((os_axis.SPELLINGS.get(system, ""), family, bits or 32)):
        return found
    known = ", ".join(map(str, PLATFORMS.values()))
    raise UsageError(f"manycell does not know {system} on {processor}. It runs on {known}.")


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@cache
def description() -> str:
    """Tells machines apart in timings, without publishing the host's name."""
    model = ""
    with suppress(OSError):
        found = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        model = found[1] if found else ""
    name = os.environ.get("MANYCELL_MACHINE") or digest(platform.node())[:6]
    return f"{name}: {model or platform.processor() or host().processor}, {cores()} cores"


def is_turned_off(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("0", "no", "false", "off")


def uses_host_tools() -> bool:
    return not is_turned_off("MANYCELL_HOST_TOOLS")


def program(*names: str) -> Path | None:
    """The first of these programs that is on PATH."""
    return next(filter(None, (_which(name, os.environ.get("PATH")) for name in names)), None)


def _which(name: str, path: str | None) -> Path | None:
    """Every cell asks again, so a program is looked for only if it has left its last place."""
    if not ((found := _FOUND.get((name, path))) and os.access(found, os.X_OK)):
        if not (text := shutil.which(name, path=path)):
            return None
        if not (found := Path(text)).is_absolute():
            return found.absolute()
        _FOUND[name, path] = found
    return found


def forget_programs() -> None:
    _FOUND.clear()


def tool(*names: str) -> Path | None:
    """A compiler, toolkit or emulator on PATH, unless the user wants them all fetched."""
    return program(*names) if uses_host_tools() else None


def fast_copier() -> Path | None:
    """GNU's cp is several times quicker than Python, and shares blocks where it can."""
    return program("cp") if host().os == "linux" else None


def cache_folder() -> Path:
    if chosen := os.environ.get("MANYCELL_CACHE"):
        return Path(os.path.expanduser(chosen)).resolve()
    return usual_cache_folder()


def usual_cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("manycell", appauthor=False).resolve()


def libc_has(function: str) -> bool:
    """Whether glibc defines it, on a host that has glibc."""
    import ctypes

    with suppress(OSError):
        return hasattr(ctypes.CDLL("libc.so.6"), function)
    return False
