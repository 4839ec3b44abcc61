"""PyPI as a registry, for tools that come as wheels: CMake, Ninja, zig and new CUDA toolkits."""

import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Struct

from manycell.platforms.platform import PLATFORMS
from manycell.provision import uv, web
from manycell.provision.bundle import Bundle, Package, ProgressCallback, Registry
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher

_OPTIONS = {
    platform: f"--python-platform={platform.uv_platform}"
    for platform in PLATFORMS.values()
    if platform.uv_platform
}
"""uv's option for each platform whose wheels another host may fetch."""


class _PylockWheel(Struct, frozen=True):
    """A wheel in a pylock.toml (PEP 751). It has either a URL or a path."""

    url: str = ""
    path: str = ""
    hashes: dict[str, str] = {}
    size: int = 0


class _PylockPackage(Struct, frozen=True):
    """A package in a pylock.toml that uv has written for one platform. All its wheels fit that."""

    name: str
    version: str
    wheels: list[_PylockWheel]


class PyPIRegistry(Registry):
    """The registry for bundles from PyPI, or from the index that the user has set up instead."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        try:
            entries = self._lock_with_uv(
                bundle.name, bundle.specs, _list_options_for_bundle(bundle), launcher
            )
        except StageError as error:
            if "No solution found" in error.output:
                raise Unavailable(
                    f"PyPI has no {bundle.name} for this host; run the cell on another"
                ) from None
            raise
        return [_convert_wheel(entry, entry.wheels[0]) for entry in entries]

    def download(
        self, package: Package, destination: Path, launcher: Launcher, progress: ProgressCallback
    ) -> None:
        url = package.url or self._find_url(package, launcher)
        web.download_file(url, destination, launcher, progress, self._find_index_login(url))

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        options = [
            "--no-index",
            "--no-deps",
            "--no-cache",
            f"--target={folder}",
            *_list_options_for_bundle(bundle),
        ]
        arguments = ["pip", "install", *options, *map(str, files)]
        uv.run_uv(f"unpacking {bundle.name}", arguments, launcher, self._cache)

    def _lock_with_uv(
        self, name: str, specs: Sequence[str], platform_options: list[str], launcher: Launcher
    ) -> list[_PylockPackage]:
        """Return the packages that uv chooses for some requirements, with their dependencies."""
        self._cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._cache) as folder:
            requirements_file = Path(folder, "wanted.in")
            requirements_file.write_text("\n".join(specs))
            lock_file = Path(folder, "pylock.toml")
            options = ["-q", "--only-binary=:all:", f"-o{lock_file}", *platform_options]
            arguments = ["pip", "compile", *options, str(requirements_file)]
            uv.run_uv(f"looking up {name} on PyPI", arguments, launcher, self._cache)
            pylock = tomllib.loads(lock_file.read_text("utf-8"))
        return msgspec.convert(pylock["packages"], list[_PylockPackage])

    def _find_url(self, package: Package, launcher: Launcher) -> str:
        """Ask the index for the address of a pinned package, since no lock stores addresses."""
        specs = [f"{package.name}=={package.version}"]
        platform_options = _list_options_for_wheel(package.file)
        for entry in self._lock_with_uv(package.name, specs, platform_options, launcher):
            for wheel in entry.wheels:
                candidate = _convert_wheel(entry, wheel)
                if candidate.file == package.file:
                    return candidate.url
        raise StageError(f"the index no longer has {package.file}. Run `manycell lock --upgrade`.")

    def _find_index_login(self, url: str) -> web.Login | None:
        """Return the login in the address of the user's index, if `url` is on the same host."""
        uv_env = uv.build_uv_environment(self._cache)
        index_url = uv_env.get("UV_DEFAULT_INDEX") or uv_env.get("UV_INDEX_URL", "")
        login = web.parse_login(index_url)
        if login and urlsplit(index_url).hostname == urlsplit(url).hostname:
            return login
        return None


def _list_options_for_bundle(bundle: Bundle) -> list[str]:
    """Return uv's options for a bundle's platform. It needs none for Linux or macOS."""
    return [option for platform, option in _OPTIONS.items() if str(platform) == bundle.platform]


def _list_options_for_wheel(file_name: str) -> list[str]:
    """Return uv's options for the platform of a wheel."""
    tag = file_name.removesuffix(".whl").rpartition("-")[2]
    if tag == "any":
        return []
    return [option for platform, option in _OPTIONS.items() if platform.accepts_wheel_tag(tag)]


def _convert_wheel(entry: _PylockPackage, wheel: _PylockWheel) -> Package:
    """Return one of an entry's wheels as a `Package`."""
    url = wheel.url or Path(wheel.path).absolute().as_uri()
    quoted_file_name = urlsplit(url).path.rpartition("/")[2]
    return Package(
        name=entry.name,
        version=entry.version,
        file=unquote(quoted_file_name),
        sha256=wheel.hashes.get("sha256", ""),
        size=wheel.size,
        url=url,
    )
