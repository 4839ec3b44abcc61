"""A CMake configure preset, without what is the cell's to choose."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from manycell.builders.base import BuildSteps
from manycell.builders.environment import BuildEnvironment
from manycell.system.errors import StageError
from manycell.system.process import Argv

_THE_CELLS = re.compile(
    r"CMAKE_(\w+_COMPILER(_TARGET)?|TOOLCHAIN_FILE|MAKE_PROGRAM|SYSROOT|SYSTEM_\w+|GENERATOR\w*"
    r"|CONFIGURATION_TYPES|OSX_ARCHITECTURES)|CC|CXX|FC|PATH"
)
# A variable of the cache would hide the one in the environment, which has the cell's flags.
_FLAGS = {
    "CMAKE_C_FLAGS": "CFLAGS",
    "CMAKE_CXX_FLAGS": "CXXFLAGS",
    "CMAKE_Fortran_FLAGS": "FFLAGS",
    "CMAKE_CUDA_FLAGS": "CUDAFLAGS",
    **{f"CMAKE_{kind}_LINKER_FLAGS": "LDFLAGS" for kind in ("EXE", "SHARED", "MODULE")},
}


class Preset(NamedTuple):
    options: dict[str, str]
    env: dict[str, str]


def read(cmake: Path, build: BuildEnvironment, env: Mapping[str, str], steps: BuildSteps) -> Preset:
    """CMake itself resolves includes, inheritance and macros. With -N it configures nothing."""
    if not (name := build.settings.preset):
        return Preset({}, {})
    command: Argv = [cmake, f"--preset={name}", "-N", "-B", build.folders.work / "tmp/preset"]
    done = steps.provisioner.launcher.run(command, env=env, cwd=build.folders.source, timeout=600)
    if not done.ok:
        words = " ".join(done.output.split()).removeprefix("CMake Error: ")[:500]
        raise StageError(f"{words}. Correct `build: preset`", done.output)
    cache, _, variables = done.output.partition("Preset environment variables:")
    options = _assignments(cache)
    own = _assignments(variables)
    for option, variable in _FLAGS.items():
        if given := options.get(option, own.get(variable)):
            options[option] = f"{given} {env.get(variable, '')}".strip()
    return Preset(options, {name: own[name] for name in own if name not in _FLAGS.values()})


def _assignments(text: str) -> dict[str, str]:
    found = re.findall(r'(?m)^  ([^\s:=]+)(?::\w+)?="(.*)"\r?$', text)
    return {name: value for name, value in found if not _THE_CELLS.fullmatch(name)}
