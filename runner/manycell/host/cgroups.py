"""The limit that Linux's control groups put on this process's CPU time.

`docker run --cpus`, Kubernetes and systemd's `CPUQuota` set such a quota. A process under it still
sees every core of the machine.
"""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_OWN_PROCESS = Path("/proc/self")
_VERSION_1 = "cgroup"
_VERSION_2 = "cgroup2"
_NO_QUOTA = ("max", "-1")
"""How version 2 and version 1 write that a group has no limit."""


class _Mount(NamedTuple):
    """A mounted hierarchy of groups that may limit CPU time."""

    file_system: str
    top_group: PurePosixPath
    """The group that `folder` shows. A container may see only its own part of the hierarchy."""
    folder: Path


def count_quota_cores(process: Path = _OWN_PROCESS) -> int | None:
    """Return how many cores a process's quota can keep busy, or None if it has no quota.

    The tightest quota counts, of its own group or of any above it. A part of a core counts as one.
    `process` is the process's folder in /proc.
    """
    try:
        groups = _read_groups(process / "cgroup")
        mounts = _read_mounts(process / "mountinfo")
    except OSError:
        return None

    quotas = []
    for mount in mounts:
        group = groups.get(mount.file_system)
        if group is None:
            continue
        for folder in _list_group_folders(mount, group):
            quota = _read_quota(folder, mount.file_system)
            if quota is not None:
                quotas.append(quota)
    return math.ceil(min(quotas)) if quotas else None


def _read_groups(file: Path) -> dict[str, PurePosixPath]:
    """Return a process's group for CPU time, by the file system of each version of cgroups."""
    groups = {}
    for line in _read_lines(file):
        _number, controllers, group = line.split(":", 2)
        if not controllers:
            groups[_VERSION_2] = PurePosixPath(group)
        elif "cpu" in controllers.split(","):
            groups[_VERSION_1] = PurePosixPath(group)
    return groups


def _read_mounts(mountinfo: Path) -> list[_Mount]:
    mounts = []
    for line in _read_lines(mountinfo):
        mount_part, _, file_system_part = line.partition(" - ")
        file_system, *_source, options = file_system_part.split(" ")
        has_cpu_controller = file_system == _VERSION_1 and "cpu" in options.split(",")
        if has_cpu_controller or file_system == _VERSION_2:
            top_group, folder = map(_unescape_path, mount_part.split(" ")[3:5])
            mounts.append(_Mount(file_system, PurePosixPath(top_group), Path(folder)))
    return mounts


def _read_lines(file: Path) -> list[str]:
    """Return the lines of a file whose paths may be in any encoding."""
    return [os.fsdecode(line) for line in file.read_bytes().split(b"\n") if line]


def _unescape_path(text: str) -> str:
    """Return a path of mountinfo, where a space or a backslash is written as an octal escape."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), text)


def _list_group_folders(mount: _Mount, group: PurePosixPath) -> Iterator[Path]:
    """Yield the folders of a group and of the groups above it, as far as a mount shows them."""
    # A path that climbs up names a group outside the process's cgroup namespace.
    if not group.is_relative_to(mount.top_group) or ".." in group.parts:
        return
    relative = group.relative_to(mount.top_group)
    for ancestor in [relative, *relative.parents]:
        yield mount.folder / ancestor


def _read_quota(folder: Path, file_system: str) -> float | None:
    """Return one group's own quota in cores, if it has one."""
    try:
        if file_system == _VERSION_2:
            quota, period = (folder / "cpu.max").read_text().split()
        else:
            quota = (folder / "cpu.cfs_quota_us").read_text().strip()
            period = (folder / "cpu.cfs_period_us").read_text()
    except OSError:
        # The top group has no such file, and nor has one whose parent does not pass `cpu` down.
        return None
    if quota in _NO_QUOTA:
        return None
    return int(quota) / int(period)
