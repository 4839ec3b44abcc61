"""conda-forge, through py-rattler."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import yaml

from manycell.platforms.platform import PLATFORMS
from manycell.provision import web
from manycell.provision.bundle import Bundle, Package, Progress
from manycell.provision.limits import download_seconds
from manycell.system.errors import Unavailable
from manycell.system.files import remove
from manycell.system.process import Launcher, environment

CHILD = Path(__file__).with_name("conda_child.py")


def channel() -> str:
    """conda-forge, at the mirror that the user has set up for conda if there is one."""
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    with suppress(OSError, yaml.YAMLError, AttributeError):
        settings = Path(os.environ.get("CONDARC") or Path.home() / ".condarc").read_bytes()
        alias = alias or yaml.safe_load(settings).get("channel_alias")
    usual = f"{alias.rstrip('/')}/conda-forge" if alias else "conda-forge"
    return os.environ.get("MANYCELL_CONDA_CHANNEL") or usual


class Conda:
    def __init__(self, cache: Path) -> None:
        self._cache = cache / "index" / "conda"
        self._url = ""

    def _ask(self, what: str, launcher: Launcher, **request: object) -> Any:
        self._cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._cache) as folder:
            (file := Path(folder, "request.json")).write_text(
                json.dumps(request, default=str), "utf-8"
            )
            launcher.check(
                what,
                [sys.executable, "-P", CHILD, file],
                env=environment.for_registries(),
                cwd=self._cache,
                timeout=download_seconds(),
            )
            return json.loads(file.with_name("answer.json").read_text("utf-8"))

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        systems = {platform.conda: platform.system for platform in PLATFORMS.values()}
        answer = self._ask(
            f"looking up {bundle.name} on conda-forge",
            launcher,
            action="solve",
            channel=channel(),
            specs=bundle.specs,
            platform=bundle.platform,
            system=systems[bundle.platform].conda_virtual,
            cache=self._cache,
        )
        if "unsolvable" in answer:
            launcher.log.note(answer["unsolvable"])
            absent = re.search(r"No candidates were found for ([\w.-]+) \*", answer["unsolvable"])
            name = absent[1] if absent else bundle.name
            raise Unavailable(f"conda-forge has no {name} for {bundle.platform}")
        return msgspec.convert(answer["packages"], list[Package])

    def download(self, package: Package, to: Path, launcher: Launcher, progress: Progress) -> None:
        if not self._url:
            found = self._ask("finding conda-forge", launcher, action="locate", channel=channel())
            self._url = found["url"].rstrip("/")
        web.download(f"{self._url}/{package.subdir}/{package.file}", to, launcher, progress)

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        # A package cache of its own: nothing half-extracted can outlive this folder.
        extracted = folder / ".extracted"
        self._ask(
            f"unpacking {bundle.name}",
            launcher,
            action="install",
            files=files,
            prefix=folder,
            platform=bundle.platform,
            cache=extracted,
        )
        remove(extracted)
