"""Installing Python packages for a target, for which PyPI may have no wheels."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name

from manycell.host import machine
from manycell.provision import debian, sysroot, uv
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Supplies
from manycell.pyenv import launchers
from manycell.pyenv.interpreter import Python
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import write_atomic
from manycell.system.process.launcher import Argv

_NO_WHEEL = re.compile(
    r"(?:[Ww]heels are required for|[Ww]heels are available for|wheels? for) `([\w.-]+)`"
    r"|([\w.-]+)\S*\s+ha(?:s|ve)\s+no\s+(?:usable\s+)?wheels"
)
_DEBIAN_NAMES = {"pyyaml": "yaml", "pillow": "pil", "scikit-learn": "sklearn", "pyzmq": "zmq"}


@dataclass
class Installer:
    python: Python
    venv: Path
    supplies: Supplies
    root: Path
    build_env: Mapping[str, str]
    """For packages that have to be compiled."""
    any_version: bool = False
    """Whether Debian's package may stand in even if its version is not the one asked for."""
    libraries: list[Path] = field(default_factory=list)
    """Folders with the libraries that Debian's packages need."""
    _from_source: list[str] = field(default_factory=list)

    def uv(self, what: str, action: str, arguments: Argv) -> str:
        store, platform = self.supplies.store, self.python.runtime.platform
        target = ["--python", str(self.python.in_venv(self.venv))]
        if not self.python.runs_on_host:
            target = [f"--python-platform={platform.processor}-pc-windows-msvc"]
            target += [f"--python-version={self.python.traits.version}"]
            if action == "install":
                target += ["--target", str(self.python.site_packages(self.venv))]
        output = uv.run(
            what,
            [
                "pip",
                action,
                *(["--link-mode=copy"] if action == "install" else []),
                *arguments,
                *target,
            ],
            self.supplies.launcher,
            cache=store.cache,
            cwd=self.root,
            offline=store.offline,
            env=dict(self.build_env) if self.python.runs_on_host else {},
        )

        if action == "install" and not self.python.runs_on_host:
            launchers.write_all(
                self.python.site_packages(self.venv), self.python.in_venv(self.venv), platform.bits
            )
        return output

    def install(self, arguments: Argv) -> None:
        """On a foreign target: a wheel, or else Debian's package, and only then a build."""
        platform, tried = self.python.runtime.platform, set()
        wheels_first = platform.os == "linux" and platform != machine.host()
        loosened: list[str] = []
        while True:
            options = ["--only-binary=:all:"] if wheels_first else []
            options += [f"--override={(self.venv / 'loosened.txt').as_uri()}"] if loosened else []
            options += [f"--no-binary={name}" for name in self._from_source]
            try:
                self.uv("installing packages", "install", [*options, *arguments])
                return
            except StageError as error:
                match = _NO_WHEEL.search(error.output)
                name = canonicalize_name(match[1] or match[2]) if match else None
                if name in tried and self.any_version and name not in loosened:
                    loosened.append(str(name))
                    write_atomic(self.venv / "loosened.txt", "\n".join(loosened))
                    self.supplies.launcher.log.note(f"building with the {name} that is to be had")
                    continue
                if not name or name in tried or not wheels_first:
                    raise self._explained(error, name) from None
                tried.add(name)
                if not self._take_from_debian(name):
                    self._from_source.append(name)

    def _explained(self, error: StageError, lacking: str | None) -> StageError:
        platform = self.python.runtime.platform
        built = re.search(r"Failed to (?:download and )?build `([\w.-]+)", error.output)
        if platform == machine.host() or not (name := lacking or (built and built[1])):
            return error
        return StageError(
            f"PyPI has no fitting wheel of {name} for {platform} and Python "
            f"{self.python.traits.minor}, and neither Debian's package nor a build could stand in. "
            "Loosen its version, or leave it out of this cell's `deps`",
            error.output,
        )

    def _take_from_debian(self, name: str) -> bool:
        platform = self.python.runtime.platform
        package = f"python3-{_DEBIAN_NAMES.get(name, name.removeprefix('python-'))}"
        present = (*sysroot.UNUSED, "libc6", "python3", "python3.[0-9]*", "libpython3*")
        try:
            folder = self.supplies.get(
                Bundle(package, "debian", (package,), platform.debian, without=present)
            )
        except Unavailable:
            return False
        self.supplies.launcher.log.note(f"PyPI has no wheel of {name}; taking Debian's {package}")
        site = self.python.site_packages(self.venv)
        shutil.copytree(
            folder / "usr/lib/python3/dist-packages",
            site,
            dirs_exist_ok=True,
            ignore_dangling_symlinks=True,
        )
        self.libraries += debian.library_folders(folder, platform)
        return True

    def installed(self) -> list[str]:
        """What came from an index, as `name==version`."""
        site = self.python.site_packages(self.venv)
        return sorted(
            "==".join(entry.removesuffix(".dist-info").split("-"))
            for entry in os.listdir(site)
            if entry.endswith(".dist-info")
            and (site / entry / "INSTALLER").exists()
            and not (site / entry / "direct_url.json").exists()
        )
