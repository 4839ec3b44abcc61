"""The host's compilers, for a build backend that runs under Wine.

A small .exe stands in for each, and passes the command to forward.py, which translates the paths.
"""

import json
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from manycell.provision.provisioner import Provisioner
from manycell.system.files import read_text
from manycell.system.keys import compute_sha256
from manycell.system.process import Argv
from manycell.toolchains.base import Compilers

_SOURCE = Path(__file__).with_name("forward.c")
_DROPPED = "dropped-flags.txt"


def variables(flags: Mapping[str, list[str]], folder: Path) -> dict[str, str]:
    return {
        "MANYCELL_FORWARD_PYTHON": sys.executable,
        "MANYCELL_FORWARD_SCRIPT": str(_SOURCE.with_suffix(".py")),
        "MANYCELL_FORWARD_FLAGS": json.dumps(flags),
        "MANYCELL_FORWARD_DROPPED": str(folder / _DROPPED),
        "CMAKE_GENERATOR": "Ninja",
    }


def dropped_flags(folder: Path) -> list[str]:
    file = folder / _DROPPED
    return list(dict.fromkeys(read_text(file).splitlines())) if file.exists() else []


def stand_ins(
    compilers: Compilers, tools: Iterable[str], provisioner: Provisioner, env: Mapping[str, str]
) -> Path:
    names = [path.name for path in compilers.plain.c.parent.iterdir() if path.name[0] != "."]
    names += [name for name in ("git", "make", *tools) if shutil.which(name, path=env.get("PATH"))]

    def make(folder: Path) -> None:
        command: Argv = [compilers.plain.c, "-O1", "-municode", _SOURCE, "-o", "forward.exe"]
        provisioner.launcher.check_output("compiling the forwarder", command, env=env, cwd=folder)
        for name in names:
            shutil.copy(folder / "forward.exe", folder / f"{name}.exe")

    return provisioner.derive_folder(
        "forward", (compilers.key, sorted(names), compute_sha256(_SOURCE)), make, version=1
    )
