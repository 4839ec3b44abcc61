"""What a cell needs before pytest can start in it: packages, the plugin and the crash helper."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from manycell.builders.environment import BuildEnvironment
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Venv, VenvFactory
from manycell.system.errors import StageError
from manycell.system.files import read_text, write_atomic
from manycell.system.keys import compute_key, compute_sha256, identify_file
from manycell.toolchains.dialects import expand_flag_template
from manycell.workspace.folders import CellFolders

PLUGIN_PACKAGE = "manycell_plugin"
"""The plugin's name in a cell's virtualenv."""
PYTEST_PACKAGES = ("pytest>=7", "pytest-xdist", "pytest-benchmark")
WHEEL_PTH = "manycell.pth"
"""A file in site-packages that makes imports prefer the cell's wheel to its sources."""

# This keeps .pyc files out of the sources until the plugin loads, and in processes that tests
# start.
_NO_BYTE_CODE_PTH = "import os, sys; sys.dont_write_bytecode = 'MANYCELL_SEED' in os.environ\n"
_WARM_UP_TEST = f"""
import compileall, {PLUGIN_PACKAGE}.outcomes
compileall.compile_dir({PLUGIN_PACKAGE}.__path__[0], quiet=2)
def test_fails(tmp_path): assert not tmp_path
"""
_PLUGIN_SOURCE = Path(__file__).parents[2] / "plugin"
_HELPER_SOURCE = Path(__file__).with_name("helper.c")


@cache
def read_package(source: Path, name: str) -> dict[str, str]:
    """Return the texts of a folder's modules by their paths in site-packages, as package `name`."""
    return {f"{name}/{file.name}": read_text(file) for file in sorted(source.glob("*.py"))}


def install_shared_venv(
    virtualenvs: VenvFactory, requirements: Requirements, more_files: Mapping[str, str]
) -> Venv:
    """Return a cached virtualenv with these packages, the plugin, and `more_files`."""
    files = read_package(_PLUGIN_SOURCE, PLUGIN_PACKAGE) | {"manycell-tidy.pth": _NO_BYTE_CODE_PTH}
    files |= more_files

    def add_files(venv: Venv) -> None:
        for name, text in files.items():
            write_atomic(venv.site_packages / name, text)
        _warm_up(venv, virtualenvs)

    return virtualenvs.ensure_shared(requirements, add_files, compute_key(files))


def _warm_up(venv: Venv, virtualenvs: VenvFactory) -> None:
    """Run one small test, which byte-compiles what every run imports."""
    scratch = venv.folder.with_name("warm-up")
    write_atomic(scratch / "pytest.ini", "[pytest]\n")
    write_atomic(scratch / "test_warm_up.py", _WARM_UP_TEST)
    command = venv.make_command("-m", "pytest", "-q")
    env = venv.activate(virtualenvs.env)
    virtualenvs.provisioner.launcher.run(command, env=env, cwd=scratch, timeout=600)


def install_cell_venv(
    virtualenvs: VenvFactory, shared: Venv, folders: CellFolders, wheel: Path | None
) -> Venv:
    """Return the cell's own copy of a shared virtualenv, with the cell's wheel in it."""

    def add_wheel(venv: Venv) -> None:
        if wheel:
            _install_wheel(wheel, venv, virtualenvs, folders)

    wheel_identity = identify_file(wheel) if wheel else None
    return virtualenvs.ensure_copy(shared, folders.work / "venv", wheel_identity, add_wheel)


def _install_wheel(wheel: Path, venv: Venv, virtualenvs: VenvFactory, folders: CellFolders) -> None:
    from manycell.pyenv import wheels

    runtime = venv.python.runtime
    installer = virtualenvs.make_installer(venv.folder, folders.project)
    options = ["--no-deps", "--no-index", "--no-cache", "--reinstall"]
    installer.run_uv("installing the wheel", "install", [*options, wheel])
    runtime.adapt_programs(wheels.list_installed_files(wheel, venv.site_packages))
    call = (
        f"prefer_built({wheels.list_top_level_names(wheel)!a}, {runtime.spell_path(folders.lib)!a})"
    )
    line = f"import {PLUGIN_PACKAGE}.imports as imports; imports.{call}\n"
    write_atomic(venv.site_packages / WHEEL_PTH, line)


def build_crash_helper(build: BuildEnvironment, provisioner: Provisioner) -> Path | None:
    """Return the library that notes where native code crashes, or None if it does not compile.

    Without it a crash is still found, and only the native function's name is missing.
    """
    compilers = build.compilers.without_cell_changes
    name = f"manycell_helper{build.platform.system.library_suffix}"
    options = expand_flag_template(build.dialect.shared_library_template, name)
    if build.platform.counter_field:
        options.append(f"-DCOUNTER={build.platform.counter_field}")

    def compile_helper(folder: Path) -> None:
        provisioner.launcher.check_output(
            "compiling the crash helper",
            [compilers.c, _HELPER_SOURCE, *options],
            env=compilers.add_to_environment(build.env),
            cwd=folder,
        )

    inputs = (compilers.key, options, compute_sha256(_HELPER_SOURCE))
    try:
        return provisioner.derive_folder("helper", inputs, compile_helper, version=1) / name
    except StageError:
        return None
