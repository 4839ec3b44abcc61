"""What one stage of a cell uses to get its tools."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from manycell.provision.bundle import Bundle
from manycell.provision.store import DownloadReport, Store
from manycell.system.files import write_atomic
from manycell.system.keys import digest
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher

Tool = TypeVar("Tool")


class Provisioner(Struct, frozen=True):
    store: Store
    launcher: Launcher
    report: DownloadReport = lambda name, done, total: None
    warn: Callable[[str], object] = lambda message: None

    def get(self, bundle: Bundle) -> Path:
        """The bundle's folder, fetched if need be."""
        resolved = self.store.resolve(bundle, self.launcher)
        return self.store.install(resolved, self.launcher, self.report, self.warn)

    def once(self, source: Hashable, prepare: Callable[["Provisioner"], Tool]) -> Tool:
        """What `prepare` gives, for all cells of this run that have the same source."""
        if source not in self.store.prepared:
            self.store.prepared[source] = prepare(self)
        tool: Tool = self.store.prepared[source]
        return tool

    def version(self, bundle: Bundle) -> str:
        """Of the first package that the bundle names, without Debian's additions."""
        packages = self.store.resolve(bundle, self.launcher).packages
        texts = [package.version for package in packages if package.name == bundle.specs[0]]
        return re.sub(r"^\d+:|[+~-].*", "", "".join(texts))

    def derive(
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
        key = digest(name, version, inputs)
        folder = self.store.cache / "derived" / f"{name}-{key[:10]}"
        return self.store.ensure(folder, key, make, self.launcher, self.warn, made_after)

    @contextmanager
    def reading(self, folder: Path) -> Iterator[None]:
        """Keep other cells and runs from making a derived folder anew."""
        lock = hold_lock(folder.with_name(f"{folder.name}.lock"), self.launcher.stop)
        with ExitStack() as held:
            with self.launcher.waiting:
                held.enter_context(lock)
            yield

    def scripts(self, name: str, texts: Mapping[str, str], inputs: object = None) -> Path:
        """A folder of executable scripts."""

        def make(folder: Path) -> None:
            for file, text in texts.items():
                write_atomic(folder / file, text, executable=True)

        return self.derive(name, (texts, inputs), make, version=1)
