"""What a cell needs before pytest can start in it: packages, the plugin and the crash helper."""

import shutil
from functools import cache
from pathlib import Path

from manycell.builders.environment import BuildEnvironment
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Venv, Virtualenvs
from manycell.runtimes.sanitized import FOR_PYTHON
from manycell.system.errors import StageError
from manycell.system.files import write_atomic
from manycell.system.keys import digest, identity, sha256
from manycell.system.process import Argv
from manycell.toolchains.dialects import words
from manycell.workspace.folders import CellFolders

PACKAGE = "manycell_plugin"
ALWAYS = ("pytest>=7", "pytest-xdist", "pytest-benchmark")
# Until the plugin takes over, and in processes that tests start, nothing is written beside sources.
_TIDY = "import os, sys; sys.dont_write_bytecode = 'MANYCELL_SEED' in os.environ\n"
_SANITIZED = (
    f"import os, sys; file = sys.prefix + '/../{FOR_PYTHON}'; os.path.exists(file) and "
    f"__import__('{PACKAGE}.sanitized').sanitized.enter(file)\n"
)
_WARM_UP = f"""
import compileall, {PACKAGE}.outcomes
compileall.compile_dir({PACKAGE}.__path__[0], quiet=2)
def test_fails(tmp_path): assert not tmp_path
"""
_PLUGIN = Path(__file__).parents[2] / "plugin"
_HELPER = Path(__file__).with_name("helper.c")


@cache
def plugin_key() -> str:
    return digest(_TIDY, [sha256(file) for file in sorted(_PLUGIN.glob("*.py"))])


def shared_venv(virtualenvs: Virtualenvs, wanted: Requirements) -> Venv:
    def add_plugin(venv: Venv) -> None:
        """One small run byte-compiles what every run imports, and pytest's rewritten plugins."""
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(_PLUGIN, venv.site_packages / PACKAGE, ignore=ignored)
        write_atomic(venv.site_packages / "manycell-tidy.pth", _TIDY)
        # Its name comes before those of other such files, which may load native code.
        write_atomic(venv.site_packages / "0-manycell-sanitized.pth", _SANITIZED)
        scratch = venv.folder.with_name("warm-up")
        write_atomic(scratch / "pytest.ini", "[pytest]\n")
        write_atomic(scratch / "test_warm_up.py", _WARM_UP)
        command = venv.command("-m", "pytest", "-q")
        env = venv.activate(virtualenvs.env)
        virtualenvs.provisioner.launcher.run(command, env=env, cwd=scratch, timeout=600)

    return virtualenvs.shared(wanted, add_plugin, plugin_key())


def own_venv(
    virtualenvs: Virtualenvs, shared: Venv, folders: CellFolders, wheel: Path | None
) -> Venv:
    def install_wheel(venv: Venv) -> None:
        if wheel:
            from manycell.pyenv import wheels

            installer = virtualenvs.installer(venv.folder, folders.project)
            options = ["--no-deps", "--no-index", "--no-cache", "--reinstall"]
            installer.uv("installing the wheel", "install", [*options, wheel])
            venv.python.runtime.adapt(wheels.installed_files(wheel, venv.site_packages))
            arguments = wheels.top_level_names(wheel), venv.python.runtime.path(folders.lib)
            line = f"import {PACKAGE}.imports as imports; imports.prefer_built{arguments!a}\n"
            write_atomic(venv.site_packages / "manycell.pth", line)

    return virtualenvs.copy(shared, folders.work / "venv", wheel and identity(wheel), install_wheel)


def crash_helper(build: BuildEnvironment, provisioner: Provisioner) -> Path | None:
    """Without it a crash is still found; only the native function's name is missing."""
    name = f"manycell_helper{build.platform.system.library_suffix}"

    def make(folder: Path) -> None:
        command: Argv = [
            build.compilers.plain.c,
            _HELPER,
            *words(build.dialect.shared_library, name),
        ]
        command = [*command, *words("-DCOUNTER={}", *filter(None, [build.platform.counter]))]
        env = build.compilers.plain.added_to(build.env)
        provisioner.launcher.check("compiling the crash helper", command, env=env, cwd=folder)

    try:
        return (
            provisioner.derive(
                "helper", (build.compilers.plain.key, sha256(_HELPER)), make, version=1
            )
            / name
        )
    except StageError:
        return None
