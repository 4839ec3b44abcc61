"""CPU quotas, in folders that are laid out like /proc and /sys/fs/cgroup."""

import os

import pytest
from samples import plan_in, write

from manycell.host import cgroups, machine
from manycell.pipeline import variables

UNIFIED = "30 23 0:26 / {top} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
# Docker without a cgroup namespace mounts the container's own group, and not the top one.
HYBRID = """
    35 30 0:31 /docker/a {top}/cpuset ro master:9 - cgroup cgroup rw,cpuset
    36 30 0:32 /docker/a {top}/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct
    37 30 0:33 / {top}/unified rw - cgroup2 cgroup2 rw
    38 30 0:34 / /tmp rw - tmpfs  rw
    """


def count(tmp_path, groups, mountinfo, files):
    top = write(tmp_path / "sys fs", files)
    escaped_top = str(top).replace(" ", r"\040")
    process = {"cgroup": groups, "mountinfo": mountinfo.format(top=escaped_top)}
    return cgroups.count_quota_cores(write(tmp_path / "self", process))


@pytest.mark.parametrize(
    ("own", "parents", "cores"),
    [
        ("200000 100000", "max 100000", 2),
        ("150000 100000", "max 100000", 2),
        ("1000 100000", "max 100000", 1),
        ("max 100000", "150000 50000", 3),
        ("800000 100000", "300000 100000", 3),
        ("max 100000", "max 100000", None),
    ],
)
def test_the_tightest_quota_of_a_group_and_its_parents_counts(tmp_path, own, parents, cores):
    files = {"pod/cpu.max": parents, "pod/a:b/cpu.max": own, "other/cpu.max": "1000 100000"}
    assert count(tmp_path, "0::/pod/a:b/without-controller", UNIFIED, files) == cores


@pytest.mark.parametrize(("group", "cores"), [("/", 4), ("/../outside", None)])
def test_a_namespaces_top_group_limits_only_what_is_inside(tmp_path, group, cores):
    assert count(tmp_path, f"0::{group}", UNIFIED, {"cpu.max": "400000 100000"}) == cores


@pytest.mark.parametrize(
    ("group", "quota", "cores"),
    [("/docker/a/job", 250000, 3), ("/docker/a/job", -1, None), ("/docker/b", 250000, None)],
)
def test_version_1_beside_version_2(tmp_path, group, quota, cores):
    groups = f"4:cpu,cpuacct:{group}\n3:cpuset:/docker/b\n1:name=systemd:/\n0::/\n"
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": f"{quota}\n",
        "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        "cpu,cpuacct/job/cpu.cfs_quota_us": "-1\n",
        "cpu,cpuacct/job/cpu.cfs_period_us": "100000\n",
    }
    assert count(tmp_path, groups, HYBRID, files) == cores


def test_a_host_without_cgroups_has_no_quota(tmp_path):
    assert cgroups.count_quota_cores(tmp_path) is None


@pytest.mark.parametrize(
    ("quota", "cores", "shown"), [(None, 8, None), (12, 8, None), (3, 3, "3"), (1, 1, "2")]
)
def test_a_quota_reaches_manycell_and_a_cells_programs(tmp_path, monkeypatch, quota, cores, shown):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)))
    monkeypatch.setattr(cgroups, "count_quota_cores", lambda: quota)
    monkeypatch.setattr(machine, "find_core_quota", machine.find_core_quota.__wrapped__)
    assert machine.count_cores() == cores
    env = variables._make_plain_variables(plan_in(tmp_path))
    assert env.get("OMP_NUM_THREADS") == shown
    assert env.get("PYTEST_XDIST_AUTO_NUM_WORKERS") == shown
