"""The registries that a bundle can name."""

from pathlib import Path

from manycell.provision.bundle import Registry


def create_registry(name: str, cache: Path) -> Registry:
    """Return a new client for the registry that a `Bundle.registry` names.

    Each client is imported only here. A run that has all its tools needs none of them, and
    Debian's needs pysequoia, which is installed only on Linux.
    """
    if name == "conda":
        from manycell.provision.conda import CondaRegistry

        return CondaRegistry(cache)
    if name == "pypi":
        from manycell.provision.pypi import PyPIRegistry

        return PyPIRegistry(cache)
    if name == "debian":
        from manycell.provision.debian.registry import DebianRegistry

        return DebianRegistry(cache)
    if name == "archive":
        from manycell.provision.archive import ArchiveRegistry

        return ArchiveRegistry()
    raise ValueError(f"unknown registry: {name}")
