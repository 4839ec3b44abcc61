"""Debian's build of a Python package, in a virtualenv whose other packages are PyPI's."""

import shutil
from importlib.metadata import Distribution
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.system.files import remove
from manycell.toolchains import sysroot

_NAMES = {"pyyaml": "yaml", "pillow": "pil", "scikit-learn": "sklearn", "pyzmq": "zmq"}
_METADATA = ".dist-info", ".egg-info"


class DebianPackage(Struct, frozen=True):
    name: str
    folder: Path
    """It has the package and all that Debian installs with it."""
    libraries: tuple[Path, ...]
    """Folders with those that it and Python need."""

    @classmethod
    def fetch(cls, name: str, platform: Platform, provisioner: Provisioner) -> "DebianPackage":
        package = f"python3-{_NAMES.get(name, name.removeprefix('python-'))}"
        present = (*sysroot.UNUSED, "libc6", "python3", "python3.[0-9]*", "libpython3*")
        root = provisioner.get(
            Bundle(
                package, "debian", (package,), platform.debian, platform.release, without=present
            )
        )
        provisioner.launcher.log.note(f"PyPI has no wheel of {name}; taking Debian's {package}")
        folder = root / "usr/lib/python3/dist-packages"
        return cls(name, folder, tree.library_folders(root, platform))

    def brings(self, name: str) -> "DebianPackage | None":
        """Another that came with it. Debian may know that by another name, as pyerfa by erfa."""
        return replace(self, name=name) if _metadata(self.folder, name) else None

    def announce(self, site: Path) -> None:
        """Its metadata alone, so that the installer takes what it needs from PyPI."""
        for entry in _metadata(self.folder, self.name):
            _copy(entry, site / entry.name)

    def withdraw(self, site: Path) -> None:
        for entry in _metadata(self.folder, self.name):
            remove(site / entry.name)

    def complete(self, site: Path) -> None:
        """After the installer. Debian moves vendored modules to packages that no metadata names."""
        if len(_metadata(site, self.name)) > len(_metadata(self.folder, self.name)):
            self.withdraw(site)
        _add_modules(self.folder, site)
        for entry in (entry for entry in self.folder.glob("*") if entry.suffix in _METADATA):
            is_plugin = Distribution.at(entry).entry_points.select(group="pytest11")
            if not is_plugin and not _metadata(site, _distribution(entry)):
                _copy(entry, site / entry.name)


def _distribution(entry: Path) -> str:
    return canonicalize_name(entry.stem.partition("-")[0])


def _metadata(folder: Path, name: str) -> list[Path]:
    entries = (entry for entry in folder.glob("*") if entry.suffix in _METADATA)
    return [entry for entry in entries if _distribution(entry) == name]


def _add_modules(source: Path, site: Path) -> None:
    """Those that are not there yet. Only a namespace package is shared by two distributions."""
    present = {entry.name.partition(".")[0] for entry in site.iterdir()}
    for entry in (entry for entry in source.glob("*") if entry.suffix not in _METADATA):
        target = site / entry.name
        if entry.name.partition(".")[0] not in present:
            _copy(entry, target)
        elif entry.is_dir() and target.is_dir() and not (target / "__init__.py").exists():
            _add_modules(entry, target)


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True, ignore=_broken_links)
    elif source.exists():
        shutil.copy2(source, target)


def _broken_links(folder: str, names: list[str]) -> list[str]:
    """copytree's own option for this also drops every link that is relative."""
    return [name for name in names if not Path(folder, name).exists()]
