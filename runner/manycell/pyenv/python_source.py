"""Where a cell's Python comes from."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError


class PythonSource(Struct, frozen=True):
    """An executable on the host, or the globs that find one in a bundle."""

    path: Path | None = None
    bundle: Bundle | None = None
    globs: tuple[str, ...] = ()

    def bundles(self) -> list[Bundle]:
        return [self.bundle] if self.bundle else []

    def is_at_hand(self, fetched: Collection[Bundle]) -> bool:
        return self.bundle in fetched if self.bundle else bool(self.path and self.path.is_file())

    def locate(self, provisioner: Provisioner) -> Path:
        if not self.bundle:
            if not (self.path and self.path.is_file()):
                raise StageError(f"there is no {self.path}. Correct `interpreter:`")
            return self.path
        folder = provisioner.get(self.bundle)
        for pattern in self.globs:
            if found := sorted(folder.glob(pattern)):
                return found[0]
        raise StageError(f"{self.bundle.name} holds no {self.globs[0]}. Check `interpreter:`")
