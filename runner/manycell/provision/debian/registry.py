"""Debian as a registry: resolving, downloading and unpacking a bundle."""

import threading
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from manycell.host import apt_sources
from manycell.provision.bundle import Bundle, Package, Progress
from manycell.provision.debian import tree
from manycell.system.errors import NotInRegistry, StageError
from manycell.system.process import Launcher

if TYPE_CHECKING:
    from manycell.provision.debian.catalogue import Catalogue


class Debian:
    def __init__(self, cache: Path) -> None:
        self._cache = cache / "index" / "apt"
        self._reading = threading.Lock()
        self._catalogues: dict[tuple[str, str], Catalogue | StageError] = {}

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        catalogue = self._catalogue(bundle, launcher)
        try:
            packages = catalogue.resolve(bundle.specs, bundle.alone)
        except (KeyError, ValueError) as error:
            advice = f"Set {apt_sources.SETTING} to another mirror"
            raise StageError(
                f"Debian's index is damaged at {bundle.name} ({error!r}). {advice}"
            ) from None
        except LookupError as error:
            launcher.log.note(f"Debian {bundle.release} has nothing that fits {error.args[0]}")
            raise NotInRegistry(f"Debian has no {bundle.name} for {bundle.platform}") from None
        left_out = bundle.without
        return [
            package
            for package in packages
            if not any(fnmatchcase(package.name, pattern) for pattern in left_out)
        ]

    def _catalogue(self, bundle: Bundle, launcher: Launcher) -> "Catalogue":
        """A mirror that fails is not tried again for each bundle."""
        from manycell.provision.debian import indexes

        with self._reading:
            if (key := (bundle.release, bundle.platform)) not in self._catalogues:
                try:
                    self._catalogues[key] = indexes.read(*key, self._cache, launcher)
                except StageError as error:
                    self._catalogues[key] = error
        if isinstance(found := self._catalogues[key], StageError):
            raise found
        return found

    def download(self, package: Package, to: Path, launcher: Launcher, progress: Progress) -> None:
        from manycell.provision.debian import indexes

        if not package.url:
            raise StageError(f"{package.file} has left the cache. Run again, and it is looked up")
        indexes.download(package.url, to, launcher, progress)

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        for file in files:
            launcher.check_stop()
            tree.unpack(file, folder)
        tree.link_merged_folders(folder)
