"""The build system `cmake`, which builds with Ninja."""

from collections.abc import Mapping
from pathlib import Path

from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem
from manycell.builders.cmake import OLD_PROJECT_VARIABLES, file_api, toolchain
from manycell.builders.cmake.presets import read_preset
from manycell.builders.environment import BuildEnvironment
from manycell.builders.ninja.rebuild import NinjaProject, build_with_ninja
from manycell.builders.tools import CMAKE, NINJA
from manycell.host import machine
from manycell.provision.layout import ensure_client_folder
from manycell.system.keys import compute_key, identify_file
from manycell.system.process import Argv


class CMake(BuildSystem):
    """A build that CMake configures and Ninja carries out."""

    tools = (CMAKE, NINJA)
    keeps_times = False

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        cmake = CMAKE.ensure_available(steps.provisioner)
        ninja = NINJA.ensure_available(steps.provisioner)
        env = OLD_PROJECT_VARIABLES | build.compute_variables(tools=[cmake, ninja])
        _add_ccache_variables(env, steps)
        preset = read_preset(cmake, env, steps)
        options = combine_cmake_options(build, ninja, preset.options)
        project = _CMakeProject(
            build=build,
            ninja=ninja,
            env=preset.env | env,
            tools_key=compute_key(identify_file(cmake)),
            settings_key=compute_key(options, preset.env),
            cmake=cmake,
            options=options,
        )
        return build_with_ninja(project, steps)


class _CMakeProject(NinjaProject, frozen=True, kw_only=True):
    """CMake's part in a build with Ninja."""

    cmake: Path
    options: dict[str, str]
    """The variables for CMake's cache."""

    def prepare_configure_command(self, *, is_new_tree: bool) -> Argv:
        folders = self.build.folders
        command: list[str | Path] = [self.cmake, "-GNinja", "--no-warn-unused-cli"]
        if is_new_tree:
            file_api.request_target_list(folders.build_tree)
            toolchain_file = toolchain.write_toolchain_file(self.build, with_emulator=True)
            toolchain.write_inner_toolchain_file(self.build, toolchain_file)
            options = self.options | {"CMAKE_TOOLCHAIN_FILE": toolchain_file.as_posix()}
            command += [f"-D{name}={value}" for name, value in options.items()]
        return [*command, "-S", folders.source, "-B", folders.build_tree]

    def list_binaries(self) -> list[Path]:
        return file_api.list_cmake_binaries(self.build.folders.build_tree)

    def list_test_targets(self) -> list[str]:
        return file_api.list_unbuilt_test_targets(self.build.folders.build_tree)


def _add_ccache_variables(env: dict[str, str], steps: BuildSteps) -> None:
    if machine.find_host_tool("ccache"):
        ccache_folder = ensure_client_folder(steps.provisioner.store.cache, "ccache")
        env.setdefault("CCACHE_DIR", str(ccache_folder))


def combine_cmake_options(
    build: BuildEnvironment, ninja: Path, preset_options: Mapping[str, str]
) -> dict[str, str]:
    """Return the variables for CMake's cache: the defaults, the preset's, then the settings'."""
    options = {"CMAKE_BUILD_TYPE": build.build_type.cmake, "CMAKE_MAKE_PROGRAM": ninja.as_posix()}
    ccache = machine.find_host_tool("ccache")
    if ccache:
        options["CMAKE_C_COMPILER_LAUNCHER"] = ccache.as_posix()
        options["CMAKE_CXX_COMPILER_LAUNCHER"] = ccache.as_posix()

    options |= preset_options
    if build.settings.type:
        options["CMAKE_BUILD_TYPE"] = build.build_type.cmake
    options |= build.compilers.cmake
    options |= build.settings.options
    return options
