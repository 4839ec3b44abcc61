"""Fetching the Release file, the package lists and the keyring of one apt repository."""

import gzip
import lzma
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from debian.deb822 import Release
from msgspec import Struct
from pysequoia import Cert

from manycell.host import apt_sources
from manycell.host.apt_sources import AptSource
from manycell.provision import web
from manycell.provision.bundle import ProgressCallback
from manycell.provision.clients import NoSuchFile, retry_download
from manycell.provision.debian import keys, unpacking
from manycell.provision.debian.bundles import SOURCE_ARCHITECTURE
from manycell.provision.debian.catalogue import Catalogue
from manycell.provision.debian.releases import NotServed
from manycell.provision.debian.stanzas import PackageList
from manycell.system.errors import StageError
from manycell.system.files import remove_path
from manycell.system.keys import compute_sha256
from manycell.system.process import Launcher

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".xz": lzma.decompress,
    ".gz": gzip.decompress,
    "": bytes,
}
"""How to decompress a package list, by its suffix. The suffixes are tried in this order."""


class ReleaseFile(NamedTuple):
    """A Release or InRelease file whose signature has not been checked yet."""

    data: bytes
    """The file's contents, which are empty if the repository has no such file."""
    detached_signature: bytes | None
    """The contents of Release.gpg. None for an InRelease file, which contains its signature."""


class FetchedList(NamedTuple):
    """A package list that has been downloaded. The cache stores it as a JSON array."""

    repository_number: int
    name: str
    """The list's path below the suite's folder, such as "main/binary-amd64/Packages.xz"."""
    is_automatic: bool
    """False if the Release file says `NotAutomatic`, as that of backports does."""


def download_with_apt_settings(
    url: str, destination: Path, launcher: Launcher, progress: ProgressCallback = lambda size: None
) -> None:
    """Make one attempt to download a file, with the login and the proxy that apt would use."""
    login = apt_sources.find_apt_login(url)
    proxy = apt_sources.find_apt_proxy(url)
    web.download_file(url, destination, launcher, progress, login, proxy)


def parse_release(data: bytes) -> Release:
    """Return the fields of a Release file, without checking any signature."""
    return Release(data.decode("utf-8", "replace"))


class AptRepository(Struct, frozen=True):
    """One suite on one mirror. Each of its files is downloaded only once."""

    source: AptSource
    folder: Path
    """The folder for the downloaded files, which the repositories of one index share."""
    number: int
    """The repository's position in its index. The names of its downloaded files start with it."""
    launcher: Launcher

    @property
    def is_trusted(self) -> bool:
        """Whether the user has waived the check of signatures with `[trusted=yes]`."""
        return self.source.get_option_values("trusted") == ["yes"]

    def serves(self, architecture: str) -> bool:
        """Return whether the source's `[arch=...]` option, if any, allows an architecture."""
        allowed = self.source.get_option_values("arch")
        return architecture == SOURCE_ARCHITECTURE or not allowed or architecture in allowed

    def describe_file(self, name: str) -> str:
        """Return the URL of one of the suite's files for a message, and so without any password."""
        return web.remove_login(self._get_url(name))

    def fetch_release(self) -> ReleaseFile:
        """Return the InRelease file, or else the Release file with its signature."""
        signed_data = self._fetch_bytes("InRelease")
        if signed_data is not None:
            return ReleaseFile(signed_data, detached_signature=None)
        data = self._fetch_bytes("Release") or b""
        signature = self._fetch_bytes("Release.gpg") or b""
        return ReleaseFile(data, signature)

    def fetch_lists(self, release: Release, architecture: str) -> list[FetchedList]:
        """Download an architecture's package lists, and check them against the release's hashes."""
        hashes = {entry["name"]: entry["sha256"] for entry in release.get("SHA256", ())}
        if not hashes and not self.is_trusted:
            raise StageError(f"{self.describe_file('InRelease')} lists no SHA-256")

        is_automatic = release.get("NotAutomatic") != "yes"
        fetched_lists = []
        for stem in self._list_stems(release, architecture):
            name = self._fetch_list(stem, hashes)
            if name:
                fetched_lists.append(FetchedList(self.number, name, is_automatic))
        return fetched_lists

    def _list_stems(self, release: Release, architecture: str) -> list[str]:
        """Return the paths of an architecture's package lists, without a compression suffix."""
        if not self.source.components:
            # A flat repository has a single list, in its top folder.
            return ["Sources" if architecture == SOURCE_ARCHITECTURE else "Packages"]

        if architecture == SOURCE_ARCHITECTURE:
            paths = ["source/Sources"]
        else:
            paths = [f"binary-{architecture}/Packages"]
            # This field says that each architecture's list includes the packages for `all`.
            if release and "No-Support-for-Architecture-all" not in release:
                paths.append("binary-all/Packages")

        stems = []
        for component in self.source.components:
            stems += [f"{component}/{path}" for path in paths]
        return stems

    def _fetch_list(self, stem: str, hashes: dict[str, str]) -> str | None:
        """Download a package list and return its name, or None if the release has no such list.

        `hashes` is empty for a trusted repository without a Release file.
        """
        names = [stem + suffix for suffix in _DECOMPRESSORS]
        if hashes:
            names = [name for name in names if name in hashes]
        if not names:
            return None

        for name in names:
            file = self._fetch_file(self._get_url(name), name)
            if not file:
                continue
            if hashes and compute_sha256(file) != hashes[name]:
                raise StageError(
                    f"{self.describe_file(name)} does not have its Release file's SHA-256"
                )
            return name
        raise NotServed(f"there is no {self.describe_file(names[0])}")

    def read_list(self, fetched: FetchedList) -> PackageList:
        """Decompress a package list that has been downloaded."""
        decompress = _DECOMPRESSORS[Path(fetched.name).suffix]
        try:
            data = decompress(self._get_local_path(fetched.name).read_bytes())
        except (lzma.LZMAError, zlib.error, gzip.BadGzipFile, EOFError) as error:
            raise StageError(f"{self.describe_file(fetched.name)} is damaged ({error})") from None
        return PackageList(
            text=data.decode("utf-8", "replace"),
            mirror=self.source.mirror,
            suite=self.source.suite,
            is_automatic=fetched.is_automatic,
        )

    def fetch_untrusted_keys(self, architecture: str) -> list[Cert] | None:
        """Return the keys in this repository's copy of Debian's keyring package, if it has one.

        No signature vouches for them, so the caller must accept a key only by its fingerprint.
        """
        try:
            release = parse_release(self.fetch_release().data)
            fetched_lists = self.fetch_lists(release, architecture)
            catalogue = Catalogue(self.read_list(fetched) for fetched in fetched_lists)
            (package,) = catalogue.resolve([keys.KEYRING_PACKAGE], no_deps=[keys.KEYRING_PACKAGE])
            file = self._fetch_file(package.url, "keyring.deb")
            if not file:
                return None
            root = self.folder / "keyring"
            unpacking.unpack_package(file, root)
            certificates = keys.read_debian_keyring(root)
            remove_path(root)
        except (LookupError, ValueError, NotServed):
            return None
        return certificates

    def _fetch_bytes(self, name: str) -> bytes | None:
        """Return the contents of one of the suite's files, or None if there is no such file."""
        file = self._fetch_file(self._get_url(name), name)
        return file.read_bytes() if file else None

    def _fetch_file(self, url: str, name: str) -> Path | None:
        """Return the local copy of a URL, kept under `name`, or None if there is no such file."""
        file = self._get_local_path(name)
        if file.exists():
            return file
        download = partial(download_with_apt_settings, url, file, self.launcher)
        try:
            retry_download(web.remove_login(url), download, self.launcher)
        except (NoSuchFile, FileNotFoundError):
            file.unlink(missing_ok=True)
            return None
        return file

    def _get_url(self, name: str) -> str:
        """Return the URL of one of the suite's files."""
        if self.source.components:
            return f"{self.source.mirror}/dists/{self.source.suite}/{name}"
        # In a flat repository the suite is a folder, which is often just "./".
        folder = self.source.suite.strip("./")
        if folder:
            return f"{self.source.mirror}/{folder}/{name}"
        return f"{self.source.mirror}/{name}"

    def _get_local_path(self, name: str) -> Path:
        return self.folder / f"{self.number}-{name.replace('/', '-')}"
