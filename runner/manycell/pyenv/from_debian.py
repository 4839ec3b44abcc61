"""Debian's build of a Python package, standing in for a wheel that PyPI lacks.

It goes into the virtualenv in two steps. Its metadata comes first, so that the installer counts it
as installed and takes its dependencies from PyPI. Its modules come after the installer has run.
"""

import shutil
from importlib.metadata import Distribution
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.debian.releases import CellReleaseDropped, ReleaseDropped
from manycell.provision.provisioner import Provisioner
from manycell.system.files import remove_path
from manycell.toolchains import sysroot

_DEBIAN_NAMES = {"pyyaml": "yaml", "pillow": "pil", "scikit-learn": "sklearn", "pyzmq": "zmq"}
"""The packages that Debian names after their module, and not as PyPI does."""
_PROVIDED_BY_SYSROOT = ("libc6", "python3", "python3.[0-9]*", "libpython3*")
_METADATA_SUFFIXES = (".dist-info", ".egg-info")


class DebianPackage(Struct, frozen=True):
    """A Python package from Debian, unpacked in the cache together with its dependencies."""

    name: str
    """The package's normalised name on PyPI."""
    folder: Path
    """The folder with the package and all the Python packages that Debian installs with it."""
    libraries: tuple[Path, ...]
    """The folders with the shared libraries that it needs."""

    @classmethod
    def fetch(cls, name: str, platform: Platform, provisioner: Provisioner) -> "DebianPackage":
        """Download Debian's build of a package of PyPI, or raise Unavailable if there is none."""
        short_name = _DEBIAN_NAMES.get(name, name.removeprefix("python-"))
        debian_name = f"python3-{short_name}"
        bundle = Bundle(
            name=debian_name,
            registry="debian",
            specs=(debian_name,),
            platform=platform.debian,
            release=platform.release,
            excluded=(*sysroot.EXCLUDED_PACKAGES, *_PROVIDED_BY_SYSROOT),
        )
        try:
            root = provisioner.fetch_bundle(bundle)
        except ReleaseDropped:
            # The cache had all that the cell needed so far. Offline, it cannot go anywhere else.
            if provisioner.store.offline or len(platform.list_releases()) == 1:
                raise
            raise CellReleaseDropped from None
        provisioner.launcher.log.add_line(
            f"PyPI has no wheel of {name}; taking Debian's {debian_name}"
        )
        folder = root / "usr/lib/python3/dist-packages"
        return cls(name, folder, tree.list_library_folders(root, platform))

    def find_companion(self, name: str) -> "DebianPackage | None":
        """Return another package that Debian has installed with this one, or None.

        Fetching that one could fail, as Debian may know it by another name (pyerfa as erfa).
        """
        if not _find_metadata(self.folder, name):
            return None
        return replace(self, name=name)

    def install_metadata(self, site_packages: Path) -> None:
        """Make the package look installed, so that the installer adds only its dependencies."""
        for entry in _find_metadata(self.folder, self.name):
            _copy_entry(entry, site_packages / entry.name)

    def remove_metadata(self, site_packages: Path) -> None:
        """Make the package no longer look installed."""
        for entry in _find_metadata(self.folder, self.name):
            remove_path(site_packages / entry.name)

    def install_modules(self, site_packages: Path) -> None:
        """Add everything of Debian's that the installer has not taken from PyPI.

        That goes beyond this package, because Debian moves vendored modules into packages of their
        own, which no metadata names.
        """
        installed_metadata = _find_metadata(site_packages, self.name)
        debians_metadata = _find_metadata(self.folder, self.name)
        if len(installed_metadata) > len(debians_metadata):
            # The installer has added another version of the package.
            self.remove_metadata(site_packages)
        _copy_missing_modules(self.folder, site_packages)
        for entry in _list_metadata(self.folder):
            is_installed = _find_metadata(site_packages, _parse_package_name(entry))
            # pytest would load every plugin whose metadata it finds.
            if not is_installed and not _is_pytest_plugin(entry):
                _copy_entry(entry, site_packages / entry.name)


def _list_metadata(folder: Path) -> list[Path]:
    """Return the entries such as `numpy-2.1.dist-info` in a folder of packages."""
    return [entry for entry in folder.glob("*") if entry.suffix in _METADATA_SUFFIXES]


def _find_metadata(folder: Path, name: str) -> list[Path]:
    return [entry for entry in _list_metadata(folder) if _parse_package_name(entry) == name]


def _parse_package_name(metadata: Path) -> str:
    return canonicalize_name(metadata.stem.partition("-")[0])


def _is_pytest_plugin(metadata: Path) -> bool:
    return bool(Distribution.at(metadata).entry_points.select(group="pytest11"))


def _copy_missing_modules(source_folder: Path, target_folder: Path) -> None:
    """Copy the modules and packages whose names the target folder does not have yet."""
    present_modules = {_parse_module_name(entry) for entry in target_folder.iterdir()}
    for entry in source_folder.glob("*"):
        if entry.suffix in _METADATA_SUFFIXES:
            continue
        target = target_folder / entry.name
        if _parse_module_name(entry) not in present_modules:
            _copy_entry(entry, target)
        elif entry.is_dir() and _is_namespace_package(target):
            # Only such a package can be shared by two distributions.
            _copy_missing_modules(entry, target)


def _parse_module_name(entry: Path) -> str:
    return entry.name.partition(".")[0]


def _is_namespace_package(path: Path) -> bool:
    return path.is_dir() and not (path / "__init__.py").exists()


def _copy_entry(source: Path, target: Path) -> None:
    """Copy a file or a folder, leaving out broken links."""
    if source.is_dir():
        # copytree's own option for broken links also drops every link that is relative.
        shutil.copytree(source, target, dirs_exist_ok=True, ignore=_list_broken_links)
    elif source.exists():
        shutil.copy2(source, target)


def _list_broken_links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if not Path(folder, name).exists()]
