"""Tools that come as wheels: CMake, Ninja, zig, and the newest CUDA toolkits."""

import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from manycell.provision import uv, web
from manycell.provision.bundle import Bundle, Package, Progress
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher


class PyPI:
    def __init__(self, cache: Path) -> None:
        self._cache = cache

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        try:
            locked = self._compile(bundle.name, bundle.specs, launcher)
        except StageError as error:
            if "No solution found" in error.output:
                raise Unavailable(f"PyPI has no {bundle.name} for this host") from None
            raise
        return [_wheels(entry)[0] for entry in locked]

    def _compile(self, name: str, specs: Sequence[str], launcher: Launcher) -> list[Any]:
        self._cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._cache) as folder:
            wanted = Path(folder, "wanted.in")
            locked = Path(folder, "pylock.toml")
            wanted.write_text("\n".join(specs))
            arguments = ["pip", "compile", "-q", "--only-binary=:all:", f"-o{locked}", str(wanted)]
            uv.run(f"looking up {name} on PyPI", arguments, launcher, self._cache)
            return list(tomllib.loads(locked.read_text("utf-8"))["packages"])

    def download(self, package: Package, to: Path, launcher: Launcher, progress: Progress) -> None:
        url = package.url or self._locate(package, launcher)
        settings = uv.variables(self._cache)
        index = urlsplit(settings.get("UV_DEFAULT_INDEX") or settings.get("UV_INDEX_URL", ""))
        login = None
        if index.username and index.hostname == urlsplit(url).hostname:
            login = unquote(index.username), unquote(index.password or "")
        web.download(url, to, launcher, progress, login)

    def _locate(self, package: Package, launcher: Launcher) -> str:
        for entry in self._compile(package.name, [f"{package.name}=={package.version}"], launcher):
            for wheel in _wheels(entry):
                if wheel.file == package.file:
                    return wheel.url
        raise StageError(f"the index no longer has {package.file}. Run `manycell lock --upgrade`.")

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        options = ["--no-index", "--no-deps", "--no-cache", f"--target={folder}"]
        arguments = ["pip", "install", *options, *map(str, files)]
        uv.run(f"unpacking {bundle.name}", arguments, launcher, self._cache)


def _wheels(entry: Any) -> list[Package]:
    """The entry's wheels, all of which fit this host."""
    packages = []
    for wheel in entry["wheels"]:
        url = wheel.get("url") or Path(wheel["path"]).absolute().as_uri()
        file = unquote(urlsplit(url).path.rpartition("/")[2])
        checksum = wheel.get("hashes", {}).get("sha256", "")
        size = wheel.get("size", 0)
        packages.append(Package(entry["name"], entry["version"], file, checksum, size, url=url))
    return packages
