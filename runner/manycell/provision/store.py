"""The store, which resolves bundles and keeps them unpacked in the cache.

A bundle's folder is named after the hashes of its packages, so it never goes stale.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.host import apt_sources, machine
from manycell.provision import layout, pruning, spelling
from manycell.provision.bundle import Bundle, Package, Registry
from manycell.provision.debian.releases import DropRecord, ReleaseDropped, get_next_release
from manycell.provision.downloader import (
    BundleDownloader,
    DownloadReport,
    build_offline_error,
    get_download_path,
)
from manycell.provision.plain_path import ensure_plain_path
from manycell.provision.registries import create_registry
from manycell.system.errors import NotInRegistry, StageError, Unavailable
from manycell.system.files import write_atomic
from manycell.system.folders import ensure_folder, expire_folder, is_folder_complete
from manycell.system.keys import compute_key
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher

WarningCallback = Callable[[str], object]
"""A function that shows a warning to the user."""

_MAX_NAME_LENGTH = 30
"""How much of a bundle's name goes into the name of its folder."""


class ResolvedBundle(Struct, frozen=True):
    """A bundle with the exact packages that it stands for."""

    bundle: Bundle
    """The bundle that was asked for, or its fallback if that was used instead."""
    packages: list[Package]

    @property
    def key(self) -> str:
        """A hash that changes with the contents of the bundle's folder."""
        contents = sorted(package.sha256 or package.file for package in self.packages)
        return compute_key(contents, self.bundle.revision)


class Store:
    """One run's access to the cache. The threads of all cells share it.

    `pins` gives the packages that the lock prescribes, by `Bundle.request_key`.
    """

    def __init__(
        self, cache: Path, *, offline: bool = False, pins: Mapping[str, list[Package]] | None = None
    ) -> None:
        self.location = cache
        """The cache's folder as the user knows it."""
        self.cache = ensure_plain_path(cache)
        """The path to the cache that tools are given."""
        self.offline = offline
        self.shared_results: dict[Hashable, Any] = {}
        """The values that one cell has computed through the provisioner for all the others."""
        self._pins = pins or {}
        self._registries: dict[str, Registry] = {}
        self._resolutions: dict[Bundle, ResolvedBundle | Unavailable | StageError] = {}
        self._resolution_locks: dict[Bundle, threading.Lock] = defaultdict(threading.Lock)
        self._checked_folders: set[Path] = set()

    def resolve(self, bundle: Bundle, launcher: Launcher) -> ResolvedBundle:
        """Return a bundle's packages from the lock, or else the cache, or else the registry.

        Each bundle is resolved only once in a run, even if that fails.
        """
        with launcher.wait_stopwatch, self._resolution_locks[bundle]:
            if bundle not in self._resolutions:
                try:
                    self._resolutions[bundle] = self._resolve_anywhere(bundle, launcher)
                except (Unavailable, StageError) as error:
                    self._resolutions[bundle] = error
        resolution = self._resolutions[bundle]
        if isinstance(resolution, Exception):
            raise resolution
        return resolution

    def _resolve_anywhere(self, bundle: Bundle, launcher: Launcher) -> ResolvedBundle:
        """Resolve a bundle locally, or else from its registry.

        A bundle for the host's own processor needs no sysroot, so it can follow Debian to its next
        release by itself. Any other must move together with its cell.
        """
        resolved = self._resolve_locally(bundle)
        if resolved:
            return resolved
        try:
            if self.is_dropped(bundle, launcher):
                raise DropRecord(self.cache, bundle.release, bundle.platform).build_error()
            return self.resolve_newest(bundle, launcher)
        except ReleaseDropped:
            next_release = get_next_release(bundle.release)
            if not next_release or bundle.platform != machine.detect_host().debian:
                raise
            return self._resolve_anywhere(replace(bundle, release=next_release), launcher)

    def is_dropped(self, bundle: Bundle, launcher: Launcher) -> bool:
        """Return whether Debian's mirrors are known to have dropped a bundle's release.

        An old record is checked again, and stands unless a mirror now serves the release.
        """
        if not bundle.release:
            return False
        record = DropRecord(self.cache, bundle.release, bundle.platform)
        if record.is_due_for_recheck() and not self.offline:
            try:
                self._get_registry(bundle).resolve(replace(bundle, specs=()), launcher)
            except StageError:
                record.write()
            else:
                record.delete()
        return record.exists()

    def can_resolve_locally(self, bundle: Bundle) -> bool:
        """Return whether a bundle can be resolved without asking its registry."""
        return self._resolve_locally(bundle) is not None

    def _resolve_locally(self, bundle: Bundle) -> ResolvedBundle | None:
        """Resolve a bundle or its fallback from the lock or else from the cache, if possible."""
        candidates = [bundle]
        if bundle.fallback:
            candidates.append(bundle.fallback)

        for candidate in candidates:
            if candidate.request_key in self._pins:
                return ResolvedBundle(candidate, self._pins[candidate.request_key])
        for candidate in candidates:
            resolved = self._resolve_from_cache(candidate)
            if resolved:
                return resolved
        return None

    def _resolve_from_cache(self, bundle: Bundle) -> ResolvedBundle | None:
        """Return the packages that a bundle had when it was last unpacked, if they are cached."""
        try:
            record = self._get_record_path(bundle).read_bytes()
            resolved = ResolvedBundle(bundle, msgspec.json.decode(record, type=list[Package]))
            missing_packages = self.list_missing_packages(resolved)
        except (OSError, msgspec.DecodeError):
            return None
        return None if missing_packages else resolved

    def resolve_newest(self, bundle: Bundle, launcher: Launcher) -> ResolvedBundle:
        """Ask the registry for the newest packages of a bundle, or else of its fallback."""
        if self.offline and bundle.registry != "archive":
            raise build_offline_error(bundle)
        try:
            packages = self._get_registry(bundle).resolve(bundle, launcher)
        except Unavailable as error:
            if bundle.setting and isinstance(error, NotInRegistry):
                spelling.check_spelling(bundle, self._get_registry(bundle), launcher)
            if not bundle.fallback:
                raise
            try:
                return self.resolve_newest(bundle.fallback, launcher)
            except Unavailable as fallback_error:
                raise Unavailable(f"{error}, and {fallback_error}") from None
        return ResolvedBundle(bundle, packages)

    def list_missing_packages(self, resolved: ResolvedBundle) -> list[Package]:
        """Return the packages that installing a bundle would have to download."""
        if is_folder_complete(self._get_folder(resolved), self._compute_stamp(resolved)):
            return []
        return [
            package
            for package in resolved.packages
            if not get_download_path(self.cache, package).exists()
        ]

    def install(
        self,
        resolved: ResolvedBundle,
        launcher: Launcher,
        report: DownloadReport,
        warn: WarningCallback,
    ) -> Path:
        """Return the folder of a bundle, and download and unpack the bundle first if need be."""
        return self.ensure_entry(
            folder=self._get_folder(resolved),
            key=self._compute_stamp(resolved),
            fill=partial(self._download_and_unpack, resolved, launcher, report),
            launcher=launcher,
            warn=warn,
        )

    def ensure_entry(
        self,
        folder: Path,
        key: str,
        fill: Callable[[Path], object],
        launcher: Launcher,
        warn: WarningCallback,
        made_after: float = 0,
    ) -> Path:
        """Return a folder of the cache, after calling `fill` on it unless it is complete for `key`.

        A folder is also filled anew if it is older than the time `made_after`, or if it is damaged.
        The check for damage is made once in each run.
        """

        def warn_of_damage(damage: str) -> None:
            warn(f"{folder} was damaged ({damage}), so it is fetched or made again.")

        if not made_after and self._is_ready(folder, key):
            return folder
        with launcher.wait_stopwatch, hold_lock(layout.get_lock_path(folder), launcher.stop):
            expire_folder(folder, made_after)
            # Another cell may have done the work while this one waited for the lock.
            if not self._is_ready(folder, key):
                ensure_folder(folder, key, fill, warn_of_damage)
                self._checked_folders.add(folder)
                layout.record_use(folder)
        return folder

    def _is_ready(self, folder: Path, key: str) -> bool:
        """Return whether a folder is complete, and this run has already checked it for damage."""
        return folder in self._checked_folders and is_folder_complete(folder, key)

    def _download_and_unpack(
        self, resolved: ResolvedBundle, launcher: Launcher, report: DownloadReport, folder: Path
    ) -> None:
        """Fill a bundle's empty folder, and record its packages for later runs."""
        bundle = resolved.bundle
        registry = self._get_registry(bundle)
        downloader = BundleDownloader(
            bundle=bundle,
            registry=registry,
            cache=self.cache,
            offline=self.offline,
            launcher=launcher,
            report=report,
            total_bytes=sum(package.size for package in self.list_missing_packages(resolved)),
        )
        files = downloader.fetch_all(resolved.packages)
        registry.unpack(bundle, files, folder, launcher)

        is_chosen_by_user = bool(bundle.setting) or bundle.registry == "archive"
        if not is_chosen_by_user:
            pruning.prune_folder(folder)
        if bundle.post_unpack:
            bundle.post_unpack(folder, launcher)

        record = msgspec.json.encode(strip_urls(resolved.packages))
        write_atomic(self._get_record_path(bundle), record)

    def _get_registry(self, bundle: Bundle) -> Registry:
        """Return this run's client for a bundle's registry."""
        name = bundle.registry
        if name not in self._registries:
            # If two threads get here at once, both use the client of the first.
            self._registries.setdefault(name, create_registry(name, self.cache))
        return self._registries[name]

    def _get_record_path(self, bundle: Bundle) -> Path:
        """Return the file that records which packages a bundle had when it was last unpacked."""
        if bundle.release:
            key = compute_key(
                bundle.request_key, bundle.excluded, apt_sources.list_apt_suites(bundle.release)
            )
        else:
            key = compute_key(bundle.request_key, bundle.excluded)
        return self.cache / "index" / "resolved" / f"{key}.json"

    def _get_folder(self, resolved: ResolvedBundle) -> Path:
        """Return the folder that a bundle is unpacked into."""
        name = _replace_punctuation(resolved.bundle.name.lower())[:_MAX_NAME_LENGTH]
        return self.cache / "tools" / layout.format_entry_name(name, resolved.key)

    def _compute_stamp(self, resolved: ResolvedBundle) -> str:
        """Return the key that marks a bundle's folder as complete.

        Unpacked tools contain their own path, so a cache that has moved must unpack them again.
        """
        return compute_key(resolved.key, self.cache)


def _replace_punctuation(name: str) -> str:
    """Return a name with a dash for each character that is not a letter, a digit or a dot."""
    return "".join(char if char.isalnum() or char == "." else "-" for char in name)


def strip_urls(packages: Iterable[Package]) -> list[Package]:
    """Return copies of some packages without their URLs, as the lock and the cache store them."""
    return [replace(package, url="") for package in packages]
