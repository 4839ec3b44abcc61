"""Zip and tar files that the matrix file names by a path or a URL, together with their SHA-256."""

import os
import stat
import tarfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from manycell.provision import web
from manycell.provision.bundle import Bundle, Package, ProgressCallback, Registry
from manycell.system import archives
from manycell.system.errors import StageError
from manycell.system.process import Launcher

_ZIP_MODE_SHIFT = 16
"""A zip file keeps a member's Unix mode in the upper half of its `external_attr`."""


def create_archive_bundle(name: str, where: str, sha256: str, root: Path) -> Bundle:
    """Return the bundle for the archive at `where`, which is a URL or a path from `root`."""
    if "://" in where:
        url = where
    else:
        path = root / os.path.expanduser(where)
        url = path.as_uri()
    # An archive has no platform, so that field carries the hash, which makes the request unique.
    return Bundle(name, registry="archive", specs=(url,), platform=sha256)


class ArchiveRegistry(Registry):
    """The registry for bundles that consist of one archive. It has no index to ask."""

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        package = Package(
            name=bundle.name,
            version="",
            file="archive",
            sha256=bundle.platform,
            size=0,
            url=bundle.specs[0],
        )
        return [package]

    def download(
        self, package: Package, destination: Path, launcher: Launcher, progress: ProgressCallback
    ) -> None:
        try:
            web.download_file(package.url, destination, launcher, progress)
        except FileNotFoundError as error:
            raise StageError(f"there is no {error.filename}") from None

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        file = files[0]
        try:
            if zipfile.is_zipfile(file):
                _extract_zip(file, folder)
            else:
                with tarfile.open(file) as archive:
                    archives.extract_safely(archive, folder)
        except (tarfile.TarError, zipfile.BadZipFile) as error:
            message = f"cannot unpack {bundle.specs[0]}; it must be a zip or tar file"
            raise StageError(message, str(error)) from None


def _extract_zip(file: Path, folder: Path) -> None:
    """Extract a zip file and keep its programs executable, which `zipfile` does not do."""
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            path = Path(archive.extract(member, folder))
            mode = member.external_attr >> _ZIP_MODE_SHIFT
            if mode & stat.S_IXUSR:
                path.chmod(0o755)
