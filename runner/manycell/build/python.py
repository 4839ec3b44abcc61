"""Any PEP 517 project. Its backend runs in the target's Python, with the cell's compilers."""

import json
import os
import re
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from manycell.build import cmake, forwarding, meson
from manycell.build.job import Built, Job
from manycell.build.tools import CMAKE, NINJA, PATCHELF, Tool
from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Environments, Venv
from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.files import digest, ensure_folder, identity, write_atomic
from manycell.system.process import probe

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
_HOST_TOOLS = {"scikit_build_core": (CMAKE, NINJA), "mesonpy": (NINJA, PATCHELF)}


class PythonProject:
    def __init__(self, source: Path) -> None:
        try:
            table = tomllib.loads((source / "pyproject.toml").read_text("utf-8-sig"))
        except FileNotFoundError:
            table = {}
        except ValueError as error:
            raise StageError(f"cannot read {source / 'pyproject.toml'}: {error}") from None
        system = table.get("build-system", {})
        if not isinstance(system, dict) or not isinstance(system.get("requires", []), list):
            raise StageError("pyproject.toml needs a table [build-system] with a list `requires`")
        self._requires: list[str] = system.get("requires", ["setuptools"])
        self._backend: str = str(system.get("build-backend", "setuptools")).partition(".")[0]

    @property
    def _tools(self) -> tuple[Tool, ...]:
        on_linux = machine.host().os == "linux"
        return tuple(it for it in _HOST_TOOLS.get(self._backend, ()) if on_linux or it != PATCHELF)

    def bundles(self) -> list[Bundle]:
        return [bundle for tool in self._tools for bundle in tool.bundles()]

    def build(self, job: Job) -> Built:
        environments = job.environments()
        top = job.root if job.source.is_relative_to(job.root) else job.source
        revision = probe(["git", "-C", top, "describe", "--tags", "--always"])
        key = digest(job.key, trees.stamp(top), revision, identity(environments.python.exe))
        ensure_folder(job.tree, key, lambda _: self._make_wheel(job, environments, top))
        files = [file for file in trees.walk(job.tree / "wheel") if trees.is_compiled(file)]
        if not files and not job.settings.allow_pure:
            raise StageError(
                "the wheel has no native code; an optional extension may have failed to compile, "
                "which the build's log shows. To accept it, set `build: {allow_pure: true}`",
                "\n".join(
                    re.findall(r"(?im)^.*(?:error|warning).*$", job.supplies.launcher.log.text())
                ),
            )
        return Built(files, next(job.tree.glob("*.whl")))

    def _make_wheel(self, job: Job, environments: Environments, top: Path) -> None:
        source = _copy(job, top) / job.source.relative_to(top)
        native = environments.python.runs_on_host

        def venv_with(lines: list[str]) -> Venv:
            # The host's CMake and Ninja are many times faster than emulated ones.
            at_hand = {tool.name for tool in self._tools} if native else set()
            kept = [line for line in lines if _name(line) not in at_hand]
            kept += [] if native else filter(None, map(_for_wine, lines))
            return environments.shared(
                Requirements(("build", *kept), job.source, for_building=True)
            )

        self._call("ask", job, venv_with(self._requires), source)
        needs = json.loads((job.tree / "needs.json").read_bytes())
        self._call("build", job, venv_with([*self._requires, *needs]), source)
        with zipfile.ZipFile(next(job.tree.glob("*.whl"))) as wheel:
            wheel.extractall(job.tree / "wheel")

    def _call(self, action: str, job: Job, venv: Venv, source: Path) -> None:
        runtime, native = venv.python.runtime, venv.python.runs_on_host
        # Python is built with -fwrapv, and setuptools drops Python's flags when CFLAGS is set.
        usual = [*job.type_flags, *([] if job.compilers.msvc_flags else ["-fwrapv"])]
        usual = [] if self._tools else usual
        tools = [tool.get(job.supplies) for tool in self._tools]
        env = job.variables(type_flags=usual, tools=tools)
        env = venv.activate(cmake.ANY_AGE | env | {"CMAKE_BUILD_PARALLEL_LEVEL": str(job.cores)})
        settings: dict[str, object] = {}
        if self._backend == "mesonpy":
            settings["setup-args"] = [f"-Dbuildtype={meson.TYPES[job.settings.type]}"]
            if native:
                settings["setup-args"], env = meson.arguments(job), meson.variables(job, env)
        elif self._backend == "scikit_build_core":
            settings["cmake.build-type"] = cmake.TYPES[job.settings.type]
            if native:
                own = [venv.folder, venv.python.exe.parents[1]]
                file = cmake.toolchain_file(job, emulator=False, more_roots=own)
                env["CMAKE_TOOLCHAIN_FILE"] = str(file)
        if venv.python.is_windows and not job.compilers.msvc_flags:
            env = forwarding.for_mingw(job, venv, env, usual)
        order = [
            action,
            runtime.path(source),
            runtime.path(job.tree),
            settings | job.settings.options,
        ]
        write_atomic(job.tree / "order.json", json.dumps(order))
        write_atomic(job.tree / "driver.py", _DRIVER)
        arguments = [runtime.path(job.tree / name) for name in ("driver.py", "order.json")]
        with runtime.awake(job.supplies.launcher, env):
            job.step("building the wheel", venv.command(*arguments), env, source)


def _name(line: str) -> str:
    try:
        return Requirement(line).name.lower()
    except InvalidRequirement:
        return line


def _for_wine(line: str) -> str | None:
    """Under Wine, CMake 4 can abort in AssignProcessToJobObject. Take 3.27 if it will do."""
    is_cmake = _name(line) == "cmake"
    return "cmake==3.27.9" if is_cmake and "3.27.9" in Requirement(line).specifier else None


def _copy(job: Job, top: Path) -> Path:
    """A copy of `top` to build in. It has a repository of its own, for a version from git."""
    outer = job.tree / "src"
    repository = probe(["git", "-C", top, "rev-parse", "--show-toplevel"])
    tracked = repository and probe(["git", "-C", top, "ls-tree", "--name-only", "HEAD"])
    if not (repository and tracked):
        trees.mirror(top, outer)
        # A backend must not take an unrelated repository further up for the project's.
        if repository:
            job.step("copying", ["git", "init", "-q", outer], job.env)
        return outer
    copy = outer / os.path.relpath(top, repository)
    job.step("copying", ["git", "clone", "-q", "--shared", "-n", repository, outer], job.env)
    job.step("copying", ["git", "-C", outer, "reset", "-q"], job.env)
    trees.mirror(top, copy)
    return copy
