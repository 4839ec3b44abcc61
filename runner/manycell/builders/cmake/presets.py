"""Reading a CMake configure preset, without the parts that the cell chooses for itself."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from manycell.builders.base import BuildSteps
from manycell.system.errors import StageError
from manycell.system.process import Argv

_TIMEOUT_SECONDS = 600
_MAX_MESSAGE_LENGTH = 500

# A line such as `  CMAKE_BUILD_TYPE:STRING="Debug"`, with or without the type.
_ASSIGNMENT = re.compile(r'(?m)^  (?P<name>[^\s:=]+)(?::\w+)?="(?P<value>.*)"\r?$')
_CHOSEN_BY_CELL = re.compile(
    r"CMAKE_(\w+_COMPILER(_TARGET)?|TOOLCHAIN_FILE|MAKE_PROGRAM|SYSROOT|SYSTEM_\w+|GENERATOR\w*"
    r"|CONFIGURATION_TYPES|OSX_ARCHITECTURES)|CC|CXX|FC|PATH"
)
# CMake starts each of these options from an environment variable.
_FLAG_VARIABLES_BY_OPTION = {
    "CMAKE_C_FLAGS": "CFLAGS",
    "CMAKE_CXX_FLAGS": "CXXFLAGS",
    "CMAKE_Fortran_FLAGS": "FFLAGS",
    "CMAKE_CUDA_FLAGS": "CUDAFLAGS",
    "CMAKE_EXE_LINKER_FLAGS": "LDFLAGS",
    "CMAKE_SHARED_LINKER_FLAGS": "LDFLAGS",
    "CMAKE_MODULE_LINKER_FLAGS": "LDFLAGS",
}


class Preset(Struct, frozen=True):
    """What a cell takes from a preset."""

    options: dict[str, str]
    """The variables for CMake's cache."""
    env: dict[str, str]


def read_preset(cmake: Path, env: Mapping[str, str], steps: BuildSteps) -> Preset:
    """Return the preset that `build: preset` names, or an empty one if it names none."""
    if not steps.build.settings.preset:
        return Preset(options={}, env={})
    listing = _run_preset_listing(cmake, env, steps)
    options_text, _, env_text = listing.partition("Preset environment variables:")
    options = _parse_preset_assignments(options_text)
    preset_env = _parse_preset_assignments(env_text)

    # Such an option hides the environment variable, which has the cell's flags. So it gets both.
    for option, variable in _FLAG_VARIABLES_BY_OPTION.items():
        preset_flags = options.get(option, preset_env.get(variable))
        if preset_flags:
            cell_flags = env.get(variable, "")
            options[option] = f"{preset_flags} {cell_flags}".strip()
    for variable in _FLAG_VARIABLES_BY_OPTION.values():
        preset_env.pop(variable, None)
    return Preset(options=options, env=preset_env)


def _run_preset_listing(cmake: Path, env: Mapping[str, str], steps: BuildSteps) -> str:
    """Return CMake's listing of the preset, with its includes, parents and macros resolved."""
    folders = steps.build.folders
    preset_name = steps.build.settings.preset
    # With -N, CMake configures nothing.
    command: Argv = [cmake, f"--preset={preset_name}", "-N", "-B", folders.work / "tmp/preset"]
    launcher = steps.provisioner.launcher
    result = launcher.run(command, env=env, cwd=folders.source, timeout=_TIMEOUT_SECONDS)
    if not result.ok:
        one_line = " ".join(result.output.split())
        reason = one_line.removeprefix("CMake Error: ")[:_MAX_MESSAGE_LENGTH]
        raise StageError(f"{reason}. Correct `build: preset`", result.output)
    return result.output


def _parse_preset_assignments(text: str) -> dict[str, str]:
    """Return the variables in a part of the listing, except those that the cell chooses."""
    variables = {}
    for match in _ASSIGNMENT.finditer(text):
        if not _CHOSEN_BY_CELL.fullmatch(match["name"]):
            variables[match["name"]] = match["value"]
    return variables
