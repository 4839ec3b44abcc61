"""Looking for a shared library as a loader would."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from manycell.artifacts.headers import is_binary_for
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.system.process import probe


def find(name: str, folders: Iterable[Path], platform: Platform) -> Path | None:
    if os.path.isabs(name):
        return Path(name) if os.path.exists(name) else None
    wanted = name.rpartition("/")[2].lower()
    for folder in filter(Path.is_dir, folders):
        for entry in os.listdir(folder):
            if entry.lower() == wanted and is_binary_for(folder / entry, platform):
                return folder / entry
    return None


def host_has(name: str, platform: Platform) -> bool:
    if os.name == "nt":
        folders = (Path(os.environ["SYSTEMROOT"], folder) for folder in ("System32", "SysWOW64"))
        return bool(find(name, folders, platform))
    usual = ("/lib64", "/usr/lib64", "/usr/lib", f"/usr/lib/{machine.host().multiarch}")
    return bool(find(name, map(Path, usual), platform)) or f"\t{name} (" in _loader_cache()


@cache
def _loader_cache() -> str:
    return probe([machine.program("ldconfig") or "/sbin/ldconfig", "-p"]) or ""
