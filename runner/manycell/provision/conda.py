"""conda-forge as a registry. py-rattler does the work, in the script conda_child.py."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import yaml
from msgspec import Struct

from manycell.platforms.platform import PLATFORMS
from manycell.provision import web
from manycell.provision.bundle import Bundle, Package, ProgressCallback, Registry
from manycell.provision.clients import run_client
from manycell.system.errors import NotInRegistry
from manycell.system.files import remove_path, write_atomic
from manycell.system.process import Launcher

_CHILD_SCRIPT = Path(__file__).with_name("conda_child.py")
_VIRTUAL_PREFIX = "__"
"""The start of a virtual package's name. Such a package describes the machine: `__glibc=2.17`."""
# Matches "No candidates were found for openblas *", which means that no version at all exists.
_UNKNOWN_PACKAGE = re.compile(r"No candidates were found for (?P<name>[\w.-]+) \*")


class _RattlerAnswer(Struct, frozen=True):
    """The answer of conda_child.py. Each action sets only the fields that concern it."""

    packages: list[Package] = []
    unsolvable: str | None = None
    """The solver's explanation, if no set of packages fits the specs."""
    url: str = ""
    """The channel's address."""


class CondaRegistry(Registry):
    """The registry for bundles from conda-forge."""

    def __init__(self, cache: Path) -> None:
        self._index_cache = cache / "index" / "conda"
        self._channel_url = ""

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        packages = self._solve(bundle, launcher)
        if not bundle.no_deps:
            return packages
        return [package for package in packages if _contains_any(package.name, bundle.no_deps)]

    def download(
        self, package: Package, destination: Path, launcher: Launcher, progress: ProgressCallback
    ) -> None:
        if not self._channel_url:
            arguments = {"channel": _get_channel()}
            answer = self._run_child("finding conda-forge", "locate_channel", arguments, launcher)
            self._channel_url = answer.url
        url = f"{self._channel_url}/{package.subdir}/{package.file}"
        web.download_file(url, destination, launcher, progress)

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        # rattler's package cache lies inside the folder, so nothing half-extracted can outlive it.
        package_cache = folder / ".extracted"
        arguments = {
            "files": files,
            "prefix": folder,
            "platform": bundle.platform,
            "cache": package_cache,
        }
        self._run_child(f"unpacking {bundle.name}", "install", arguments, launcher)
        remove_path(package_cache)

    def _solve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        """Return the packages that a bundle's specs name, with all their dependencies."""
        specs = []
        virtual_versions = {}
        for spec in bundle.specs:
            if spec.startswith(_VIRTUAL_PREFIX):
                name, version = spec.split("=")
                virtual_versions[name] = version
            else:
                specs.append(spec)

        arguments = {
            "channel": _get_channel(),
            "specs": specs,
            "platform": bundle.platform,
            "virtual_versions": _get_default_virtual_versions(bundle.platform) | virtual_versions,
            "detect_host": not virtual_versions,
            "cache": self._index_cache,
        }
        description = f"looking up {bundle.name} on conda-forge"
        answer = self._run_child(description, "solve", arguments, launcher)
        if answer.unsolvable is None:
            return answer.packages

        launcher.log.add_line(answer.unsolvable)
        unknown = _UNKNOWN_PACKAGE.search(answer.unsolvable)
        missing_name = unknown["name"] if unknown else bundle.name
        raise NotInRegistry(f"conda-forge has no {missing_name} for {bundle.platform}")

    def _run_child(
        self, description: str, action: str, arguments: Mapping[str, object], launcher: Launcher
    ) -> _RattlerAnswer:
        """Call the function of conda_child.py that `action` names, with these keyword arguments."""
        request = json.dumps({"action": action, "arguments": arguments}, default=str)
        self._index_cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._index_cache) as folder:
            request_file = Path(folder, "request.json")
            answer_file = Path(folder, "answer.json")
            write_atomic(request_file, request)
            run_client(
                description,
                [sys.executable, "-P", _CHILD_SCRIPT, request_file, answer_file],
                launcher,
                cwd=self._index_cache,
                extra_env={},
            )
            return msgspec.json.decode(answer_file.read_bytes(), type=_RattlerAnswer)


def _contains_any(name: str, parts: Sequence[str]) -> bool:
    return any(part in name for part in parts)


def _get_default_virtual_versions(conda_platform: str) -> dict[str, str]:
    """Return the virtual packages that the solver is to assume on a platform, such as `win-64`."""
    systems = {platform.conda: platform.system for platform in PLATFORMS.values()}
    return systems[conda_platform].conda_virtual_packages


def _get_channel() -> str:
    """Return the channel to use: conda-forge, at the user's mirror for conda if there is one."""
    channel = os.environ.get("MANYCELL_CONDA_CHANNEL")
    if channel:
        return channel
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS") or _read_condarc_mirror()
    if mirror:
        return f"{mirror.rstrip('/')}/conda-forge"
    return "conda-forge"


def _read_condarc_mirror() -> str | None:
    """Return the `channel_alias` of the user's .condarc, if that can be read and has one."""
    file = Path(os.environ.get("CONDARC") or Path.home() / ".condarc")
    try:
        settings = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError):
        return None
    if not isinstance(settings, dict):
        return None
    return settings.get("channel_alias")
