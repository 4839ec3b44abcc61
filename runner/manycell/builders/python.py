"""Building the wheel of any PEP 517 project. `python_backend` calls the project's backend."""

import re
import shutil
import tomllib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from manycell.artifacts import magic
from manycell.builders import build_dlls
from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem
from manycell.builders.environment import BuildEnvironment
from manycell.builders.python_backend import BuildBackend, list_backend_tools
from manycell.config.settings import BuildSettings
from manycell.host import machine
from manycell.model.failures import DiagnosedError, get_failure
from manycell.platforms.platform import Platform
from manycell.pyenv.metadata import read_supported_pythons
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.wine import forwarder
from manycell.system import trees
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import read_text
from manycell.system.keys import compute_key, identify_file

_RUST_BUILD_PACKAGES = {"maturin", "setuptools-rust"}
# Under Wine, CMake 4 can abort in AssignProcessToJobObject.
_CMAKE_VERSION_FOR_WINE = "3.27.9"
_UNPACKED_FOLDER = "wheel"
_ERROR_OR_WARNING_LINE = re.compile(r"(?im)^.*(?:error|warning).*$")


class _BuildSystemTable(Struct, frozen=True):
    """The table `[build-system]` of a pyproject.toml."""

    requires: list[str]
    backend_name: str
    """The top-level module of the build backend, such as "setuptools"."""


class PythonProject(BuildSystem):
    """A build whose backend runs in the target's Python, with the cell's compilers."""

    needs_python = True

    def __init__(self, source: Path) -> None:
        self._table = _read_build_system_table(source / "pyproject.toml")
        self._supported_pythons = read_supported_pythons(source)
        self.tools = list_backend_tools(self._table.backend_name)

    def check_platform(self, platform: Platform, settings: BuildSettings) -> None:
        lines = _override_requirements(self._table.requires, settings)
        uses_rust = any(_parse_package_name(line) in _RUST_BUILD_PACKAGES for line in lines)
        if uses_rust and platform != machine.detect_host():
            raise Unavailable(
                f"this is a Rust extension, and manycell has no Rust toolchain for {platform}; "
                "run the cell on such a host, or test its wheels with --wheels"
            )

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        assert steps.virtualenvs
        python = steps.virtualenvs.python
        tree = build.folders.build_tree
        self._check_python_version(python.traits.version)

        # A backend may take the package's version from git.
        repositories = build.folders.snapshot.repositories
        key = compute_key(build.key, repositories, identify_file(python.exe))
        log = steps.build_if_changed(key, lambda: self._build_and_unpack_wheel(steps))

        dropped_flags = forwarder.read_dropped_flags(tree)
        if dropped_flags:
            steps.provisioner.warn(
                f"MinGW and clang have nothing for MSVC's {' '.join(dropped_flags)}; dropped."
            )
        unpacked_files = trees.walk_files(tree / _UNPACKED_FOLDER)
        binaries = [file for file in unpacked_files if magic.is_compiled(file)]
        if not binaries and not build.settings.allow_pure:
            raise StageError(
                "the wheel has no native code; an optional extension may have failed to compile, "
                "which the build's log shows. To accept it, set `build: {allow_pure: true}`",
                "\n".join(_ERROR_OR_WARNING_LINE.findall(log)),
            )
        return BuildOutput(files=binaries, wheel=_find_built_wheel(tree))

    def _check_python_version(self, version: str) -> None:
        if version not in self._supported_pythons:
            raise Unavailable(
                f"the package needs Python {self._supported_pythons}, and this cell has {version}; "
                "give it another `python` or an `interpreter:`"
            )

    def _build_and_unpack_wheel(self, steps: BuildSteps) -> None:
        backend = BuildBackend(self._table.backend_name, steps)
        first_venv = self._ensure_build_venv(self._table.requires, steps)
        more_requirements = backend.query_requirements(first_venv)
        venv = self._ensure_build_venv([*self._table.requires, *more_requirements], steps)
        try:
            backend.build_wheel(venv)
        except StageError as error:
            if not venv.contents.shortfall:
                raise
            # An older package from Debian stands in for a requirement, which may be the cause.
            message = f"{venv.contents.shortfall}. With Debian's package, {error}"
            raise DiagnosedError(
                message, get_failure(error), output=error.output, location=error.location
            ) from None
        tree = steps.build.folders.build_tree
        shutil.unpack_archive(_find_built_wheel(tree), tree / _UNPACKED_FOLDER, "zip")

    def _ensure_build_venv(self, project_lines: Sequence[str], steps: BuildSteps) -> Venv:
        """Return a virtualenv that has the package `build` and the project's build requirements."""
        assert steps.virtualenvs
        lines = _override_requirements(project_lines, steps.build.settings)
        if steps.virtualenvs.python.runs_on_host:
            # The host's CMake and Ninja are many times faster than emulated ones.
            tool_names = {tool.name for tool in self.tools}
            lines = [line for line in lines if _parse_package_name(line) not in tool_names]
        else:
            lines += _list_wine_pins(lines)
        requirements = Requirements(
            lines=("build", *lines),
            folder=steps.build.folders.source,
            for_building=True,
            copy=steps.copy,
        )
        if not steps.build.platform.system.needs_libraries_side_by_side:
            return steps.virtualenvs.ensure_shared(requirements)
        return steps.virtualenvs.ensure_shared(
            requirements, finish=build_dlls.install_startup_line, key=build_dlls.STARTUP_LINE
        )


def _read_build_system_table(pyproject: Path) -> _BuildSystemTable:
    """Return a project's `[build-system]`. What it does not say is as for setuptools."""
    try:
        content = tomllib.loads(read_text(pyproject))
    except FileNotFoundError:
        content = {}
    except ValueError as error:
        raise StageError(f"cannot read {pyproject}: {error}") from None
    table = content.get("build-system", {})
    if not isinstance(table, dict) or not isinstance(table.get("requires", []), list):
        raise StageError("pyproject.toml needs a table [build-system] with a list `requires`")
    backend = str(table.get("build-backend", "setuptools"))
    return _BuildSystemTable(
        requires=table.get("requires", ["setuptools"]), backend_name=backend.partition(".")[0]
    )


def _override_requirements(project_lines: Sequence[str], settings: BuildSettings) -> list[str]:
    """Return the lines with `build: requires`, which replaces those for the same packages."""
    overridden_names = {_parse_package_name(line) for line in settings.requires}
    lines = [line for line in project_lines if _parse_package_name(line) not in overridden_names]
    return [*lines, *settings.requires]


def _list_wine_pins(lines: Sequence[str]) -> list[str]:
    """Return the requirement for a CMake that works under Wine, if the lines allow that one."""
    pins = []
    for line in lines:
        if _parse_package_name(line) != "cmake":
            continue
        if _CMAKE_VERSION_FOR_WINE in Requirement(line).specifier:
            pins.append(f"cmake=={_CMAKE_VERSION_FOR_WINE}")
    return pins


def _parse_package_name(line: str) -> str:
    """Return the normalised name in a requirement, or the whole line if it is none."""
    try:
        return canonicalize_name(Requirement(line).name)
    except InvalidRequirement:
        return line


def _find_built_wheel(tree: Path) -> Path:
    wheels = sorted(tree.glob("*.whl"))
    return wheels[0]
