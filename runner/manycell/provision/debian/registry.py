"""Debian as a registry: resolving, downloading and unpacking a bundle."""

import threading
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from manycell.host import apt_sources
from manycell.provision.bundle import Bundle, Package, ProgressCallback, Registry
from manycell.provision.debian import indexes, unpacking
from manycell.provision.debian.catalogue import Catalogue
from manycell.provision.debian.releases import DropRecord, NotServed, get_next_release
from manycell.provision.debian.repository import download_with_apt_settings
from manycell.system.errors import NotInRegistry, StageError
from manycell.system.process import Launcher


class DebianRegistry(Registry):
    """The registry for bundles from Debian."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._index_cache = cache / "index" / "apt"
        self._catalogues: dict[tuple[str, str], Catalogue | StageError] = {}
        """The catalogue of each release and architecture, or the error that loading it gave."""
        self._catalogues_lock = threading.Lock()

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        try:
            catalogue = self._get_catalogue(bundle.release, bundle.platform, launcher)
        except NotServed:
            # A mirror that has lost the next release as well is broken, and has dropped nothing.
            next_release = get_next_release(bundle.release)
            if not next_release or not self._serves(next_release, bundle.platform, launcher):
                raise
            record = DropRecord(self._cache, bundle.release, bundle.platform)
            record.write()
            raise record.build_error() from None
        try:
            packages = catalogue.resolve(bundle.specs, no_deps=bundle.no_deps)
        except (KeyError, ValueError) as error:
            # A stanza lacks a field, or has one that cannot be parsed.
            raise StageError(
                f"Debian's index is damaged at {bundle.name} ({error!r}). "
                f"Set {apt_sources.SOURCES_VARIABLE} to another mirror"
            ) from None
        except LookupError as error:
            launcher.log.add_line(f"Debian {bundle.release} has nothing that fits {error.args[0]}")
            raise NotInRegistry(f"Debian has no {bundle.name} for {bundle.platform}") from None
        return [package for package in packages if not _is_excluded(package, bundle)]

    def _serves(self, release: str, architecture: str, launcher: Launcher) -> bool:
        """Return whether a mirror gives a valid index of a release for an architecture."""
        try:
            self._get_catalogue(release, architecture, launcher)
        except StageError:
            return False
        return True

    def download(
        self, package: Package, destination: Path, launcher: Launcher, progress: ProgressCallback
    ) -> None:
        if not package.url:
            raise StageError(f"{package.file} has left the cache. Run again, and it is looked up")
        download_with_apt_settings(package.url, destination, launcher, progress)

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        for file in files:
            launcher.raise_if_stopped()
            unpacking.unpack_package(file, folder)
        unpacking.link_merged_folders(folder)

    def _get_catalogue(self, release: str, architecture: str, launcher: Launcher) -> Catalogue:
        """Return a catalogue, which is loaded only once in a run.

        A failure is kept too, so that a broken mirror is not tried again for each bundle.
        """
        key = (release, architecture)
        with self._catalogues_lock:
            if key not in self._catalogues:
                try:
                    self._catalogues[key] = indexes.load_catalogue(
                        release, architecture, self._index_cache, launcher
                    )
                except StageError as error:
                    self._catalogues[key] = error
        outcome = self._catalogues[key]
        if isinstance(outcome, StageError):
            raise outcome
        return outcome


def _is_excluded(package: Package, bundle: Bundle) -> bool:
    return any(fnmatchcase(package.name, pattern) for pattern in bundle.excluded)
