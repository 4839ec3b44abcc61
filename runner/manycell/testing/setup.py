"""What a cell needs before pytest can start in it: packages, the plugin and the crash helper."""

import shutil
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from manycell.build import wheels
from manycell.build.job import Job
from manycell.errors import StageError
from manycell.files import digest, identity, sha256, write_atomic
from manycell.process import Launcher
from manycell.targets.environments import Environments, Venv
from manycell.targets.requirements import Requirements

PACKAGE = "manycell_plugin"
ALWAYS = ("pytest>=7", "pytest-xdist", "pytest-benchmark")
# Until the plugin takes over, and in processes that tests start, nothing is written beside sources.
_TIDY = "import os, sys; sys.dont_write_bytecode = 'MANYCELL_SEED' in os.environ\n"
_PLUGIN = Path(__file__).parents[1] / "plugin"
_HELPER = Path(__file__).with_name("helper.c")


@cache
def plugin_key() -> str:
    return digest([sha256(file) for file in [*sorted(_PLUGIN.glob("*.py")), _HELPER]])


def requirements(deps: Iterable[str], job: Job, wheel: Path | None) -> Requirements:
    needed = wheels.dependencies(wheel, job.settings.extras) if wheel else []
    return Requirements((*ALWAYS, *deps, *needed), job.root)


def shared_venv(environments: Environments, wanted: Requirements) -> Venv:
    def warm(venv: Venv) -> None:
        """One empty run byte-compiles what every run imports, and pytest's rewritten plugins."""
        (empty := venv.folder.with_name("empty")).mkdir()
        write_atomic(empty / "pytest.ini", "[pytest]\n")
        write_atomic(empty / "test_nothing.py", "def test(tmp_path): assert not tmp_path\n")
        command = venv.command("-m", "pytest", "-q", "-p", "no:cacheprovider")
        launcher: Launcher = environments.supplies.launcher
        launcher.run(command, env=venv.activate(environments.env), cwd=empty, timeout=600)

    return environments.shared(wanted, warm)


def own_venv(environments: Environments, shared: Venv, job: Job, wheel: Path | None) -> Venv:
    def finish(venv: Venv) -> None:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(_PLUGIN, venv.site_packages / PACKAGE, ignore=ignored)
        write_atomic(venv.site_packages / "manycell-tidy.pth", _TIDY)
        if wheel:
            installer = environments.installer(venv.folder, job.root)
            options = ["--no-deps", "--no-index", "--no-cache", "--reinstall"]
            installer.uv("installing the wheel", "install", [*options, wheel])
            arguments = f"{wheels.top_level_names(wheel)!a}, {venv.python.runtime.path(job.lib)!a}"
            line = f"import {PACKAGE}.imports as it; it.prefer_built({arguments})\n"
            write_atomic(venv.site_packages / "manycell.pth", line)

    inputs = (plugin_key(), wheel and identity(wheel))
    return environments.copy(shared, job.work / "venv", inputs, finish)


def crash_helper(job: Job) -> Path | None:
    """Without it a crash is still found; only the native function's name is missing."""
    name = f"manycell_helper{job.platform.library_suffix}"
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
