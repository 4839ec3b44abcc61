"""What one cell uses to get its tools."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from manycell.provision.bundle import Bundle
from manycell.provision.store import Report, Store
from manycell.system.files import STAMP, digest, ensure_folder, is_complete, locked, write_atomic
from manycell.system.process import Launcher
from manycell.system.process.launcher import Argv


@dataclass
class Supplies:
    store: Store
    launcher: Launcher
    report: Report = field(default=lambda name, done, total: None)

    def get(self, bundle: Bundle) -> Path:
        """The bundle's folder, fetched if need be."""
        resolved = self.store.resolve(bundle, self.launcher)
        return self.store.install(resolved, self.launcher, self.report)

    def derive(
        self, name: str, inputs: object, make: Callable[[Path], object], *, renew_before: float = 0
    ) -> Path:
        """A folder of the cache that `make` fills, once for these inputs."""
        key = digest(inputs)
        folder = self.store.cache / "derived" / f"{name}-{key[:10]}"
        if renew_before or not is_complete(folder, key):
            with self.reading(folder):
                if is_complete(folder, key) and (folder / STAMP).stat().st_mtime < renew_before:
                    (folder / STAMP).unlink()
                ensure_folder(folder, key, make)
        return folder

    def reading(self, folder: Path) -> AbstractContextManager[None]:
        """Keep other cells and runs from making a derived folder anew."""
        return locked(folder.with_name(f"{folder.name}.lock"), self.launcher.stop)

    def scripts(self, name: str, texts: Mapping[str, str], inputs: object = None) -> Path:
        """A folder of executable scripts."""

        def make(folder: Path) -> None:
            for file, text in texts.items():
                write_atomic(folder / file, text, executable=True)

        return self.derive(name, (texts, inputs), make)


class Expanded(str):
    """A word of a wrapper in which the shell expands variables."""


def wrapper(
    command: Argv, env: Mapping[str, str] | None = None, libraries: Sequence[Path] = ()
) -> str:
    """A script that adds its arguments to `command`.

    Build systems want one program where we have a program with options; and many of them split
    such a value at the spaces in its paths.
    """
    lines = ["#!/bin/sh"]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in (env or {}).items()]
    if libraries:
        folders = shlex.quote(":".join(map(str, libraries)))
        lines.append(f'export LD_LIBRARY_PATH={folders}"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"')
    words = (word if isinstance(word, Expanded) else shlex.quote(str(word)) for word in command)
    return "\n".join([*lines, f'exec {" ".join(words)} "$@"', ""])
