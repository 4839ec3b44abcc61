"""What one cell's build is given: its folders, tools, flags and variables."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from manycell.builders import outside
from manycell.config.settings import BuildSettings
from manycell.config.shapes import split_words
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.native_deps import SearchPaths
from manycell.runtimes.base import Runtime
from manycell.system.errors import StageError
from manycell.system.keys import compute_key
from manycell.system.process import environment
from manycell.toolchains.base import Compilers
from manycell.toolchains.cuda import Toolkit
from manycell.toolchains.dialects import BUILD_TYPES, BuildType, Dialect, words
from manycell.workspace.folders import CellFolders

_PREPROCESSED = ("CFLAGS", "CXXFLAGS", "CUDAFLAGS")

_BUILD_VERSION = 1
"""Raise it when a change to a builder makes the files of earlier builds unfit to keep."""


class BuildEnvironment(Struct, frozen=True):
    settings: BuildSettings
    platform: Platform
    folders: CellFolders
    compilers: Compilers
    dialect: Dialect
    toolkit: Toolkit | None
    runtime: Runtime | None
    deps: SearchPaths
    env: Mapping[str, str]
    chosen_env: Mapping[str, str]
    """The part of `env` that the settings and the axes give."""
    axis_flags: Sequence[str] = ()
    other_nvccs: Sequence[str] = ()
    """The folders of PATH that had one."""
    driver_python: Path | None = None
    """What the build must take for Python, where its tests load libraries with it."""

    @property
    def foreign(self) -> bool:
        return self.platform != machine.detect_host()

    @property
    def has_own_system(self) -> bool:
        """Whether the host's headers and libraries are wrong for it."""
        return self.foreign or bool(self.runtime and self.runtime.libc)

    @property
    def triple(self) -> str:
        triple = self.platform.triple
        return self.runtime.libc.adapt_triple(triple) if self.runtime else triple

    @property
    def other_triple(self) -> str | None:
        """None if it is the host's."""
        return self.triple if self.triple != machine.detect_host().triple else None

    @property
    def tools_key(self) -> str:
        """Changes when nothing that was compiled can be kept."""
        return compute_key(self.compilers.key, self.toolkit, self.folders.source, _BUILD_VERSION)

    @property
    def key(self) -> str:
        """Changes with anything but the sources."""
        settings = self.settings
        relevant = [
            settings.system,
            settings.type,
            settings.options,
            settings.command,
            settings.cuda_architectures,
            settings.requires,
        ]
        emulator = self.runtime and self.runtime.emulator
        helpers = self.compilers.for_build, self.compilers.changes_key
        given = [*settings.cflags, *settings.cxxflags, *settings.cudaflags, *settings.ldflags]
        around = self.chosen_env, emulator, helpers, outside.signatures(given)
        return compute_key(self.tools_key, self.flags(), relevant, around)

    @property
    def build_type(self) -> BuildType:
        return BUILD_TYPES[self.settings.type or "release"]

    @property
    def assert_flags(self) -> list[str]:
        return {None: [], True: ["-UNDEBUG"], False: ["-DNDEBUG"]}[self.settings.asserts]

    @property
    def type_flags(self) -> list[str]:
        """With no word on NDEBUG where `asserts` has one. Meson's types leave it alone."""
        flags = self.dialect.type_flags(self.build_type).split()
        by_option = self.settings.options.get("b_ndebug", "false") != "false"
        decides = not self.assert_flags and (self.settings.system != "meson" or by_option)
        return [flag for flag in flags if decides or not flag.endswith("NDEBUG")]

    def flags(self) -> dict[str, list[str]]:
        """By the usual variable: what the cell's environment has in it, then the file's flags."""
        settings = self.settings
        includes = words(self.dialect.include, *self.deps.includes)
        search = words(self.dialect.library, *self.deps.libraries)
        fast_math = ["--use_fast_math"] if settings.cuda_fast_math else []
        flags = {
            "CFLAGS": [*includes, *self.axis_flags, *settings.cflags],
            "CXXFLAGS": [*includes, *self.axis_flags, *settings.cxxflags],
            "FFLAGS": [*self.axis_flags, *settings.fflags],
            "CUDAFLAGS": [*words("-I{}", *self.deps.includes), *fast_math, *settings.cudaflags],
            "LDFLAGS": [*self.compilers.ldflags, *search, *self.axis_flags, *settings.ldflags],
        }
        try:
            flags = {name: split_words(self.env.get(name, "")) + flags[name] for name in flags}
        except ValueError as error:
            raise StageError(f"{error}. Correct that variable") from None
        return flags | {name: self.assert_flags + flags[name] for name in _PREPROCESSED}

    def variables(self, *, first: Sequence[str] = (), tools: Sequence[Path] = ()) -> dict[str, str]:
        """For a build step, with `tools` on its PATH and `first` before the compilers' flags."""
        fetched = [tool.parent for tool in tools if machine.find_host_program(tool.name) != tool]
        env = self.compilers.added_to(self.env, fetched)
        for name, flags in self.flags().items():
            before = () if name in ("CUDAFLAGS", "LDFLAGS") else first
            env[name] = environment.join_shell_words([*before, *flags])
        # The build may start what it has linked. The host's tools must not load these libraries.
        if self.runtime and self.foreign:
            self.runtime.loader.add_folders(env, self.deps.libraries)
        else:
            environment.prepend_to_search_path(env, "LD_RUN_PATH", self.deps.libraries)
        if self.toolkit:
            env |= dict.fromkeys(("CUDA_PATH", "CUDA_HOME"), str(self.toolkit.root))
            env["CUDACXX"] = str(self.toolkit.nvcc)
            env["CUDAHOSTCXX"] = str(self.compilers.tools["cxx"])
        if self.has_own_system:
            own = self.deps.pkg_config_folders or [self.folders.build_tree]
            env["PKG_CONFIG_LIBDIR"] = os.pathsep.join(map(str, own))
        environment.prepend_to_search_path(env, "PKG_CONFIG_PATH", self.deps.pkg_config_folders)
        return {name: value for name, value in env.items() if value or name in self.env}
