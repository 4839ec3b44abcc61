"""Any PEP 517 project. Its backend runs in the target's Python, with the cell's compilers."""

import json
import re
import shutil
import tomllib
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from manycell.artifacts import magic
from manycell.builders import cmake, meson
from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem
from manycell.builders.environment import BuildEnvironment
from manycell.builders.tools import CMAKE, NINJA, PATCHELF
from manycell.config.settings import BuildSettings
from manycell.host import machine
from manycell.model.failures import DiagnosedError, get_failure
from manycell.platforms.platform import Platform
from manycell.pyenv.metadata import read_supported_pythons
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Venv, VenvFactory
from manycell.runtimes.wine import forwarder
from manycell.system import trees
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import read_text, write_atomic
from manycell.system.keys import compute_key, identify_file
from manycell.system.process import environment
from manycell.toolchains import cl_variables

_DRIVER = """
import json, os, sys
from build import BuildBackendException, ProjectBuilder
action, source, out, settings = json.load(open(sys.argv[1], encoding="utf-8"))
try:
    if action == "ask":
        needs = ProjectBuilder(source).get_requires_for_build("wheel", settings)
        json.dump(sorted(needs), open(os.path.join(out, "needs.json"), "w"))
    else:
        ProjectBuilder(source).build("wheel", out, settings)
except BuildBackendException as error:
    sys.exit(str(error))
"""
_FOR_RUST = {"maturin", "setuptools-rust"}
_HOST_TOOLS = {"scikit_build_core": (CMAKE, NINJA), "mesonpy": (NINJA,)}


class PythonProject(BuildSystem):
    needs_python = True

    def __init__(self, source: Path) -> None:
        try:
            table = tomllib.loads(read_text(source / "pyproject.toml"))
        except FileNotFoundError:
            table = {}
        except ValueError as error:
            raise StageError(f"cannot read {source / 'pyproject.toml'}: {error}") from None
        system = table.get("build-system", {})
        if not isinstance(system, dict) or not isinstance(system.get("requires", []), list):
            raise StageError("pyproject.toml needs a table [build-system] with a list `requires`")
        self._requires: list[str] = system.get("requires", ["setuptools"])
        self._backend: str = str(system.get("build-backend", "setuptools")).partition(".")[0]
        self._pythons = read_supported_pythons(source)
        self.tools = _HOST_TOOLS.get(self._backend, ())
        if self._backend == "mesonpy" and machine.detect_host().system.binary_format == "ELF":
            self.tools += (PATCHELF,)

    def check(self, platform: Platform, settings: BuildSettings) -> None:
        names = set(map(_name, self._with(settings, self._requires)))
        if names & _FOR_RUST and platform != machine.detect_host():
            raise Unavailable(
                f"this is a Rust extension, and manycell has no Rust toolchain for {platform}; "
                "run the cell on such a host, or test its wheels with --wheels"
            )

    @staticmethod
    def _with(settings: BuildSettings, lines: list[str]) -> list[str]:
        """`build: requires` replaces the project's lines for the same packages."""
        replaced = set(map(_name, settings.requires))
        return [*(line for line in lines if _name(line) not in replaced), *settings.requires]

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        virtualenvs = steps.virtualenvs
        tree = build.folders.build_tree
        assert virtualenvs
        self._check_version(virtualenvs.python.traits.version)
        # A backend may take the version from git.
        repositories = build.folders.snapshot.repositories
        key = compute_key(build.key, repositories, identify_file(virtualenvs.python.exe))
        log = steps.once(key, lambda: self._make_wheel(steps, virtualenvs))
        if dropped := forwarder.dropped_flags(tree):
            steps.provisioner.warn(
                f"MinGW and clang have nothing for MSVC's {' '.join(dropped)}; dropped."
            )
        files = [file for file in trees.walk_files(tree / "wheel") if magic.is_compiled(file)]
        if not files and not build.settings.allow_pure:
            raise StageError(
                "the wheel has no native code; an optional extension may have failed to compile, "
                "which the build's log shows. To accept it, set `build: {allow_pure: true}`",
                "\n".join(re.findall(r"(?im)^.*(?:error|warning).*$", log)),
            )
        return BuildOutput(files, next(tree.glob("*.whl")))

    def _check_version(self, version: str) -> None:
        if version not in self._pythons:
            raise Unavailable(
                f"the package needs Python {self._pythons}, and this cell has {version}; give it "
                "another `python` or an `interpreter:`"
            )

    def _make_wheel(self, steps: BuildSteps, virtualenvs: VenvFactory) -> None:
        folders = steps.build.folders
        native = virtualenvs.python.runs_on_host
        source = folders.source

        def venv_with(lines: list[str]) -> Venv:
            # The host's CMake and Ninja are many times faster than emulated ones.
            lines = self._with(steps.build.settings, lines)
            at_hand = {tool.name for tool in self.tools} if native else set()
            kept = ["build", *(line for line in lines if _name(line) not in at_hand)]
            kept += [] if native else filter(None, map(_for_wine, lines))
            wanted = Requirements(tuple(kept), source, for_building=True, copy=steps.copy)
            return virtualenvs.ensure_shared(wanted)

        self._call("ask", steps, venv_with(self._requires), source)
        needs = json.loads((folders.build_tree / "needs.json").read_bytes())
        venv = venv_with([*self._requires, *needs])
        try:
            self._call("build", steps, venv, source)
        except StageError as error:
            if not venv.contents.shortfall:
                raise
            message = f"{venv.contents.shortfall}. With Debian's package, {error}"
            raise DiagnosedError(
                message, get_failure(error), error.output, error.location
            ) from None
        shutil.unpack_archive(
            next(folders.build_tree.glob("*.whl")), folders.build_tree / "wheel", "zip"
        )

    def _call(self, action: str, steps: BuildSteps, venv: Venv, source: Path) -> None:
        build = steps.build
        runtime = venv.python.runtime
        native = venv.python.runs_on_host
        # Python is built with -fwrapv, and setuptools drops Python's flags when CFLAGS is set.
        usual = [] if self.tools else [*build.type_flags, *build.dialect.wrapv.split()]
        tools = [tool.get(steps.provisioner) for tool in self.tools]
        env = build.variables(first=usual, tools=tools)
        env = venv.activate(cmake.ANY_AGE | env | {"CMAKE_BUILD_PARALLEL_LEVEL": str(steps.cores)})
        settings = dict[str, object]()
        build_type = build.build_type
        if self._backend == "mesonpy":
            settings["setup-args"] = meson.type_options(build)
            if native:
                settings["setup-args"] = meson.arguments(build)
                env = meson.variables(build, env)
        elif self._backend == "scikit_build_core":
            settings["cmake.build-type"] = build_type.cmake
            if native:
                own = [venv.folder, venv.python.exe.parents[1]]
                file = cmake.toolchain_file(build, emulator=False, more_roots=own)
                env["CMAKE_TOOLCHAIN_FILE"] = str(file)
        if build.dialect.setuptools:
            env = _for_mingw(steps, venv, env, usual)
        elif build.dialect.reads_cl_variables and not self.tools:
            env |= cl_variables.of(build.flags(), usual, env, build.folders.build_tree)
        tree = build.folders.build_tree
        settings = settings | build.settings.options
        order = [action, runtime.path(source), runtime.path(tree), settings]
        write_atomic(tree / "order.json", json.dumps(order))
        write_atomic(tree / "driver.py", _DRIVER)
        arguments = [runtime.path(tree / name) for name in ("driver.py", "order.json")]
        with runtime.awake(steps.provisioner.launcher, env):
            steps.run("building the wheel", venv.make_command(*arguments), env, source)


def _for_mingw(
    steps: BuildSteps, venv: Venv, env: dict[str, str], first: list[str]
) -> dict[str, str]:
    """setuptools gives MinGW none of CFLAGS, so the flags go another way, with `first` in front."""
    build = steps.build
    runtime = venv.python.runtime
    flags = steps.build.flags()
    env = {name: value for name, value in env.items() if name not in flags}
    choice = f"compiler = {build.dialect.setuptools}"
    file = build.folders.build_tree / "setuptools.cfg"
    write_atomic(file, f"[build]\n{choice}\n[build_ext]\n{choice}\n[config]\n{choice}\n")
    env["DIST_EXTRA_CONFIG"] = runtime.path(file)
    # pyconfig.h defines it for MSVC alone, and would take size_t for 32 bits without it.
    wide = ["-DMS_WIN64="] if build.platform.bits == 64 else []
    for name in ("CFLAGS", "CXXFLAGS"):
        flags[name] = [*first, *wide, *flags[name]]
    if venv.python.runs_on_host:
        for tool, name in (("CC", "CFLAGS"), ("CXX", "CXXFLAGS")):
            env[tool] = environment.join_shell_words([env[tool], *flags[name], *flags["LDFLAGS"]])
        return env
    tools = [re.split(r"[\s=<>]", spec)[0] for spec in build.settings.tools]
    runtime.loader.add_folders(
        env, [forwarder.stand_ins(build.compilers, tools, steps.provisioner, build.env)]
    )
    return env | forwarder.variables(flags, build.folders.build_tree)


def _name(line: str) -> str:
    try:
        return canonicalize_name(Requirement(line).name)
    except InvalidRequirement:
        return line


def _for_wine(line: str) -> str | None:
    """Under Wine, CMake 4 can abort in AssignProcessToJobObject. Take 3.27 if it will do."""
    is_cmake = _name(line) == "cmake"
    return "cmake==3.27.9" if is_cmake and "3.27.9" in Requirement(line).specifier else None
