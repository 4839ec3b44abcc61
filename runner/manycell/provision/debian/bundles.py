"""Asking for Debian's packages."""

from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree

SOURCE = "source"
"""In the place of an architecture, it asks for a package's upstream tarball."""


def for_host(name: str, release: str, *specs: str) -> Bundle:
    """Programs that run on this host, with Debian's C library in place of the host's."""
    host = machine.host()
    return Bundle(
        name,
        "debian",
        specs,
        host.debian,
        release=release,
        without=("dpkg", "tar"),
        finish=lambda folder, launcher: tree.bind_programs(folder, host, launcher),
    )
