"""What one cell's build is given: its folders, tools, flags and variables."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from manycell.builders.external_files import stamp_external_files
from manycell.config.settings import BuildSettings
from manycell.config.shapes import split_words
from manycell.driver import nvcc
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.native_deps import SearchPaths
from manycell.runtimes.base import Runtime
from manycell.system.errors import StageError
from manycell.system.keys import compute_key
from manycell.system.process import environment
from manycell.toolchains.base import Compilers
from manycell.toolchains.cuda import Toolkit
from manycell.toolchains.dialects import BUILD_TYPES, BuildType, Dialect, expand_flag_template
from manycell.toolchains.nvcc_flags import list_nvcc_flags
from manycell.workspace.folders import CellFolders

_FLAG_VARIABLES = ("CFLAGS", "CXXFLAGS", "FFLAGS", "CUDAFLAGS", "LDFLAGS")
_VARIABLES_WITH_ASSERT_FLAGS = ("CFLAGS", "CXXFLAGS", "CUDAFLAGS")
_VARIABLES_WITH_LEADING_FLAGS = ("CFLAGS", "CXXFLAGS", "FFLAGS")

_BUILD_VERSION = 1
"""Increase this when a change to a builder makes the files of earlier builds unfit to keep."""


class BuildEnvironment(Struct, frozen=True):
    """The settings, folders and tools of one cell's build, whichever build system it has."""

    settings: BuildSettings
    platform: Platform
    folders: CellFolders
    compilers: Compilers
    dialect: Dialect
    toolkit: Toolkit | None
    """The CUDA toolkit, in a cell that has one."""
    runtime: Runtime | None
    """What starts the cell's programs, unless this host cannot."""
    deps: SearchPaths
    """The folders of the `native_deps`."""
    env: Mapping[str, str]
    """The cell's variables, before the build's flags and tools are added."""
    chosen_env: Mapping[str, str]
    """The part of `env` that the settings and the axes give."""
    axis_flags: Sequence[str] = ()
    """The flags that the cell's axes add, both for compiling and for linking."""
    spelt_nvcc_flags: str = ""
    """The matrix's flags for nvcc, as a part of its variable NVCC_APPEND_FLAGS."""
    host_nvcc_folders: Sequence[str] = ()
    """The folders of the user's PATH that have an nvcc."""
    driver_python: Path | None = None
    """The Python that the build must find, if its tests load the cell's libraries with Python."""

    @property
    def is_foreign(self) -> bool:
        """Whether the cell's platform is not the host's."""
        return self.platform != machine.detect_host()

    @property
    def needs_own_libraries(self) -> bool:
        """Whether the host's headers and libraries are wrong for the cell."""
        has_other_libc = bool(self.runtime and self.runtime.libc)
        return self.is_foreign or has_other_libc

    @property
    def triple(self) -> str:
        """The target triple, which also names the cell's C library."""
        if not self.runtime:
            return self.platform.triple
        return self.runtime.libc.adapt_triple(self.platform.triple)

    @property
    def has_foreign_triple(self) -> bool:
        """Whether the target triple is not the host's."""
        return self.triple != machine.detect_host().triple

    @property
    def nvcc(self) -> Path | None:
        """The nvcc to name to the build, in a cell with CUDA.

        That is the real one where possible, since projects look for the toolkit beside it.
        """
        if not self.toolkit:
            return None
        needs_driver = self.spelt_nvcc_flags and self._has_exempt_sources()
        return self.compilers.tools["nvcc"] if needs_driver else self.toolkit.nvcc

    @property
    def tools_key(self) -> str:
        """A key that changes when nothing that was compiled can be kept."""
        return compute_key(
            self.compilers.key,
            self.compilers.flags_key,
            list_nvcc_flags(self.settings),
            self.nvcc,
            self.settings.keep_own_flags,
            self.toolkit,
            self.folders.source,
            _BUILD_VERSION,
        )

    @property
    def key(self) -> str:
        """A key that changes with all that the build depends on, except the project's files."""
        settings = self.settings
        users_flags = [*settings.cflags, *settings.cxxflags, *settings.cudaflags, *settings.ldflags]
        emulator = self.runtime.emulator if self.runtime else None
        return compute_key(
            self.tools_key,
            self.compute_flags(),
            settings.system,
            settings.type,
            settings.options,
            settings.command,
            settings.cuda_architectures,
            settings.requires,
            self.chosen_env,
            emulator,
            self.compilers.c,
            self.compilers.for_build_variables,
            self.compilers.for_build_key,
            self.compilers.changes_key,
            stamp_external_files(users_flags),
        )

    @property
    def build_type(self) -> BuildType:
        """The build type, in the words of each build system and compiler."""
        return BUILD_TYPES[self.settings.type or "release"]

    @property
    def assert_flags(self) -> list[str]:
        """The flag that `build: asserts` stands for, if that is set."""
        if self.settings.asserts is None:
            return []
        return ["-UNDEBUG"] if self.settings.asserts else ["-DNDEBUG"]

    @property
    def type_flags(self) -> list[str]:
        """The build type's flags, without NDEBUG if something else decides on that."""
        flags = self.dialect.get_type_flags(self.build_type).split()
        if self._is_ndebug_up_to_build_type():
            return flags
        return [flag for flag in flags if not flag.endswith("NDEBUG")]

    def _is_ndebug_up_to_build_type(self) -> bool:
        if self.settings.asserts is not None:
            return False
        if self.settings.system == "meson":
            # Meson's build types leave NDEBUG alone, unless this option says otherwise.
            return self.settings.options.get("b_ndebug", "false") != "false"
        return True

    def compute_flags(self) -> dict[str, list[str]]:
        """Return the flags for CFLAGS and the other usual variables, except the build type's.

        What the cell's environment has in a variable comes before the flags of the settings.
        """
        return self._combine_flags(self._list_configured_flags(self._drop_drivers_flags))

    def list_effective_cflags(self) -> list[str]:
        """Return the flags of CFLAGS, together with those that only the driver adds."""
        return self._combine_flags(self._list_configured_flags(list))["CFLAGS"]

    def _drop_drivers_flags(self, flags: Sequence[str]) -> list[str]:
        """Return the matrix's flags without those that must not reach all that the build compiles.

        The driver adds those where they belong: no warnings to a probe, and none to an exempt file.
        """
        if not self.compilers.toolset:
            return list(flags)
        return [] if self._has_exempt_sources() else self.dialect.drop_warning_flags(flags)

    def _has_exempt_sources(self) -> bool:
        """Return whether there is a driver, and it must keep the matrix's flags from some files."""
        return bool(self.compilers.toolset and self.settings.keep_own_flags)

    def _combine_flags(self, configured_flags: Mapping[str, list[str]]) -> dict[str, list[str]]:
        flags_by_variable = {}
        for variable in _FLAG_VARIABLES:
            flags = []
            if variable in _VARIABLES_WITH_ASSERT_FLAGS:
                flags += self.assert_flags
            flags += split_flag_variable(self.env, variable)
            flags += configured_flags[variable]
            flags_by_variable[variable] = flags
        return flags_by_variable

    def _list_configured_flags(
        self, select: Callable[[Sequence[str]], list[str]]
    ) -> dict[str, list[str]]:
        """Return the flags of the native dependencies, the axes and the settings, by variable.

        `select` chooses among the matrix's flags for each language.
        """
        settings = self.settings
        includes = expand_flag_template(self.dialect.include_template, *self.deps.includes)
        cuda_includes = expand_flag_template("-I{}", *self.deps.includes)
        libraries = expand_flag_template(self.dialect.library_template, *self.deps.libraries)
        nvcc_flags = [] if self._has_exempt_sources() else list_nvcc_flags(settings)
        return {
            "CFLAGS": [*includes, *select([*self.axis_flags, *settings.cflags])],
            "CXXFLAGS": [*includes, *select([*self.axis_flags, *settings.cxxflags])],
            "FFLAGS": select([*self.axis_flags, *settings.fflags]),
            "CUDAFLAGS": [*cuda_includes, *nvcc_flags],
            "LDFLAGS": [*self.compilers.ldflags, *libraries, *self.axis_flags, *settings.ldflags],
        }

    def compute_variables(
        self, *, leading_flags: Sequence[str] = (), tools: Sequence[Path] = ()
    ) -> dict[str, str]:
        """Return the whole environment for a build's command.

        `leading_flags` come before the other flags for C, C++ and Fortran. `tools` are programs
        that the command must find on PATH.
        """
        folders_for_path = [
            tool.parent for tool in tools if machine.find_host_program(tool.name) != tool
        ]
        env = self.compilers.add_to_environment(self.env, folders_for_path)
        for variable, flags in self.compute_flags().items():
            if variable in _VARIABLES_WITH_LEADING_FLAGS:
                flags = [*leading_flags, *flags]
            env[variable] = environment.join_shell_words(flags)
        self._add_library_folders(env)
        self._add_cuda_variables(env)
        self._add_pkg_config_folders(env)
        # An empty variable stays only if the cell's environment already had it.
        return {name: value for name, value in env.items() if value or name in self.env}

    def _add_library_folders(self, env: dict[str, str]) -> None:
        """Let the programs that the build links, and may start, find the native dependencies."""
        # Other systems have run paths, which the driver adds, and which spare the host's tools.
        if self.runtime and self.platform.system.needs_libraries_side_by_side:
            self.runtime.loader.add_folders(env, self.deps.libraries)

    def _add_cuda_variables(self, env: dict[str, str]) -> None:
        if not self.toolkit:
            return
        env["CUDA_PATH"] = str(self.toolkit.root)
        env["CUDA_HOME"] = str(self.toolkit.root)
        env["CUDACXX"] = str(self.nvcc)
        env["CUDAHOSTCXX"] = str(self.compilers.tools["cxx"])
        # nvcc reads this variable itself, so the flags arrive by whichever path a build calls it.
        earlier = env.get(nvcc.FLAGS_VARIABLE, "")
        # A Makefile seldom gives nvcc CFLAGS or LDFLAGS, which have the dependencies' folders.
        folders = [f'-I"{folder}"' for folder in self.deps.includes]
        folders += [f'-L"{folder}"' for folder in self.deps.libraries]
        env[nvcc.FLAGS_VARIABLE] = " ".join([earlier, *folders, self.spelt_nvcc_flags]).strip()

    def _add_pkg_config_folders(self, env: dict[str, str]) -> None:
        """Let pkg-config find the native dependencies, and the host's packages only if they fit."""
        if self.needs_own_libraries:
            # This variable replaces the host's folders, so it must name some other one.
            folders = self.deps.pkg_config_folders or [self.folders.build_tree]
            env["PKG_CONFIG_LIBDIR"] = os.pathsep.join(str(folder) for folder in folders)
        environment.prepend_to_search_path(env, "PKG_CONFIG_PATH", self.deps.pkg_config_folders)


def split_flag_variable(env: Mapping[str, str], variable: str) -> list[str]:
    """Return the words in a variable such as CFLAGS, as a shell would split them."""
    try:
        return split_words(env.get(variable, ""))
    except ValueError as error:
        raise StageError(f"{error}. Correct that variable") from None
