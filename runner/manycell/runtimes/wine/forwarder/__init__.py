"""Lets a build backend that runs under Wine call the host's compilers.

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

_WINDOWS_SIDE = Path(__file__).with_name("forward.c")
_HOST_SIDE = Path(__file__).with_name("forward.py")
_DROPPED_FLAGS_FILE = "dropped-flags.txt"


def make_forwarder_variables(flags: Mapping[str, list[str]], folder: Path) -> dict[str, str]:
    """Return the variables that the forwarder needs.

    `flags` has the cell's CFLAGS and the like. The flags that it drops are noted in `folder`.
    """
    return {
        "MANYCELL_FORWARD_PYTHON": sys.executable,
        "MANYCELL_FORWARD_SCRIPT": str(_HOST_SIDE),
        "MANYCELL_FORWARD_FLAGS": json.dumps(flags),
        "MANYCELL_FORWARD_DROPPED": str(folder / _DROPPED_FLAGS_FILE),
        "CMAKE_GENERATOR": "Ninja",
    }


def read_dropped_flags(folder: Path) -> list[str]:
    """Return the flags of MSVC's that a build gave and gcc has no counterpart for, each once."""
    file = folder / _DROPPED_FLAGS_FILE
    if not file.exists():
        return []
    return list(dict.fromkeys(read_text(file).splitlines()))


def build_stand_ins(
    compilers: Compilers, tools: Iterable[str], provisioner: Provisioner, env: Mapping[str, str]
) -> Path:
    """Return a folder with an .exe for each compiler, and for those `tools` that are on PATH."""
    compiler = compilers.without_cell_changes.c
    names = [path.name for path in compiler.parent.iterdir() if not path.name.startswith(".")]
    for name in ("git", "make", *tools):
        if shutil.which(name, path=env.get("PATH")):
            names.append(name)

    def compile_and_copy(folder: Path) -> None:
        # cl's linker finds a `wmain` by itself.
        options = [] if compilers.stands_in_for_cl else ["-municode"]
        command: Argv = [compiler, "-O1", *options, _WINDOWS_SIDE, "-o", "forward.exe"]
        provisioner.launcher.check_output("compiling the forwarder", command, env=env, cwd=folder)
        for name in names:
            shutil.copy(folder / "forward.exe", folder / f"{name}.exe")

    inputs = (compilers.key, sorted(names), compute_sha256(_WINDOWS_SIDE))
    return provisioner.derive_folder("forward", inputs, compile_and_copy, version=1)
