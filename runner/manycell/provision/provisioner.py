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
from manycell.system.keys import code_key, digest
from manycell.system.locks import locked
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
        renew: Callable[[Path], object] | None = None,
    ) -> Path:
        """A folder of the cache that `make` fills, once for these inputs and for its own code."""
        package = str(getattr(make, "func", make).__module__).split(".")[1:2]
        key = digest(inputs, code_key("".join(package)))
        folder = self.store.cache / "derived" / f"{name}-{key[:10]}"
        return self.store.ensure(folder, key, make, self.launcher, self.warn, renew)

    @contextmanager
    def reading(self, folder: Path) -> Iterator[None]:
        """Keep other cells and runs from making a derived folder anew."""
        lock = locked(folder.with_name(f"{folder.name}.lock"), self.launcher.stop)
        with ExitStack() as held:
            with self.launcher.waiting:
                held.enter_context(lock)
            yield

    def scripts(self, name: str, texts: Mapping[str, str], inputs: object = None) -> Path:
        """A folder of executable scripts."""

        def make(folder: Path) -> None:
            for file, text in texts.items():
                write_atomic(folder / file, text, executable=True)

        return self.derive(name, (texts, inputs), make)
