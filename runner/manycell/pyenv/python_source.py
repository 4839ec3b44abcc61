"""The description of where a cell's Python is to be found, before anything is downloaded."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError


class PythonSource(Struct, frozen=True):
    """A Python that is either on the host or in a bundle to download."""

    path: Path | None = None
    """The executable, if it is on the host."""
    bundle: Bundle | None = None
    globs: tuple[str, ...] = ()
    """The places of the executable in the bundle's folder, in the order in which to try them."""

    def list_bundles(self) -> list[Bundle]:
        """Return all that must be downloaded for this Python."""
        return [self.bundle] if self.bundle else []

    def is_at_hand(self, fetched: Collection[Bundle]) -> bool:
        """Return whether this Python needs no download beyond the bundles in `fetched`."""
        if self.bundle:
            return self.bundle in fetched
        return self.path is not None and self.path.is_file()

    def locate(self, provisioner: Provisioner) -> Path:
        """Return the executable, after downloading it if need be."""
        if self.bundle:
            return self._find_in_bundle(self.bundle, provisioner)
        if self.path is None or not self.path.is_file():
            raise StageError(f"there is no {self.path}. Correct `interpreter:`")
        return self.path

    def _find_in_bundle(self, bundle: Bundle, provisioner: Provisioner) -> Path:
        folder = provisioner.fetch_bundle(bundle)
        for pattern in self.globs:
            matches = sorted(folder.glob(pattern))
            if matches:
                return matches[0]
        raise StageError(f"{bundle.name} holds no {self.globs[0]}. Check `interpreter:`")
