"""Programs that the host runs as they are."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Supplies
from manycell.runtimes.base import PythonSource, Runtime
from manycell.system.errors import Unavailable
from manycell.system.process import probe

USUAL_PYTHON = "3.11"
_QUESTION = "import sys; print('%d.%d' % sys.version_info[:2], sys.maxsize > 2**32, sys.executable)"


@dataclass(frozen=True)
class Native:
    platform: Platform
    name = "native"
    slowdown = 1
    emulated = False
    needs = ()

    def bundles(self) -> list[Bundle]:
        return []

    def prepare(self, supplies: Supplies, work: Path) -> Runtime:
        return Runtime(self.platform)

    def python(self, version: str | None) -> PythonSource:
        own_version = "{}.{}".format(*sys.version_info)
        own_bits = 64 if sys.maxsize > 2**32 else 32
        if version in (None, own_version) and self.platform.bits == own_bits:
            return PythonSource(Path(getattr(sys, "_base_executable", sys.executable)).resolve())
        return self._installed(version) or from_conda(self.platform, version)

    def _installed(self, version: str | None) -> PythonSource | None:
        """One on PATH, or one that Windows' launcher knows. A pyenv shim may answer nothing."""
        tag = f"-{version or 3}{'-32' if self.platform.bits == 32 else ''}"
        names = [f"python{version}", *(["python"] if os.name == "nt" else [])]
        on_path: list[tuple[str | None, list[str]]] = [
            (shutil.which(name, path=it), []) for name in names for it in os.get_exec_path()
        ]
        for program, options in [*on_path, (shutil.which("py"), [tag])]:
            if program and machine.uses_host_tools():
                found, wide, path = f"{probe([program, *options, '-c', _QUESTION])}  ".split(" ", 2)
                if version in (None, found) and wide == str(self.platform.bits == 64):
                    return PythonSource(Path(path.strip()).resolve())
        return None


def from_conda(platform: Platform, version: str | None) -> PythonSource:
    if platform.bits == 32:
        raise Unavailable(
            f"no registry has a 32-bit Python for {platform.os}. Download the 32-bit embeddable "
            "package from python.org, and add an override with `interpreter: {archive: FILE.zip, "
            "sha256: ...}`"
        )
    version = version or USUAL_PYTHON
    bundle = Bundle(
        f"Python {version} ({platform.os})", "conda", (f"python={version}",), platform.conda
    )
    return PythonSource(bundle=bundle, globs=("python.exe", f"bin/python{version}"))
