"""What a cell needs before pytest can start in it: packages, the plugin and the crash helper."""

import shutil
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from manycell.build.job import Job
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Environments, Venv
from manycell.system.errors import StageError
from manycell.system.files import digest, identity, sha256, write_atomic

PACKAGE = "manycell_plugin"
ALWAYS = ("pytest>=7", "pytest-xdist", "pytest-benchmark")
# Until the plugin takes over, and in processes that tests start, nothing is written beside sources.
_TIDY = "import os, sys; sys.dont_write_bytecode = 'MANYCELL_SEED' in os.environ\n"
_WARM_UP = f"""
import compileall, {PACKAGE}.outcomes
compileall.compile_dir({PACKAGE}.__path__[0], quiet=2)
def test_fails(tmp_path): assert not tmp_path
"""
_PLUGIN = Path(__file__).parents[2] / "plugin"
_HELPER = Path(__file__).with_name("helper.c")


@cache
def plugin_key() -> str:
    return digest([sha256(file) for file in [*sorted(_PLUGIN.glob("*.py")), _HELPER]])


def requirements(deps: Iterable[str], job: Job, wheel: Path | None) -> Requirements:
    if wheel:
        from manycell.pyenv import wheels

        deps = [*deps, *wheels.dependencies(wheel, job.settings.extras)]
    return Requirements((*ALWAYS, *deps), job.root)


def shared_venv(environments: Environments, wanted: Requirements) -> Venv:
    def add_plugin(venv: Venv) -> None:
        """One small run byte-compiles what every run imports, and pytest's rewritten plugins."""
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(_PLUGIN, venv.site_packages / PACKAGE, ignore=ignored)
        write_atomic(venv.site_packages / "manycell-tidy.pth", _TIDY)
        scratch = venv.folder.with_name("warm-up")
        write_atomic(scratch / "pytest.ini", "[pytest]\n")
        write_atomic(scratch / "test_warm_up.py", _WARM_UP)
        command, env = venv.command("-m", "pytest", "-q"), venv.activate(environments.env)
        environments.supplies.launcher.run(command, env=env, cwd=scratch, timeout=600)

    return environments.shared(wanted, add_plugin, plugin_key())


def own_venv(environments: Environments, shared: Venv, job: Job, wheel: Path | None) -> Venv:
    def install_wheel(venv: Venv) -> None:
        if wheel:
            from manycell.pyenv import wheels

            installer = environments.installer(venv.folder, job.root)
            options = ["--no-deps", "--no-index", "--no-cache", "--reinstall"]
            installer.uv("installing the wheel", "install", [*options, wheel])
            arguments = f"{wheels.top_level_names(wheel)!a}, {venv.python.runtime.path(job.lib)!a}"
            line = f"import {PACKAGE}.imports as it; it.prefer_built({arguments})\n"
            write_atomic(venv.site_packages / "manycell.pth", line)

    return environments.copy(shared, job.work / "venv", wheel and identity(wheel), install_wheel)


def crash_helper(job: Job) -> Path | None:
    """Without it a crash is still found; only the native function's name is missing."""
    name = f"manycell_helper{job.platform.system.library_suffix}"
    flags: Mapping[str, list[str]] = {
        "linux": ["-fPIC", "-ldl"],
        "macos": [],
        "windows": ["-static-libgcc"],
    }
    options = ["-shared", "-O1", "-o", name, *flags[job.platform.os]]
    if job.compilers.msvc_flags:
        options = ["/nologo", "/LD", "/MD", f"/Fe{name}"]

    def make(folder: Path) -> None:
        command: list[str | Path] = [job.compilers.c, _HELPER, *options]
        env = job.with_compilers(job.env)
        job.supplies.launcher.check("compiling the crash helper", command, env=env, cwd=folder)

    try:
        return job.supplies.derive("helper", (job.compilers.key, plugin_key()), make) / name
    except StageError:
        return None
