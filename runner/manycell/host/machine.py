"""The host's platform, its cores, the programs on its PATH, and manycell's cache folder."""

import ctypes
import os
import platform
import re
import shutil
import sys
from functools import cache
from pathlib import Path

import platformdirs

from manycell.axes import arch
from manycell.axes import os as os_axis
from manycell.host import cgroups
from manycell.platforms.platform import PLATFORMS, Platform
from manycell.system.errors import UsageError
from manycell.system.keys import compute_key

_HOSTNAME_HASH_LENGTH = 6


@cache
def detect_host() -> Platform:
    """Return the platform of this machine, or raise UsageError if manycell does not know it."""
    if os.name == "nt":
        system = "windows"
        processor = os.environ.get("PROCESSOR_ARCHITECTURE") or platform.machine()
    else:
        system = sys.platform
        processor = platform.machine()
    processor = processor.lower()

    os_name = os_axis.SPELLINGS.get(system, "")
    family, bits = arch.SPELLINGS.get(processor, ("", None))
    # A name such as `x86` implies no width, and is what a 32-bit system reports.
    host_platform = PLATFORMS.get((os_name, family, bits or 32))
    if host_platform is None:
        known = ", ".join(map(str, PLATFORMS.values()))
        raise UsageError(f"manycell does not know {system} on {processor}. It runs on {known}.")
    return host_platform


def count_cores() -> int:
    """Return the number of cores that this process may use, and that its quota can keep busy."""
    return find_core_quota() or _count_visible_cores()


@cache
def find_core_quota() -> int | None:
    """Return the cores that a cgroup's quota allows, if they are fewer than programs see."""
    quota = cgroups.count_quota_cores()
    if quota and quota < _count_visible_cores():
        return quota
    return None


def _count_visible_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def describe_machine() -> str:
    """Return a line that tells this machine from others in timings.

    Timings may be published, so the line has only a hash of the host name.
    """
    name = os.environ.get("MANYCELL_MACHINE")
    if not name:
        name = compute_key(platform.node())[:_HOSTNAME_HASH_LENGTH]
    cpu_model = _read_cpu_model() or platform.processor() or detect_host().processor
    return f"{name}: {cpu_model}, {count_cores()} cores"


def list_cpu_features() -> set[str]:
    """Return the flags that Linux lists for an x86 processor, such as "avx2"."""
    flags = re.search(r"(?m)^flags\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return set(flags[1].split()) if flags else set()


def _read_cpu_model() -> str | None:
    try:
        cpuinfo = Path("/proc/cpuinfo").read_text()
    except OSError:
        return None
    match = re.search(r"model name\s*: (.+)", cpuinfo)
    return match[1] if match else None


def is_turned_off(variable: str) -> bool:
    """Return whether an environment variable is set to a word such as `0` or `off`."""
    return os.environ.get(variable, "").lower() in ("0", "no", "false", "off")


def uses_host_tools() -> bool:
    """Return whether cells may use the host's compilers, toolkits and emulators."""
    return not is_turned_off("MANYCELL_HOST_TOOLS")


def find_host_program(*names: str) -> Path | None:
    """Return the absolute path of the first of these programs that is on PATH."""
    for name in names:
        path = shutil.which(name)
        if path:
            return Path(path).absolute()
    return None


def find_host_tool(*names: str) -> Path | None:
    """Return the first of these compilers, toolkits or emulators that is on PATH.

    Return None if the user wants all such tools to be fetched.
    """
    if not uses_host_tools():
        return None
    return find_host_program(*names)


def find_gnu_cp() -> Path | None:
    """Return GNU cp, if the host has it.

    GNU cp is several times quicker than Python, and shares blocks where the file system can.
    """
    if detect_host().os != "linux":
        return None
    return find_host_program("cp")


def get_cache_folder() -> Path:
    """Return manycell's cache folder, which the user can choose with MANYCELL_CACHE."""
    chosen_folder = os.environ.get("MANYCELL_CACHE")
    if chosen_folder:
        return Path(os.path.expanduser(chosen_folder)).resolve()
    return get_default_cache_folder()


def get_default_cache_folder() -> Path:
    """Return the cache folder that is used when MANYCELL_CACHE is not set."""
    return platformdirs.user_cache_path("manycell", appauthor=False).resolve()


def has_glibc_function(function: str) -> bool:
    """Return whether the host has glibc, and that glibc defines this function."""
    try:
        glibc = ctypes.CDLL("libc.so.6")
    except OSError:
        return False
    return hasattr(glibc, function)
