"""Helpers for describing a bundle of Debian's packages."""

from pathlib import Path

from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.system.process import Launcher

SOURCE_ARCHITECTURE = "source"
"""The pseudo-architecture of a bundle that asks for a package's upstream tarball."""


def create_host_bundle(name: str, release: str, *specs: str) -> Bundle:
    """Return a bundle of programs that run on this host, but on Debian's own C library."""
    host = machine.detect_host()

    def bind_programs(folder: Path, launcher: Launcher) -> None:
        tree.bind_programs(folder, host, launcher)

    return Bundle(
        name=name,
        registry="debian",
        specs=specs,
        platform=host.debian,
        release=release,
        excluded=("dpkg", "tar"),
        post_unpack=bind_programs,
    )
