"""Downloading the packages of a bundle into the cache, and checking their hashes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from msgspec import Struct

from manycell.provision.bundle import Bundle, Package, Registry
from manycell.provision.clients import retry_download
from manycell.system.errors import StageError
from manycell.system.keys import compute_sha256
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher

DownloadReport = Callable[[str, int, int], None]
"""A function that is told a bundle's name, the bytes that have arrived, and the bytes in all."""

_PARALLEL_DOWNLOADS = 4
_HASH_PREFIX_LENGTH = 16


def get_download_path(cache: Path, package: Package) -> Path:
    """Return where the cache keeps a package's file once it is downloaded."""
    folder_name = package.sha256[:_HASH_PREFIX_LENGTH] or "unhashed"
    return cache / "downloads" / folder_name / package.file


def build_offline_error(bundle: Bundle) -> StageError:
    """Return the error for a bundle that an offline run would have to fetch."""
    return StageError(f"{bundle.name} is not in the cache. Run once without --offline.")


class BundleDownloader(Struct, kw_only=True):
    """The download of one bundle's packages, several at a time, with one progress report."""

    bundle: Bundle
    registry: Registry
    cache: Path
    offline: bool
    launcher: Launcher
    report: DownloadReport
    total_bytes: int
    """The size of all the packages that the cache lacks."""
    _arrived_bytes: dict[str, int] = {}
    """How much of each package has arrived, by the name of its file."""

    def fetch_all(self, packages: Sequence[Package]) -> list[Path]:
        """Return the file of each package, after downloading those that the cache lacks."""
        # All keys exist from the start, because one thread sums the values while others set them.
        self._arrived_bytes = {package.file: 0 for package in packages}
        with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
            return list(pool.map(self._fetch, packages))

    def _fetch(self, package: Package) -> Path:
        """Return the file of a package, and download it unless the cache has an intact copy."""
        file = get_download_path(self.cache, package)
        with hold_lock(file.with_name("lock"), self.launcher.stop):
            if _is_intact(file, package):
                return file
            file.unlink(missing_ok=True)
            if self.offline and not package.url.startswith("file:"):
                raise build_offline_error(self.bundle)
            retry_download(self.bundle.name, partial(self._download, package, file), self.launcher)
        return file

    def _download(self, package: Package, file: Path) -> None:
        """Make one attempt to download a package. `file` appears only once it has been checked."""
        partial_file = file.with_name("partial")
        partial_file.unlink(missing_ok=True)
        progress = partial(self._report_progress, package)
        self.registry.download(package, partial_file, self.launcher, progress)

        actual_hash = compute_sha256(partial_file)
        if package.sha256 and actual_hash != package.sha256:
            partial_file.unlink()
            raise StageError(
                f"{package.file} has SHA-256 {actual_hash}, and should have {package.sha256}"
            )
        progress(partial_file.stat().st_size)
        partial_file.replace(file)

    def _report_progress(self, package: Package, arrived_bytes: int) -> None:
        self._arrived_bytes[package.file] = arrived_bytes
        self.report(self.bundle.name, sum(self._arrived_bytes.values()), self.total_bytes)


def _is_intact(file: Path, package: Package) -> bool:
    """Return whether a file exists and has the package's hash, if the package has one."""
    if not file.exists():
        return False
    return not package.sha256 or compute_sha256(file) == package.sha256
