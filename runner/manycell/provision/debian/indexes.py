"""Fetching a release's lists of packages, and checking them against its signed Release file."""

import gzip
import lzma
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from pathlib import Path

import msgspec
from debian.deb822 import Release
from msgspec import Struct
from pysequoia import Cert

from manycell.host import apt_sources
from manycell.host.apt_sources import SETTING, AptSource
from manycell.platforms.platform import REFERENCE
from manycell.provision import web
from manycell.provision.bundle import Progress
from manycell.provision.clients import NoSuchFile, with_attempts
from manycell.provision.debian import keys, tree
from manycell.provision.debian.bundles import SOURCE
from manycell.provision.debian.catalogue import Catalogue, PackageList
from manycell.system.errors import StageError
from manycell.system.files import remove
from manycell.system.folders import ensure_folder, expire, is_complete
from manycell.system.keys import digest, sha256
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher

INDEX_SECONDS = 3600
_UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".xz": lzma.decompress,
    ".gz": gzip.decompress,
    "": bytes,
}
_NO = ("no", "false", "0", "off")
_Listed = tuple[int, str, bool]
"""The number of a source, a file that it has given, and whether its packages are automatic."""


def download(
    url: str, to: Path, launcher: Launcher, progress: Progress = lambda size: None
) -> None:
    web.download(url, to, launcher, progress, apt_sources.login(url), apt_sources.proxy(url))


def read(release: str, architecture: str, cache: Path, launcher: Launcher) -> Catalogue:
    """From the first choice of sources that answers with a rightly signed index."""
    choices = list(apt_sources.choices(release))
    reasons = []
    fetches = [_Fetch(sources, architecture, cache, launcher) for sources in choices]
    for fetch in sorted(fetches, key=lambda fetch: not fetch.is_fresh):
        try:
            return fetch.catalogue()
        except StageError as error:
            reasons.append(str(error))
    advice = f"Correct {SETTING}"
    if not apt_sources.is_set():
        advice = f"Set {SETTING} to the address of a Debian mirror that this host can reach"
    raise StageError(
        f"Debian's packages cannot be listed: {reasons[0]}. {advice}", "\n".join(reasons)
    )


class _Fetch(Struct, dict=True):
    sources: list[AptSource]
    architecture: str
    cache: Path
    launcher: Launcher

    @cached_property
    def _folder(self) -> Path:
        return self.cache / f"{self.architecture}-{digest(self.sources)[:8]}"

    @property
    def is_fresh(self) -> bool:
        expire(self._folder, time.time() - INDEX_SECONDS)
        return is_complete(self._folder, "lists")

    def catalogue(self) -> Catalogue:
        with hold_lock(self._folder.with_suffix(".lock"), self.launcher.stop):
            ensure_folder(self._folder, "lists", self._fill, self.launcher.log.note)
            listed = msgspec.json.decode((self._folder / "lists").read_bytes(), type=list[_Listed])
            return Catalogue(self._list(*entry) for entry in listed)

    def _fill(self, folder: Path) -> None:
        listed = []
        for number, source in enumerate(self.sources):
            if self.architecture in (SOURCE, *(source.option("arch") or [self.architecture])):
                listed += self._fetch_lists(number, self._verified(number), self.architecture)
        (folder / "lists").write_bytes(msgspec.json.encode(listed))

    def _url(self, number: int, name: str) -> str:
        source = self.sources[number]
        suite = f"dists/{source.suite}" if source.components else source.suite.strip("./")
        return "/".join(filter(None, [source.mirror, suite, name]))

    def _file(self, number: int, name: str) -> Path:
        return self._folder / f"{number}-{name.replace('/', '-')}"

    def _get(self, url: str, file: Path) -> Path | None:
        """None if the server has no such file."""
        try:
            if not file.exists():
                with_attempts(
                    web.shown(url), lambda: download(url, file, self.launcher), self.launcher
                )
        except (NoSuchFile, FileNotFoundError):
            file.unlink(missing_ok=True)
        return file if file.exists() else None

    def _bytes(self, number: int, name: str) -> bytes | None:
        file = self._get(self._url(number, name), self._file(number, name))
        return file.read_bytes() if file else None

    def _release(self, number: int) -> tuple[bytes, bytes | None]:
        """With its signature, where that is a file of its own."""
        if (inline := self._bytes(number, "InRelease")) is not None:
            return inline, None
        return self._bytes(number, "Release") or b"", self._bytes(number, "Release.gpg") or b""

    def _verified(self, number: int) -> Release:
        source = self.sources[number]
        shown = web.shown(self._url(number, "InRelease"))
        data, signature = self._release(number)
        if source.option("trusted") == ["yes"]:
            return _parsed(data)
        if not data:
            raise StageError(f"there is no {shown}")
        if b"SHA256:" not in data:
            raise StageError(f"{shown} is no Release file with SHA-256 hashes")
        for offered in self._keyrings():
            if text := keys.signed_part(data, signature, keys.accepted(source, offered)):
                _check(release := _parsed(text), source, shown)
                return release
        whose = "`signed-by`" if source.option("signed-by") else "Debian's archive"
        raise StageError(f"{shown} has no valid signature by a key of {whose}")

    def _keyrings(self) -> Iterator[list[Cert]]:
        """The host's, and then each mirror's own. A key counts only by its fingerprint."""
        yield keys.in_tree(Path("/"))
        for number in range(len(self.sources)):
            with suppress(LookupError, ValueError):
                binary = REFERENCE.debian if self.architecture == SOURCE else self.architecture
                listed = self._fetch_lists(number, _parsed(self._release(number)[0]), binary)
                catalogue = Catalogue(self._list(*entry) for entry in listed)
                (package,) = catalogue.resolve([keys.PACKAGE], [keys.PACKAGE])
                if file := self._get(package.url, self._file(number, "keyring.deb")):
                    tree.unpack(file, unpacked := self._folder / "keyring")
                    found = keys.in_tree(unpacked)
                    remove(unpacked)
                    yield found

    def _fetch_lists(self, number: int, release: Release, architecture: str) -> list[_Listed]:
        source = self.sources[number]
        automatic = release.get("NotAutomatic") != "yes"
        hashes = {entry["name"]: entry["sha256"] for entry in release.get("SHA256", ())}
        if not hashes and source.option("trusted") != ["yes"]:
            raise StageError(f"{web.shown(self._url(number, 'InRelease'))} lists no SHA-256")
        has_own_all = release and "No-Support-for-Architecture-all" not in release
        kinds = [architecture, *(["all"] if has_own_all else [])]
        ends = [f"binary-{kind}/Packages" for kind in kinds]
        ends = ["source/Sources"] if architecture == SOURCE else ends
        stems = [f"{part}/{end}" for part in source.components for end in ends]
        names = (self._fetch_list(number, stem, hashes) for stem in stems or [Path(ends[0]).name])
        return [(number, name, automatic) for name in names if name]

    def _fetch_list(self, number: int, stem: str, hashes: dict[str, str]) -> str | None:
        """None if the release has no such list."""
        names = [stem + ending for ending in _UNPACKERS if stem + ending in hashes or not hashes]
        for name in names:
            if file := self._get(url := self._url(number, name), self._file(number, name)):
                if hashes and sha256(file) != hashes[name]:
                    raise StageError(f"{web.shown(url)} does not have its Release file's SHA-256")
                return name
        if names:
            raise StageError(f"there is no {web.shown(self._url(number, names[0]))}")
        return None

    def _list(self, number: int, name: str, automatic: bool) -> PackageList:
        source = self.sources[number]
        try:
            data = _UNPACKERS[Path(name).suffix](self._file(number, name).read_bytes())
        except (lzma.LZMAError, zlib.error, gzip.BadGzipFile, EOFError) as error:
            raise StageError(f"{web.shown(self._url(number, name))} is damaged ({error})") from None
        return PackageList(data.decode("utf-8", "replace"), source.mirror, source.suite, automatic)


def _parsed(data: bytes) -> Release:
    return Release(data.decode("utf-8", "replace"))


def _check(release: Release, source: AptSource, shown: str) -> None:
    """A signature alone would let a mirror answer with another release, or an old one."""
    if source.options is None and release.get("Codename") != source.suite:
        raise StageError(f"{shown} describes {release.get('Codename')}, and not {source.suite}")
    wish = source.option("check-valid-until") or [apt_sources.option("Acquire::Check-Valid-Until")]
    until = parsedate_tz(release.get("Valid-Until", ""))
    if until and mktime_tz(until) < time.time() and wish[0].lower() not in _NO:
        raise StageError(
            f"{shown} expired on {release['Valid-Until']}; `[check-valid-until=no]` in a `deb` "
            "line accepts that"
        )
