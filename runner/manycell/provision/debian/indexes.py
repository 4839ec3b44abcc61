"""Getting the catalogue of a Debian release, through a chain of checks.

A trusted key signs the Release file. That file has the hash of each package list, and a list has
the hash of each package.
"""

import itertools
import time
from collections.abc import Iterator
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

import msgspec
from debian.deb822 import Release
from pysequoia import Cert

from manycell.host import apt_sources
from manycell.host.apt_sources import AptSource
from manycell.platforms.platform import REFERENCE_HOST
from manycell.provision.debian import keys
from manycell.provision.debian.bundles import SOURCE_ARCHITECTURE
from manycell.provision.debian.catalogue import Catalogue
from manycell.provision.debian.releases import NotInRelease, NotServed
from manycell.provision.debian.repository import AptRepository, FetchedList, parse_release
from manycell.system.errors import StageError
from manycell.system.folders import ensure_folder, expire_folder, is_folder_complete
from manycell.system.keys import compute_key
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher

_MAX_AGE_SECONDS = 3600
"""For how long the cached package lists are used before they are fetched again."""
_FOLDER_KEY = "lists"
"""The key that marks an index's folder as complete."""
_SOURCES_DIGEST_LENGTH = 8
_APT_FALSE_WORDS = ("no", "false", "0", "off")


def load_catalogue(release: str, architecture: str, cache: Path, launcher: Launcher) -> Catalogue:
    """Return a release's catalogue, from the first set of sources that gives a valid index.

    Sources whose index is still in the cache are tried before the others. The error is
    NotServed if the release is gone for this architecture, and not merely out of reach.
    """
    indexes = [
        _AptIndex(sources, architecture, cache, launcher)
        for sources in apt_sources.list_source_choices(release)
    ]
    for index in indexes:
        index.expire_if_old()
    indexes.sort(key=lambda index: index.is_cached, reverse=True)

    errors = []
    for index in indexes:
        try:
            return index.load_catalogue()
        except StageError as error:
            errors.append(error)

    reasons = [str(error) for error in errors]
    if apt_sources.has_user_sources():
        advice = f"Correct {apt_sources.SOURCES_VARIABLE}"
    else:
        advice = (
            f"Set {apt_sources.SOURCES_VARIABLE} to the address of a Debian mirror that this "
            "host can reach"
        )
    message = f"Debian's packages cannot be listed: {reasons[0]}. {advice}"
    error_class = NotServed if _is_release_gone(errors) else StageError
    raise error_class(message, "\n".join(reasons))


def _is_release_gone(errors: list[StageError]) -> bool:
    """Return whether the errors of all mirrors show that an index no longer exists.

    A signed Release file speaks for all mirrors. A missing file speaks only for its own, and a
    mirror that is down may well have it.
    """
    if any(isinstance(error, NotInRelease) for error in errors):
        return True
    return all(isinstance(error, NotServed) for error in errors)


class _AptIndex:
    """The package lists of a set of sources for one architecture, in a folder of the cache."""

    def __init__(
        self, sources: list[AptSource], architecture: str, cache: Path, launcher: Launcher
    ) -> None:
        self._architecture = architecture
        self._launcher = launcher
        self._folder = cache / f"{architecture}-{compute_key(sources)[:_SOURCES_DIGEST_LENGTH]}"
        self._manifest = self._folder / "lists"
        self._repositories = [
            AptRepository(source, self._folder, number, launcher)
            for number, source in enumerate(sources)
        ]

    @property
    def is_cached(self) -> bool:
        return is_folder_complete(self._folder, _FOLDER_KEY)

    @property
    def _is_whole_archive(self) -> bool:
        """Whether the sources are mirrors of Debian, and not the user's `deb` lines."""
        return all(repository.source.options is None for repository in self._repositories)

    def expire_if_old(self) -> None:
        """Mark the cached lists as incomplete if it is time to fetch them again."""
        expire_folder(self._folder, time.time() - _MAX_AGE_SECONDS)

    def load_catalogue(self) -> Catalogue:
        """Return the catalogue of the lists, and fetch them first unless they are cached."""
        with hold_lock(self._folder.with_suffix(".lock"), self._launcher.stop):
            ensure_folder(self._folder, _FOLDER_KEY, self._fetch_lists, self._launcher.log.add_line)
            package_lists = []
            for fetched in msgspec.json.decode(self._manifest.read_bytes(), type=list[FetchedList]):
                repository = self._repositories[fetched.repository_number]
                package_lists.append(repository.read_list(fetched))
            return Catalogue(package_lists)

    def _fetch_lists(self, _folder: Path) -> None:
        """Fill the index's folder with the lists of all repositories, and a manifest of them."""
        fetched_lists = []
        for repository in self._repositories:
            if repository.serves(self._architecture):
                release = self._fetch_verified_release(repository)
                fetched_lists += repository.fetch_lists(release, self._architecture)
        if not fetched_lists and self._is_whole_archive:
            url = self._repositories[0].describe_file("InRelease")
            raise NotInRelease(f"{url} lists no packages for {self._architecture}")
        self._manifest.write_bytes(msgspec.json.encode(fetched_lists))

    def _fetch_verified_release(self, repository: AptRepository) -> Release:
        """Return the signed fields of a repository's Release file, or raise StageError."""
        release_file = repository.fetch_release()
        if repository.is_trusted:
            return parse_release(release_file.data)

        url = repository.describe_file("InRelease")
        if not release_file.data:
            raise NotServed(f"there is no {url}")
        if b"SHA256:" not in release_file.data:
            raise StageError(f"{url} is no Release file with SHA-256 hashes")

        source = repository.source
        for keyring in self._iterate_keyrings():
            trusted_keys = keys.select_trusted_keys(source, keyring)
            signed_data = keys.extract_signed_data(
                release_file.data, release_file.detached_signature, trusted_keys
            )
            if signed_data:
                release = parse_release(signed_data)
                _check_codename(release, source, url)
                _check_not_expired(release, source, url)
                return release

        signer = "`signed-by`" if source.get_option_values("signed-by") else "Debian's archive"
        raise StageError(f"{url} has no valid signature by a key of {signer}")

    def _iterate_keyrings(self) -> Iterator[list[Cert]]:
        """Yield the host's copy of Debian's keyring, and then download each repository's copy.

        None of them is trusted as a whole. A key counts only by its fingerprint.
        """
        yield keys.read_debian_keyring(Path("/"))

        # The keyring is a binary package, which the list of source packages does not have. Nor can
        # it come from an architecture that the release has dropped.
        architectures = dict.fromkeys([self._architecture, REFERENCE_HOST.debian])
        architectures.pop(SOURCE_ARCHITECTURE, None)
        for architecture, repository in itertools.product(architectures, self._repositories):
            keyring = repository.fetch_untrusted_keys(architecture)
            if keyring is not None:
                yield keyring


def _check_codename(release: Release, source: AptSource, url: str) -> None:
    """Refuse another release than the one asked for, which a signature alone would let through."""
    is_users_deb_line = source.options is not None
    codename = release.get("Codename")
    if not is_users_deb_line and codename != source.suite:
        raise StageError(f"{url} describes {codename}, and not {source.suite}")


def _check_not_expired(release: Release, source: AptSource, url: str) -> None:
    """Refuse an outdated Release file, which a signature alone would let through."""
    valid_until = parsedate_tz(release.get("Valid-Until", ""))
    has_expired = valid_until is not None and mktime_tz(valid_until) < time.time()
    if has_expired and not _accepts_expired_release(source):
        raise StageError(
            f"{url} expired on {release['Valid-Until']}; `[check-valid-until=no]` in a `deb` "
            "line accepts that"
        )


def _accepts_expired_release(source: AptSource) -> bool:
    """Return whether the `deb` line, or else apt's configuration, turns off the check of expiry."""
    values = source.get_option_values("check-valid-until")
    setting = values[0] if values else apt_sources.read_apt_option("Acquire::Check-Valid-Until")
    return setting.lower() in _APT_FALSE_WORDS
