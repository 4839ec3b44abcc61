"""Build and test a project as its own README would, without manycell, to compare the verdicts."""

import shutil
import subprocess
import sys
from pathlib import Path

import uv
from common import build_environment

from manycell.config.file import load_matrix
from manycell.config.settings import BuildSettings, Settings, SuiteSettings
from manycell.host import machine
from manycell.suites.make import TARGETS

MAX_STEP_SECONDS = 600
_BUILD_TOOLS = ("cmake", "meson", "ninja")
_MANYCELLS_FILES = (".manycell", "reports", "matrix.yaml", "noxfile.py")


def find_bare_verdict(project: Path) -> str:
    """Return `passed` or `failed` for a copy of a project, or `partial` if it has no tests.

    Only the choices of `manycell init` are taken from its matrix file: options, packages and tests.
    """
    matrix = load_matrix(project / "matrix.yaml", machine.detect_host())
    settings = matrix.resolve_settings(matrix.cells[0])
    shell = BareShell(project)
    try:
        shell.install_tools()
        build_project(settings, shell)
        suites = [suite for suite in settings.suites.values() if suite.enabled]
        for suite in suites:
            run_suite(suite, settings.build, shell)
    except (subprocess.SubprocessError, OSError):
        return "failed"
    finally:
        shutil.rmtree(shell.folder, ignore_errors=True)
    return "passed" if suites else "partial"


class BareShell:
    """Runs commands in a fresh copy of a project, with a virtualenv of its own on PATH."""

    def __init__(self, project: Path) -> None:
        self.folder = project.with_name(f"{project.name}.bare")
        self.copy = self.folder / project.name
        self._log_file = project.with_name(f"{project.name}.bare.log")
        self._log_file.write_text("")
        shutil.rmtree(self.folder, ignore_errors=True)
        ignore = shutil.ignore_patterns(*_MANYCELLS_FILES)
        shutil.copytree(project, self.copy, symlinks=True, ignore=ignore)
        venv = self.folder / "venv"
        self._env = build_environment()
        # manycell's own virtualenv, which comes first, has programs that a cell lacks.
        _, _, hosts_path = self._env["PATH"].partition(":")
        self._env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{hosts_path}"}
        # Without this, CMake 4 refuses the projects that were written for an older one.
        self._env["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"

    def install_tools(self) -> None:
        """Make the virtualenv, with the build tools that PyPI has."""
        self.run(uv.find_uv_bin(), "venv", "--python", sys.executable, self._env["VIRTUAL_ENV"])
        self.install(*_BUILD_TOOLS)

    def install(self, *requirements: str) -> None:
        """Install packages into the virtualenv."""
        self.run(uv.find_uv_bin(), "pip", "install", *requirements)

    def run(self, *command: str | Path, folder: str = ".") -> None:
        """Run a command, and raise an error if it fails."""
        with self._log_file.open("a") as log:
            print("$", *command, file=log, flush=True)
            subprocess.run(
                command,
                cwd=self.copy / folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=MAX_STEP_SECONDS,
                check=True,
            )


def build_project(settings: Settings, shell: BareShell) -> None:
    """Run the usual commands of a project's build system."""
    build = settings.build
    definitions = [f"-D{name}={value}" for name, value in build.options.items()]
    tree = shell.folder / "build"
    match build.system:
        case "cmake":
            shell.run("cmake", "-GNinja", *definitions, "-S", build.source, "-B", tree)
            shell.run("cmake", "--build", tree)
        case "meson":
            shell.run("meson", "setup", *definitions, tree, build.source)
            shell.run("meson", "compile", "-C", tree)
        case "autotools":
            if not (shell.copy / build.source / "configure").exists():
                shell.run("autoreconf", "--install", folder=build.source)
            options = [f"{name}={value}" for name, value in build.options.items()]
            shell.run("sh", "./configure", *options, folder=build.source)
            shell.run("make", folder=build.source)
        case "command":
            shell.run(*(build.command or ["make"]), folder=build.source)
        case "python":
            extras = f"[{','.join(build.extras)}]" if build.extras else ""
            shell.install("--editable", f"./{build.source}{extras}")

    requirements = []
    for line in settings.deps:
        requirements += line.split(maxsplit=1) if line.startswith("-") else [line]
    shell.install("pytest", *requirements)


def run_suite(suite: SuiteSettings, build: BuildSettings, shell: BareShell) -> None:
    """Run the usual command of a kind of suite."""
    tree = shell.folder / "build"
    if suite.command:
        shell.run(*suite.command, *suite.args)
    elif suite.kind == "ctest":
        shell.run("ctest", "--no-tests=error", "--test-dir", tree, *suite.args)
    elif suite.kind == "meson":
        shell.run("meson", "test", "-C", tree, *suite.args)
    elif suite.kind == "make":
        folder = shell.copy / build.source
        shell.run("make", *(suite.args or [find_make_target(folder)]), folder=build.source)
    else:
        # `init` skips tests by globs such as "*::test_main".
        kept = " and ".join(f"not {glob.rpartition('::')[2]}" for glob in suite.skip)
        shell.run("python", "-m", "pytest", "-k", kept, *suite.path, *suite.args)


def find_make_target(folder: Path) -> str:
    """Return the first of the usual targets that make knows."""
    for target in TARGETS:
        dry_run = subprocess.run(["make", "--dry-run", target], cwd=folder, capture_output=True)
        if f"No rule to make target '{target}'".encode() not in dry_run.stderr:
            return target
    return TARGETS[0]
