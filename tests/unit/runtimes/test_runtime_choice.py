"""Which runtime a cell gets on each host."""

import pytest
from samples import matrix

from manycell.axes import LIBC
from manycell.host import apt_sources, machine
from manycell.platforms.platform import PLATFORMS
from manycell.runtimes import choice
from manycell.system.errors import Unavailable

LINUX = PLATFORMS["linux", "x86", 64]
LINUX_ARM = PLATFORMS["linux", "arm", 64]
WINDOWS = PLATFORMS["windows", "x86", 64]
MAC = PLATFORMS["macos", "arm", 64]


@pytest.fixture
def choose_on(monkeypatch):
    """A function that chooses the runtime for one cell, on a host of any platform."""

    def choose(host, axes, host_tools=False):
        monkeypatch.setattr(machine, "detect_host", lambda: host)
        (cell,) = matrix(f"matrix: {{{axes}}}").cells
        return choice.choose_runtime(cell, host_tools, cell[LIBC])

    return choose


@pytest.mark.parametrize(
    ("host", "axes", "name", "bundle_names"),
    [
        (LINUX, "os: linux", "native", []),
        (LINUX, "bits: 32", "native", ["Debian i386"]),
        (LINUX, "arch: s390x", "qemu", ["QEMU", "Debian s390x"]),
        (LINUX, "cpu: Nehalem", "qemu", ["QEMU"]),
        (LINUX, "cpu: Nehalem, bits: 32", "qemu", ["QEMU", "Debian i386"]),
        (LINUX, "os: windows", "wine", ["Wine (64-bit)", "Microsoft's C runtime"]),
        (LINUX, "os: windows, bits: 32", "wine", ["Wine (32-bit)"]),
        (LINUX_ARM, "arch: x86_64", "qemu", ["QEMU", "Debian amd64"]),
        (LINUX_ARM, "arch: armhf", "qemu", ["QEMU", "Debian armhf"]),
        (WINDOWS, "os: windows, bits: 32", "native", []),
        (MAC, "os: macos, arch: arm64", "native", []),
    ],
)
def test_a_cell_gets_its_runtime(choose_on, host, axes, name, bundle_names):
    source = choose_on(host, axes)
    assert source.name == name
    assert [bundle.name for bundle in source.list_bundles()] == bundle_names


@pytest.mark.parametrize(
    ("axes", "description"),
    [
        ("os: linux", ""),
        ("libc: musl", "the loader of musl, which they are linked with"),
        ("bits: 32", "the sysroot's loader, which they are linked with"),
        ("cpu: Nehalem", "a loader that calls QEMU, which they are linked with"),
    ],
)
def test_a_runtime_says_how_programs_start(choose_on, axes, description):
    assert choose_on(LINUX, axes).start_description == description


@pytest.mark.parametrize(
    ("host", "axes", "message"),
    [
        (LINUX, "os: macos, arch: arm64", "cannot execute macos-aarch64 programs"),
        (LINUX_ARM, "os: windows", "cannot execute windows-x86_64 programs"),
        (WINDOWS, "os: linux", "cannot execute linux-x86_64 programs"),
        (WINDOWS, "os: linux, cpu: Nehalem", "only Linux cells can run as a Nehalem"),
    ],
)
def test_a_host_refuses_what_it_cannot_execute(choose_on, host, axes, message):
    with pytest.raises(Unavailable, match=message):
        choose_on(host, axes)


@pytest.mark.parametrize(
    ("host_tools", "is_same_release", "is_fetched"),
    [(True, True, False), (True, False, True), (False, True, True)],
)
def test_the_hosts_qemu_serves_only_if_it_is_the_one_that_would_be_fetched(
    choose_on, monkeypatch, tmp_path, host_tools, is_same_release, is_fetched
):
    (tmp_path / "qemu-s390x").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MANYCELL_HOST_TOOLS", "1")
    monkeypatch.setattr(apt_sources, "is_host_release", lambda release: is_same_release)
    source = choose_on(LINUX, "arch: s390x", host_tools)
    assert ("QEMU" in [bundle.name for bundle in source.list_bundles()]) == is_fetched
