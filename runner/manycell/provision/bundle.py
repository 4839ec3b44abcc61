"""Bundles, their packages, and the interface of the registries that provide them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import astuple, replace

from manycell.system.process import Launcher

ProgressCallback = Callable[[int], None]
"""A function that is told how many bytes of a file have arrived so far."""


class Package(Struct, frozen=True, omit_defaults=True):
    """One file of a registry, at an exact version. The lock and the cache store these."""

    name: str
    version: str
    file: str
    """The file's name, without a folder."""
    sha256: str
    """The file's hash, or an empty string if the registry gives none."""
    size: int
    """The file's size in bytes, or 0 if the registry gives none."""
    subdir: str = ""
    """The folder of the conda channel that holds the file, such as `noarch`."""
    url: str = ""
    """The file's address. It is known only after asking the registry, and is never stored."""


class Bundle(Struct, frozen=True):
    """A request for a set of packages, which are unpacked together into one folder of the cache."""

    name: str
    """The name that messages show, such as "gcc 13"."""
    registry: str
    """Where the packages come from: "conda", "pypi", "debian" or "archive"."""
    specs: tuple[str, ...]
    """The wanted packages, in the registry's own syntax. For an archive, this is its URL."""
    platform: str
    """The registry's name for the platform. For an archive, this is its SHA-256."""
    release: str = ""
    """The release of Debian, such as "bookworm". The other registries have none."""
    no_deps: tuple[str, ...] = ()
    """The entries of `specs` whose dependencies are not wanted.

    For conda, only the packages whose name contains one of these strings are kept.
    """
    excluded: tuple[str, ...] = ()
    """Globs of the Debian packages to leave out, even if others depend on them."""
    post_unpack: Callable[[Path, Launcher], None] | None = None
    """A function that makes the unpacked folder usable."""
    revision: int | str = 1
    """A part of the folder's key. Raise it when the effect of `post_unpack` changes."""
    fallback: "Bundle | None" = None
    """The bundle to use when the registry does not have these packages."""
    setting: str = ""
    """The key of the matrix file that names the packages, if the user chose them."""

    @property
    def request_key(self) -> str:
        """The text that identifies this bundle in the lock and in the cache's index."""
        return f"{self.registry} {self.platform} {' '.join(self.specs)}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bundle) and self._compared_fields == other._compared_fields

    def __hash__(self) -> int:
        return hash(self._compared_fields)

    @property
    def _compared_fields(self) -> tuple[object, ...]:
        """All fields but `post_unpack`, which is a different object for each cell that asks."""
        return astuple(replace(self, post_unpack=None))


class Registry(Protocol):
    """A source of packages, such as conda-forge."""

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        """Return a bundle's packages, or raise Unavailable if the registry does not have them."""

    def download(
        self, package: Package, destination: Path, launcher: Launcher, progress: ProgressCallback
    ) -> None:
        """Make one attempt to download a package. The caller checks its hash and retries."""

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        """Unpack the downloaded files of a bundle into an empty folder."""
