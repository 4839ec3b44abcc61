"""Calling a Python package's build backend so that it uses the cell's compilers and flags."""

import json
import re
from pathlib import Path

from manycell.builders import build_dlls, meson
from manycell.builders.base import BuildSteps
from manycell.builders.cmake import OLD_PROJECT_VARIABLES
from manycell.builders.cmake.toolchain import write_toolchain_file
from manycell.builders.tools import CMAKE, NINJA, PATCHELF, Tool
from manycell.host import machine
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.wine import forwarder
from manycell.system.files import write_atomic
from manycell.system.process import environment
from manycell.toolchains import cl_variables

_MESON_PYTHON = "mesonpy"
_SCIKIT_BUILD = "scikit_build_core"

# This runs in the cell's Python. Its one argument is a JSON file that says what to do.
_DRIVER_SCRIPT = """
import json
import os
import sys

from build import BuildBackendException, ProjectBuilder

with open(sys.argv[1], encoding="utf-8") as file:
    request = json.load(file)
try:
    builder = ProjectBuilder(request["source"])
    if request["action"] == "list-requirements":
        requirements = builder.get_requires_for_build("wheel", request["config_settings"])
        with open(os.path.join(request["output_folder"], "requirements.json"), "w") as file:
            json.dump(sorted(requirements), file)
    else:
        builder.build("wheel", request["output_folder"], request["config_settings"])
except BuildBackendException as error:
    sys.exit(str(error))
"""

_ConfigSettings = dict[str, str | list[str]]


def list_backend_tools(backend_name: str) -> tuple[Tool, ...]:
    """Return the build tools that a backend calls."""
    if backend_name == _SCIKIT_BUILD:
        return (CMAKE, NINJA)
    if backend_name != _MESON_PYTHON:
        return ()
    if machine.detect_host().system.binary_format == "ELF":
        return (NINJA, PATCHELF)
    return (NINJA,)


class BuildBackend:
    """A project's PEP 517 backend in one cell. Each call names a virtualenv that has it."""

    def __init__(self, name: str, steps: BuildSteps) -> None:
        """`name` is the backend's top-level module, such as "setuptools"."""
        self._name = name
        self._steps = steps
        self._build = steps.build
        self._tree = steps.build.folders.build_tree
        self._tools = list_backend_tools(name)

    def query_requirements(self, venv: Venv) -> list[str]:
        """Return the build requirements that the backend has beyond those in pyproject.toml."""
        self._run_backend("list-requirements", venv)
        requirements: list[str] = json.loads((self._tree / "requirements.json").read_bytes())
        return requirements

    def build_wheel(self, venv: Venv) -> None:
        """Build the project's wheel, and leave it in the build tree."""
        self._run_backend("build", venv)

    def _run_backend(self, action: str, venv: Venv) -> None:
        runtime = venv.python.runtime
        source = self._build.folders.source
        env = self._prepare_environment(venv)
        request = {
            "action": action,
            "source": runtime.spell_path(source),
            "output_folder": runtime.spell_path(self._tree),
            "config_settings": self._prepare_config_settings(venv),
        }
        script_file = self._tree / "driver.py"
        request_file = self._tree / "request.json"
        write_atomic(script_file, _DRIVER_SCRIPT)
        write_atomic(request_file, json.dumps(request))
        command = venv.make_command(
            runtime.spell_path(script_file), runtime.spell_path(request_file)
        )
        with runtime.keep_awake(self._steps.provisioner.launcher, env):
            self._steps.run("building the wheel", command, env, source)

    def _prepare_config_settings(self, venv: Venv) -> _ConfigSettings:
        """Return the backend's config settings, after writing any file that they name."""
        build = self._build
        config_settings: _ConfigSettings = {}
        if self._name == _SCIKIT_BUILD:
            config_settings["cmake.build-type"] = build.build_type.cmake
        elif self._name == _MESON_PYTHON:
            if venv.python.runs_on_host:
                config_settings["setup-args"] = meson.prepare_setup_options(build)
            else:
                config_settings["setup-args"] = meson.list_build_type_options(build)
        config_settings.update(build.settings.options)
        return config_settings

    def _prepare_environment(self, venv: Venv) -> dict[str, str]:
        """Return the backend's environment, after writing any file that it names."""
        build = self._build
        default_flags = self._list_default_flags()
        tool_paths = [tool.ensure_available(self._steps.provisioner) for tool in self._tools]
        env = OLD_PROJECT_VARIABLES | build.compute_variables(
            leading_flags=default_flags, tools=tool_paths
        )
        env["CMAKE_BUILD_PARALLEL_LEVEL"] = str(self._steps.cores)
        env = venv.activate(env)
        if build.platform.system.needs_libraries_side_by_side:
            env |= build_dlls.make_variables(build, venv.python.runtime)

        if venv.python.runs_on_host:
            if self._name == _MESON_PYTHON:
                env = meson.drop_flag_variables(build, env)
            elif self._name == _SCIKIT_BUILD:
                env["CMAKE_TOOLCHAIN_FILE"] = str(self._write_cmake_toolchain(venv))

        if build.dialect.setuptools_compiler:
            return self._adapt_to_mingw(env, venv)
        if build.compilers.stands_in_for_cl:
            # CMake and Meson read CFLAGS and its like, and setuptools for MSVC does not.
            flags = {} if self._tools else self._list_clang_cl_flags()
            # With this, setuptools takes cl.exe from PATH and looks for no Visual Studio.
            return self._add_forwarders(env | {"DISTUTILS_USE_SDK": "1"}, flags, venv)
        if build.dialect.takes_cl_flags and not self._tools:
            env |= cl_variables.make_cl_variables(
                build.compute_flags(), default_flags, env, self._tree
            )
        return env

    def _list_default_flags(self) -> list[str]:
        """Return the flags that go before the cell's own."""
        if self._tools:
            # CMake and Meson add the flags of the build type themselves.
            return []
        # Python is built with -fwrapv, and setuptools drops Python's flags when CFLAGS is set.
        return [*self._build.type_flags, *self._build.dialect.wrapv.split()]

    def _write_cmake_toolchain(self, venv: Venv) -> Path:
        """Write a toolchain file with which CMake also finds Python and its packages."""
        python_prefix = venv.python.exe.parent.parent
        return write_toolchain_file(
            self._build, with_emulator=False, more_roots=[venv.folder, python_prefix]
        )

    def _adapt_to_mingw(self, env: dict[str, str], venv: Venv) -> dict[str, str]:
        """Return the environment in which setuptools builds with MinGW and the cell's flags.

        setuptools gives MinGW nothing of CFLAGS and its like, so the flags go another way.
        """
        flags = self._list_mingw_flags()
        env = {name: value for name, value in env.items() if name not in flags}
        env["DIST_EXTRA_CONFIG"] = venv.python.runtime.spell_path(self._write_setuptools_config())
        if not venv.python.runs_on_host:
            return self._add_forwarders(env, flags, venv)
        for compiler_variable, flag_variable in (("CC", "CFLAGS"), ("CXX", "CXXFLAGS")):
            command = [env[compiler_variable], *flags[flag_variable], *flags["LDFLAGS"]]
            env[compiler_variable] = environment.join_shell_words(command)
        return env

    def _add_forwarders(
        self, env: dict[str, str], flags: dict[str, list[str]], venv: Venv
    ) -> dict[str, str]:
        """Return the environment in which a backend under Wine starts the host's tools."""
        runtime = venv.python.runtime
        env = env | forwarder.make_forwarder_variables(flags, self._tree)
        runtime.loader.add_folders(env, [self._ensure_forwarders()])
        # This CMake gets no toolchain file, which has the host's paths.
        prefixes = map(runtime.spell_path, self._build.deps.roots)
        environment.prepend_to_search_path(env, "CMAKE_PREFIX_PATH", prefixes, ";")
        return env

    def _list_clang_cl_flags(self) -> dict[str, list[str]]:
        """Return the flags that follow those of setuptools."""
        # setuptools always defines NDEBUG, and gives /GL, of which clang-cl would warn.
        leading_flags = ["/UNDEBUG", "-Qunused-arguments", *self._list_default_flags()]
        flags = self._build.compute_flags()
        for variable in ("CFLAGS", "CXXFLAGS"):
            flags[variable] = [*leading_flags, *flags[variable]]
        return flags

    def _list_mingw_flags(self) -> dict[str, list[str]]:
        """Return all the flags that MinGW needs for an extension, by their usual variables."""
        leading_flags = self._list_default_flags()
        if self._build.platform.bits == 64:
            # pyconfig.h defines it for MSVC alone, and would take size_t for 32 bits without it.
            leading_flags.append("-DMS_WIN64=")
        flags = self._build.compute_flags()
        for variable in ("CFLAGS", "CXXFLAGS"):
            flags[variable] = leading_flags + flags[variable]
        return flags

    def _write_setuptools_config(self) -> Path:
        """Write the file that tells setuptools which kind of compiler to use."""
        text = ""
        for command in ("build", "build_ext", "config"):
            text += f"[{command}]\ncompiler = {self._build.dialect.setuptools_compiler}\n"
        config_file = self._tree / "setuptools.cfg"
        write_atomic(config_file, text)
        return config_file

    def _ensure_forwarders(self) -> Path:
        """Return a folder of Windows programs that start the compilers and the `build: tools`."""
        build = self._build
        # A tool may be given with a version, as in `flex>=2.6`.
        tool_names = [re.split(r"[\s=<>]", spec)[0] for spec in build.settings.tools]
        return forwarder.build_stand_ins(
            build.compilers, tool_names, self._steps.provisioner, build.env
        )
