"""MinGW for build backends that run in a Windows Python.

Under Wine the compilers are still the host's. A small .exe stands in for each, and passes the
command to forward.py, which translates the paths.
"""

import json
import shutil
import sys
from pathlib import Path

from manycell.build.job import Job, join
from manycell.host import machine
from manycell.pyenv.virtualenvs import Venv
from manycell.system.files import sha256, write_atomic

_HERE = Path(__file__).parent


def for_mingw(job: Job, venv: Venv, env: dict[str, str], first: list[str]) -> dict[str, str]:
    """setuptools gives MinGW none of CFLAGS, so the flags go another way, with `first` in front."""
    runtime, flags = venv.python.runtime, job.flags()
    env = {name: value for name, value in env.items() if name not in flags}
    sections = (f"[{name}]\ncompiler = mingw32\n" for name in ("build", "build_ext", "config"))
    write_atomic(settings := job.tree / "setuptools.cfg", "".join(sections))
    env["DIST_EXTRA_CONFIG"] = runtime.path(settings)
    # pyconfig.h defines it for MSVC alone, and would take size_t for 32 bits without it.
    wide = ["-DMS_WIN64="] if job.platform.bits == 64 else []
    for name in ("CFLAGS", "CXXFLAGS"):
        flags[name] = [*first, *wide, *flags[name]]
    if venv.python.runs_on_host:
        for tool, name in (("CC", "CFLAGS"), ("CXX", "CXXFLAGS")):
            env[tool] = join([env[tool], *flags[name], *flags["LDFLAGS"]])
        return env
    runtime.add_libraries(env, [_stand_ins(job)])
    return env | {
        "MANYCELL_FORWARD_PYTHON": sys.executable,
        "MANYCELL_FORWARD_SCRIPT": str(_HERE / "forward.py"),
        "MANYCELL_FORWARD_FLAGS": json.dumps(flags),
        "CMAKE_GENERATOR": "Ninja",
    }


def _stand_ins(job: Job) -> Path:
    names = [path.name for path in job.compilers.c.parent.iterdir() if path.name[0] != "."]
    names += ["git"] if machine.program("git") else []

    def make(folder: Path) -> None:
        first = folder / "forward.exe"
        command: list[str | Path] = [
            job.compilers.c,
            "-O1",
            "-municode",
            _HERE / "forward.c",
            "-o",
            first,
        ]
        job.supplies.launcher.check("compiling the forwarder", command, env=job.env, cwd=folder)
        for name in names:
            shutil.copy(first, folder / f"{name}.exe")

    inputs = (job.compilers.key, sorted(names), sha256(_HERE / "forward.c"))
    return job.supplies.derive("forward", inputs, make)
