"""Everything that one cell's build is given, and what a build system must offer."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from manycell.config.settings import Build
from manycell.config.shapes import split_words
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.native_deps import Prefixes
from manycell.provision.provisioner import Supplies
from manycell.pyenv.virtualenvs import Environments
from manycell.runtimes.base import Runtime
from manycell.system.errors import StageError
from manycell.system.files import digest
from manycell.system.process import environment
from manycell.system.process.launcher import Argv
from manycell.toolchains.base import Compilers
from manycell.toolchains.cuda import Toolkit

_VARIABLES = {"c": "CC", "cxx": "CXX", "fortran": "FC", "ar": "AR", "ranlib": "RANLIB"}
_GNU_TYPES = {
    "release": "-O3 -DNDEBUG",
    "debug": "-g",
    "relwithdebinfo": "-O2 -g -DNDEBUG",
    "minsizerel": "-Os -DNDEBUG",
}
_MSVC_TYPES = {
    "release": "/O2 /DNDEBUG",
    "debug": "/Od /Z7",
    "relwithdebinfo": "/O2 /Z7 /DNDEBUG",
    "minsizerel": "/O1 /DNDEBUG",
}


@dataclass(frozen=True)
class Built:
    files: list[Path]
    """The libraries and programs."""
    wheel: Path | None = None


@dataclass
class Job:
    settings: Build
    platform: Platform
    root: Path
    work: Path
    compilers: Compilers
    toolkit: Toolkit | None
    runtime: Runtime | None
    prefixes: Prefixes
    supplies: Supplies
    env: Mapping[str, str]
    """The cell's environment."""
    chosen_env: Mapping[str, str]
    """The part of it that comes from `env` and `pass_env`."""
    environments: Callable[[], Environments]
    cores: int = 1
    hidden: list[str] = field(default_factory=list)
    """Folders with an nvcc that is not this cell's."""

    @property
    def source(self) -> Path:
        return (self.root / self.settings.source).resolve()

    @property
    def tree(self) -> Path:
        return self.work / "build"

    @property
    def lib(self) -> Path:
        return self.work / "lib"

    @property
    def foreign(self) -> bool:
        return self.platform != machine.host()

    @property
    def tools_key(self) -> str:
        """Changes when nothing that was compiled can be kept."""
        return digest(self.compilers.key, self.toolkit, self.source, self.tree)

    @property
    def key(self) -> str:
        """Changes with anything but the sources."""
        settings = self.settings
        relevant = (settings.type, settings.options, settings.command, settings.cuda_architectures)
        emulator = self.runtime and self.runtime.emulator
        return digest(self.tools_key, self.flags(), relevant, self.chosen_env, emulator)

    @property
    def type_flags(self) -> list[str]:
        return (_MSVC_TYPES if self.compilers.msvc_flags else _GNU_TYPES)[
            self.settings.type
        ].split()

    def flags(self) -> dict[str, list[str]]:
        """By the usual variable: what the cell's environment has in it, then the file's flags."""
        build, msvc = self.settings, self.compilers.msvc_flags
        includes = [f"{'-I' if msvc else '-isystem'}{it}" for it in self.prefixes.includes]
        search = [f"{'/LIBPATH:' if msvc else '-L'}{it}" for it in self.prefixes.libraries]
        if self.platform.os == "linux":
            search += [f"-Wl,-rpath-link,{folder}" for folder in self.prefixes.libraries]
        fast_math = ["--use_fast_math"] if build.cuda_fast_math else []
        flags = {
            "CFLAGS": [*includes, *build.cflags],
            "CXXFLAGS": [*includes, *build.cxxflags],
            "FFLAGS": [*build.fflags],
            "CUDAFLAGS": [
                *(f"-I{it}" for it in self.prefixes.includes),
                *fast_math,
                *build.cudaflags,
            ],
            "LDFLAGS": [*self.compilers.ldflags, *search, *build.ldflags],
        }
        try:
            return {name: [*split_words(self.env.get(name, "")), *it] for name, it in flags.items()}
        except ValueError as error:
            raise StageError(f"{error}. Correct that variable") from None

    def with_compilers(
        self, env: Mapping[str, str], folders: Sequence[Path] = ()
    ) -> dict[str, str]:
        env, roles = {**self.compilers.env, **env}, self.compilers.tools
        environment.prepend(env, "PATH", [self.compilers.c.parent, *folders])
        # Bare names, found on PATH: make and setuptools split a path at its spaces.
        return env | {name: roles[role].name for role, name in _VARIABLES.items() if role in roles}

    def variables(
        self, *, type_flags: Sequence[str] = (), tools: Sequence[Path] = ()
    ) -> dict[str, str]:
        """The environment of a build step, with `tools` on its PATH."""
        fetched = [tool.parent for tool in tools if machine.program(tool.name) != tool]
        env, roles = self.with_compilers(self.env, fetched), self.compilers.tools
        for name, flags in self.flags().items():
            first = type_flags if name in ("CFLAGS", "CXXFLAGS", "FFLAGS") else ()
            env[name] = join([*first, *flags])
        if self.toolkit:
            env |= dict.fromkeys(("CUDA_PATH", "CUDA_HOME"), str(self.toolkit.root))
            env |= {"CUDACXX": str(self.toolkit.nvcc), "CUDAHOSTCXX": str(roles["cxx"])}
        own = os.pathsep.join(map(str, self.prefixes.pkg_config))
        if self.foreign:
            env["PKG_CONFIG_LIBDIR"] = own or str(self.tree)
        environment.prepend(env, "PKG_CONFIG_PATH", self.prefixes.pkg_config)
        return {name: value for name, value in env.items() if value or name in self.env}

    def step(self, what: str, argv: Argv, env: Mapping[str, str], cwd: Path | None = None) -> str:
        """Run one tool. If it fails, the error says what its first real complaint was."""
        limit = self.settings.timeout
        done = self.supplies.launcher.run(argv, env=env, cwd=cwd or self.tree, timeout=limit)
        if done.limit:
            raise StageError(f"{what}: {done.limit}; raise `build: timeout`", done.output)
        if not done.ok:
            from manycell.build import diagnostics

            places = [cwd or self.tree, self.source]
            raise diagnostics.explain(f"{what} failed", done, places, self.root, self.tree / "src")
        return done.output


class BuildSystem(Protocol):
    def bundles(self) -> list[Bundle]: ...

    def build(self, job: Job) -> Built: ...


def join(words: Iterable[str]) -> str:
    """Flags as one string, which the host's shell splits again."""
    if os.name != "nt":
        return shlex.join(words)
    escaped = (word.replace('"', '\\"') for word in words)
    return " ".join(f'"{word}"' if " " in word else word for word in escaped)
