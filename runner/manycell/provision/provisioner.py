"""The provisioner, through which a stage of a cell gets its tools from the cache."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from manycell.provision import layout
from manycell.provision.bundle import Bundle
from manycell.provision.downloader import DownloadReport
from manycell.provision.store import Store, WarningCallback
from manycell.system.files import write_atomic
from manycell.system.keys import compute_key
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher

T = TypeVar("T")

# Matches Debian's additions to a version: the "1:" and the "+dfsg-7" of "1:7.2+dfsg-7".
_DEBIAN_VERSION_ADDITIONS = re.compile(r"^\d+:|[+~-].*")


class Provisioner(Struct, frozen=True):
    """The run's store, together with the launcher and the callbacks of one stage of one cell."""

    store: Store
    launcher: Launcher
    report: DownloadReport = lambda name, arrived_bytes, total_bytes: None
    warn: WarningCallback = lambda message: None
    report_build: Callable[[str, int, int], None] = lambda name, done_steps, total_steps: None

    def fetch_bundle(self, bundle: Bundle) -> Path:
        """Return the folder of a bundle, and download and unpack the bundle first if need be."""
        resolved = self.store.resolve(bundle, self.launcher)
        return self.store.install(resolved, self.launcher, self.report, self.warn)

    def compute_once(self, source: Hashable, prepare: Callable[["Provisioner"], T]) -> T:
        """Return the result of `prepare`, which all cells of this run with an equal `source` share.

        No lock is held, so cells that ask at the same moment may each call `prepare`.
        """
        if source not in self.store.shared_results:
            self.store.shared_results[source] = prepare(self)
        result: T = self.store.shared_results[source]
        return result

    def get_version(self, bundle: Bundle) -> str:
        """Return the upstream version of the first package that a bundle names.

        The result is empty if the bundle has no package of exactly that name.
        """
        for package in self.store.resolve(bundle, self.launcher).packages:
            if package.name == bundle.specs[0]:
                return _DEBIAN_VERSION_ADDITIONS.sub("", package.version)
        return ""

    def derive_folder(
        self,
        name: str,
        inputs: object,
        make: Callable[[Path], object],
        *,
        version: int,
        made_after: float = 0,
    ) -> Path:
        """Return a folder of the cache that `make` fills, once for these inputs and this version.

        `inputs` names all that the result depends on. Raise `version` when `make` changes it.
        A folder that is older than the time `made_after` is made again.
        """
        key = compute_key(name, version, inputs)
        folder = self.store.cache / "derived" / layout.format_entry_name(name, key)
        return self.store.ensure_entry(folder, key, make, self.launcher, self.warn, made_after)

    @contextmanager
    def lock_folder(self, folder: Path) -> Iterator[None]:
        """Lock a derived folder, so that no other cell or run makes it anew while it is in use."""
        with ExitStack() as stack:
            # Only getting the lock counts as waiting, and not the caller's work under it.
            with self.launcher.wait_stopwatch:
                stack.enter_context(hold_lock(layout.get_lock_path(folder), self.launcher.stop))
            yield

    def link_folder(self, target: Path, owner: object) -> Path:
        """Return a link in the cache to a folder. The link's own path depends only on `owner`.

        The caller must be the only one to use that owner at a time.
        """
        link = self.store.cache / "links" / compute_key(owner)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
        return link

    def ensure_scripts(self, name: str, texts: Mapping[str, str], inputs: object = None) -> Path:
        """Return a cached folder of executable scripts, which `texts` gives by file name."""

        def write_scripts(folder: Path) -> None:
            for file_name, text in texts.items():
                write_atomic(folder / file_name, text, executable=True)

        return self.derive_folder(name, (texts, inputs), write_scripts, version=1)
