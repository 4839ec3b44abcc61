"""Building with Meson, which gets a machine file that is written for the cell."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem, MesonContext
from manycell.builders.environment import BuildEnvironment
from manycell.builders.ninja.rebuild import NinjaProject, build_with_ninja
from manycell.builders.tools import MESON, NINJA
from manycell.system.files import write_atomic
from manycell.system.process import Argv

_MESON_NAMES_BY_ROLE = {
    "cxx": "cpp",
    "c": "c",
    "fortran": "fortran",
    "ar": "ar",
    "ranlib": "ranlib",
    "strip": "strip",
    "windres": "windres",
    "llvm-lib": "ar",
    "llvm-rc": "windres",
}
_LANGUAGES_BY_VARIABLE = {
    "CFLAGS": "c",
    "CXXFLAGS": "cpp",
    "FFLAGS": "fortran",
    "CUDAFLAGS": "cuda",
}
# The endings of target types such as "shared library".
_BINARY_TARGET_TYPES = ("library", "module", "executable")

# Meson is started through a script, which Ninja starts again when a meson.build changes.
_START_SCRIPT = """import sys
sys.path.insert(0, {folder!a})
from mesonbuild.mesonmain import main
sys.exit(main())
"""

_MachineValue = bool | str | Path | list[str]


class Meson(BuildSystem):
    """A build that Meson configures and Ninja carries out."""

    tools = (MESON, NINJA)
    keeps_times = False

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        meson_package = MESON.ensure_available(steps.provisioner)
        ninja = NINJA.ensure_available(steps.provisioner)
        script_text = _START_SCRIPT.format(folder=str(meson_package.parent))
        script_folder = steps.provisioner.ensure_scripts("meson", {"meson.py": script_text})
        start_script = script_folder / "meson.py"
        meson_command: Argv = [sys.executable, start_script]

        project = _MesonProject(
            build=build,
            ninja=ninja,
            env=drop_flag_variables(build, build.compute_variables(tools=[ninja])),
            tools_key=str(start_script),
            meson_command=meson_command,
        )
        output = build_with_ninja(project, steps)
        return replace(output, meson_context=MesonContext(command=meson_command, ninja=ninja))


class _MesonProject(NinjaProject, frozen=True, kw_only=True):
    """Meson's part in a build with Ninja."""

    meson_command: Argv

    def prepare_configure_command(self, *, is_new_tree: bool) -> Argv:
        build = self.build
        if is_new_tree:
            options = prepare_setup_options(build)
            options += [f"-D{name}={value}" for name, value in build.settings.options.items()]
        else:
            options = ["--reconfigure"]
        folders = build.folders
        return [*self.meson_command, "setup", *options, folders.build_tree, folders.source]

    def list_binaries(self) -> list[Path]:
        targets_file = self.build.folders.build_tree / "meson-info/intro-targets.json"
        binaries = []
        for target in json.loads(targets_file.read_bytes()):
            if target["type"].endswith(_BINARY_TARGET_TYPES):
                binaries.append(Path(target["filename"][0]))
        return [file for file in binaries if file.exists()]

    def list_test_targets(self) -> list[str]:
        return ["meson-test-prereq"]


def drop_flag_variables(build: BuildEnvironment, env: Mapping[str, str]) -> dict[str, str]:
    """Return an environment without CFLAGS and its like.

    The machine file has the flags, and Meson would add those of the environment a second time.
    """
    flag_variables = build.compute_flags()
    return {name: value for name, value in env.items() if name not in flag_variables}


def prepare_setup_options(build: BuildEnvironment) -> list[str]:
    """Write the cell's machine file, and return the options that set Meson up for the cell."""
    machine_file = build.folders.build_tree / "manycell-machine.ini"
    write_atomic(machine_file, _format_machine_file(build))
    option = "--cross-file" if build.needs_own_libraries else "--native-file"
    return [f"{option}={machine_file}", *list_build_type_options(build)]


def list_build_type_options(build: BuildEnvironment) -> list[str]:
    """Return Meson's options for the settings `type` and `asserts`."""
    options = [f"-Dbuildtype={build.build_type.meson}"]
    if build.settings.asserts is not None:
        options.append("-Db_ndebug=false" if build.settings.asserts else "-Db_ndebug=true")
    return options


def _format_machine_file(build: BuildEnvironment) -> str:
    text = _format_section("binaries", _describe_programs(build))
    text += _format_section("built-in options", _describe_flags(build))
    if build.needs_own_libraries:
        # Meson's "host machine" is the one that runs the built code.
        text += _format_section("host_machine", _describe_platform(build))
        # Not every other platform needs an emulator: 64-bit Windows runs 32-bit programs itself.
        runs_directly = build.runtime is not None and not build.runtime.emulator
        text += _format_section("properties", {"needs_exe_wrapper": not runs_directly})
    return text


def _describe_programs(build: BuildEnvironment) -> dict[str, _MachineValue]:
    tools = build.compilers.tools
    programs: dict[str, _MachineValue] = {}
    for role, meson_name in _MESON_NAMES_BY_ROLE.items():
        if role in tools:
            programs[meson_name] = tools[role]
    if build.nvcc:
        programs["cuda"] = build.nvcc
    if build.driver_python and not build.needs_own_libraries:
        # Meson would take the Python that runs it, and not the one on PATH.
        programs["python"] = build.driver_python
    if build.needs_own_libraries:
        programs["pkg-config"] = "pkg-config"
        if build.runtime and build.runtime.emulator:
            programs["exe_wrapper"] = build.runtime.emulator
    return programs


def _describe_flags(build: BuildEnvironment) -> dict[str, _MachineValue]:
    flags = build.compute_flags()
    if build.toolkit:
        flags["CUDAFLAGS"].append(f"-ccbin={build.compilers.tools['cxx']}")
        flags["CUDAFLAGS"] += build.toolkit.list_architecture_flags(
            build.settings.cuda_architectures
        )
    options: dict[str, _MachineValue] = {}
    for variable, language in _LANGUAGES_BY_VARIABLE.items():
        options[f"{language}_args"] = flags[variable]
        if language != "cuda":
            options[f"{language}_link_args"] = flags["LDFLAGS"]
    return options


def _describe_platform(build: BuildEnvironment) -> dict[str, _MachineValue]:
    platform = build.platform
    return {
        "system": platform.system.meson,
        "cpu_family": platform.meson,
        "cpu": platform.processor,
        "endian": platform.byte_order,
    }


def _format_section(title: str, entries: Mapping[str, _MachineValue]) -> str:
    text = f"[{title}]\n"
    for name, value in entries.items():
        text += f"{name} = {_format_meson_value(value)}\n"
    return text


def _format_meson_value(value: _MachineValue) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list):
        items = ", ".join(_format_meson_value(item) for item in value)
        return f"[{items}]"
    text = value.as_posix() if isinstance(value, Path) else value
    # A machine file knows no escapes, but a string in three quotes can hold a quote.
    if "'" in text:
        return f"'''{text}'''"
    return f"'{text}'"
