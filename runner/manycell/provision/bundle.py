"""A bundle is a set of packages that is unpacked into one folder of the cache."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import astuple, replace

from manycell.system.process import Launcher

Progress = Callable[[int], None]
"""Takes the bytes of a file that have arrived so far."""


class Package(Struct, frozen=True, omit_defaults=True):
    name: str
    version: str
    file: str
    sha256: str
    size: int
    subdir: str = ""
    url: str = ""
    """Known only after asking the registry, and never stored."""


class Bundle(Struct, frozen=True):
    name: str
    registry: str
    specs: tuple[str, ...]
    platform: str
    release: str = ""
    """Debian's."""
    alone: tuple[str, ...] = ()
    """Those of `specs` whose dependencies are not wanted. For conda, parts of the names to keep."""
    without: tuple[str, ...] = ()
    """Globs of dependencies to leave out."""
    finish: Callable[[Path, Launcher], None] | None = None
    """Makes the unpacked folder usable. Raise `revision` when its effect changes."""
    revision: int | str = 1
    fallback: "Bundle | None" = None
    """What to take when the registry has no such packages."""
    setting: str = ""
    """The key of the matrix file that names the packages, if they are the user's choice."""

    @property
    def request(self) -> str:
        """How the lock and the cache's index know this bundle."""
        return f"{self.registry} {self.platform} {' '.join(self.specs)}"

    def __eq__(self, other: object) -> bool:
        """Two cells that ask for the same bundle each bring a `finish` of their own."""
        return isinstance(other, Bundle) and self._compared == other._compared

    def __hash__(self) -> int:
        return hash(self._compared)

    @property
    def _compared(self) -> tuple[object, ...]:
        return astuple(replace(self, finish=None))


class Registry(Protocol):
    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        """The packages of a bundle. Unavailable if the registry does not have them."""

    def download(self, package: Package, to: Path, launcher: Launcher, progress: Progress) -> None:
        """One attempt."""

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None: ...
