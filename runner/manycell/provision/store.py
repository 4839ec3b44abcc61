"""The cache. A bundle's folder is named after its packages' hashes, so it never goes stale."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.host import apt_sources
from manycell.platforms.platform import REFERENCE
from manycell.provision import layout, pruning
from manycell.provision.bundle import Bundle, Package, Registry
from manycell.provision.clients import with_attempts
from manycell.system.errors import NotInRegistry, StageError, Unavailable
from manycell.system.files import write_atomic
from manycell.system.folders import ensure_folder, expire, is_complete
from manycell.system.keys import digest, sha256
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher

Warn = Callable[[str], object]
DownloadReport = Callable[[str, int, int], None]
"""Takes a bundle's name, the bytes that have arrived, and the bytes in all."""


class ResolvedBundle(Struct, frozen=True):
    bundle: Bundle
    packages: list[Package]

    @property
    def key(self) -> str:
        contents = sorted(package.sha256 or package.file for package in self.packages)
        return digest(contents, self.bundle.revision)


class Store:
    def __init__(
        self, cache: Path, *, offline: bool = False, pins: Mapping[str, list[Package]] | None = None
    ) -> None:
        self.cache = cache
        self.offline = offline
        self._pins = pins or {}
        self._registries: dict[str, Registry] = {}
        self._answers: dict[Bundle, ResolvedBundle | Unavailable | StageError] = {}
        self._checked: set[Path] = set()
        self.prepared: dict[Hashable, Any] = {}
        self._asking: dict[Bundle, threading.Lock] = defaultdict(threading.Lock)

    def _registry(self, bundle: Bundle) -> Registry:
        """A run that has all its tools imports no client."""
        from manycell.provision import archive, conda, pypi
        from manycell.provision.debian import registry

        clients: dict[str, Registry] = {
            "conda": conda.Conda(self.cache),
            "pypi": pypi.PyPI(self.cache),
            "debian": registry.Debian(self.cache),
            "archive": archive.Archives(),
        }
        return self._registries.setdefault(bundle.registry, clients[bundle.registry])

    def resolve(self, bundle: Bundle, launcher: Launcher) -> ResolvedBundle:
        """The lock's packages, or those in the cache, or else the registry's newest."""
        with launcher.waiting, self._asking[bundle]:
            if bundle not in self._answers:
                try:
                    self._answers[bundle] = self._known(bundle) or self.look_up(bundle, launcher)
                except (Unavailable, StageError) as error:
                    self._answers[bundle] = error
        if isinstance(answer := self._answers[bundle], Exception):
            raise answer
        return answer

    def knows(self, bundle: Bundle) -> bool:
        """Whether resolving it needs no registry."""
        return self._known(bundle) is not None

    def _known(self, bundle: Bundle) -> ResolvedBundle | None:
        choices = [choice for choice in (bundle, bundle.fallback) if choice]
        for choice in choices:
            if choice.request in self._pins:
                return ResolvedBundle(choice, self._pins[choice.request])
        for choice in choices:
            with suppress(OSError, msgspec.DecodeError):
                noted = msgspec.json.decode(self._note(choice).read_bytes(), type=list[Package])
                resolved = ResolvedBundle(choice, noted)
                if self.has(resolved) or all(self._file(each).exists() for each in noted):
                    return resolved
        return None

    def look_up(self, bundle: Bundle, launcher: Launcher) -> ResolvedBundle:
        if self.offline and bundle.registry != "archive":
            raise self._not_cached(bundle)
        try:
            return ResolvedBundle(bundle, self._registry(bundle).resolve(bundle, launcher))
        except Unavailable as first:
            if bundle.setting and isinstance(first, NotInRegistry):
                self._check_spelling(bundle, launcher)
            if not bundle.fallback:
                raise
            try:
                return self.look_up(bundle.fallback, launcher)
            except Unavailable as second:
                raise Unavailable(f"{first}, and {second}") from None

    def _check_spelling(self, bundle: Bundle, launcher: Launcher) -> None:
        """A name that not even the best-served platform has is a mistake, and no gap."""
        usual = REFERENCE.conda if bundle.registry == "conda" else REFERENCE.debian
        with suppress(NotInRegistry):
            if bundle.platform != usual:
                self._registry(bundle).resolve(replace(bundle, platform=usual), launcher)
                return
        source = "conda-forge" if bundle.registry == "conda" else "Debian"
        raise StageError(
            f"{source} has nothing that fits `{bundle.name}`, for this cell or for {usual}. "
            f"Correct the name or the version in `{bundle.setting}`"
        )

    def _not_cached(self, bundle: Bundle) -> StageError:
        return StageError(f"{bundle.name} is not in the cache. Run once without --offline.")

    def _note(self, bundle: Bundle) -> Path:
        suites = [apt_sources.suites(bundle.release)] if bundle.release else []
        key = digest(bundle.request, bundle.without, *suites)
        return self.cache / "index" / "resolved" / f"{key}.json"

    def _file(self, package: Package) -> Path:
        return self.cache / "downloads" / (package.sha256[:16] or "unhashed") / package.file

    def folder(self, resolved: ResolvedBundle) -> Path:
        name = "".join(c if c.isalnum() or c == "." else "-" for c in resolved.bundle.name.lower())
        return self.cache / "tools" / f"{name[:30]}-{resolved.key[:10]}"

    def _stamp(self, resolved: ResolvedBundle) -> str:
        """Unpacked tools name their own folder, so a cache that has moved unpacks them again."""
        return digest(resolved.key, self.cache)

    def has(self, resolved: ResolvedBundle) -> bool:
        return is_complete(self.folder(resolved), self._stamp(resolved))

    def to_download(self, resolved: ResolvedBundle) -> list[Package]:
        if self.has(resolved):
            return []
        return [package for package in resolved.packages if not self._file(package).exists()]

    def install(
        self, resolved: ResolvedBundle, launcher: Launcher, report: DownloadReport, warn: Warn
    ) -> Path:
        fill = partial(self._fill, resolved, launcher, report)
        return self.ensure(self.folder(resolved), self._stamp(resolved), fill, launcher, warn)

    def ensure(
        self,
        folder: Path,
        key: str,
        make: Callable[[Path], object],
        launcher: Launcher,
        warn: Warn,
        made_after: float = 0,
    ) -> Path:
        """Return a folder of the cache, which is checked for damage once in each run."""

        def on_damage(what: str) -> None:
            warn(f"{folder} was damaged ({what}), so it is fetched or made again.")

        if made_after or folder not in self._checked or not is_complete(folder, key):
            with (
                launcher.waiting,
                hold_lock(folder.with_name(f"{folder.name}.lock"), launcher.stop),
            ):
                expire(folder, made_after)
                if folder not in self._checked or not is_complete(folder, key):
                    self._checked.add(ensure_folder(folder, key, make, on_damage))
                    layout.note_use(folder)
        return folder

    def _fill(
        self, resolved: ResolvedBundle, launcher: Launcher, report: DownloadReport, folder: Path
    ) -> None:
        bundle = resolved.bundle
        total = sum(package.size for package in self.to_download(resolved))
        arrived = dict.fromkeys((package.file for package in resolved.packages), 0)

        def progress(package: Package, size: int) -> None:
            arrived[package.file] = size
            report(bundle.name, sum(arrived.values()), total)

        def fetch(package: Package) -> Path:
            return self._fetch(bundle, package, launcher, partial(progress, package))

        with ThreadPoolExecutor(4) as pool:
            files = list(pool.map(fetch, resolved.packages))
        self._registry(bundle).unpack(bundle, files, folder, launcher)
        if not bundle.setting and bundle.registry != "archive":
            pruning.prune(folder)
        if bundle.finish:
            bundle.finish(folder, launcher)
        write_atomic(self._note(bundle), msgspec.json.encode(without_urls(resolved.packages)))

    def _fetch(
        self, bundle: Bundle, package: Package, launcher: Launcher, progress: Callable[[int], None]
    ) -> Path:
        file = self._file(package)
        with hold_lock(file.with_name("lock"), launcher.stop):
            if file.exists() and package.sha256 in ("", sha256(file)):
                return file
            file.unlink(missing_ok=True)
            if self.offline and not package.url.startswith("file:"):
                raise self._not_cached(bundle)
            attempt = partial(self._download, bundle, package, launcher, progress)
            with_attempts(bundle.name, attempt, launcher)
        return file

    def _download(
        self, bundle: Bundle, package: Package, launcher: Launcher, progress: Callable[[int], None]
    ) -> None:
        draft = self._file(package).with_name("partial")
        draft.unlink(missing_ok=True)
        self._registry(bundle).download(package, draft, launcher, progress)
        if package.sha256 not in ("", found := sha256(draft)):
            draft.unlink()
            raise StageError(
                f"{package.file} has SHA-256 {found}, and should have {package.sha256}"
            )
        progress(draft.stat().st_size)
        draft.replace(self._file(package))


def without_urls(packages: Iterable[Package]) -> list[Package]:
    return [replace(package, url="") for package in packages]
