"""Unpacking Debian's packages into a folder, without dpkg."""

import tarfile
from pathlib import Path
from typing import BinaryIO

from debian.arfile import ArError
from debian.debfile import DebFile

from manycell.system import archives
from manycell.system.errors import StageError


def unpack_package(file: Path, root: Path) -> None:
    """Unpack a .deb file, or the upstream tarball of a source package, below `root`."""
    try:
        with file.open("rb") as stream, _open_contents(file.name, stream) as contents:
            archives.extract_safely(contents, root)
    except (ArError, tarfile.TarError, EOFError) as error:
        message = f"cannot unpack {file.name} ({error})"
        if "unzstd" in str(error):
            message += ". Install zstd, which Ubuntu's packages need"
        raise StageError(message) from None


def _open_contents(file_name: str, stream: BinaryIO) -> tarfile.TarFile:
    """Open the tar archive that holds a package's files."""
    if ".orig.tar." in file_name:
        return tarfile.open(fileobj=stream)
    return DebFile(fileobj=stream).data.tgz()


def link_merged_folders(root: Path) -> None:
    """Link /lib to /usr/lib, which packages count on since Debian 13 and Ubuntu 24.04."""
    for name in ("lib", "lib64"):
        link = root / name
        if not link.exists() and (root / "usr" / name).exists():
            link.symlink_to(f"usr/{name}")
