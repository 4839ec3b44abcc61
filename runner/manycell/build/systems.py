"""Which build system a project has, and which languages."""

import re
from pathlib import Path

from manycell.build.job import BuildSystem, Built, Job
from manycell.config.settings import Build
from manycell.provision.bundle import Bundle
from manycell.system import trees
from manycell.system.errors import StageError

_SIGNS = {
    "cmake": ("CMakeLists.txt",),
    "meson": ("meson.build",),
    "command": ("GNUmakefile", "Makefile", "makefile"),
}
_NATIVE_BACKENDS = re.compile(
    r"scikit[-_]build|mesonpy|meson-python|[Cc]ython|ext-modules|pybind11"
)
_FORTRAN = (".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08")


class Nothing:
    def bundles(self) -> list[Bundle]:
        return []

    def build(self, job: Job) -> Built:
        return Built([])


def detect(build: Build, source: Path) -> str:
    """A pyproject.toml often holds just the settings of tools, so its content decides."""
    if build.system or build.command:
        return build.system or "command"
    project = source / "pyproject.toml"
    text = project.read_text("utf-8", "replace") if project.is_file() else ""
    if (source / "setup.py").exists() or (
        "[build-system]" in text and _NATIVE_BACKENDS.search(text)
    ):
        return "python"
    for system, names in _SIGNS.items():
        if any((source / name).exists() for name in names):
            return system
    return "python" if "[build-system]" in text else "none"


def choose(system: str, source: Path) -> BuildSystem:
    if not source.is_dir():
        raise StageError(f"there is no folder {source}. Correct `build: source`")
    if system == "cmake":
        from manycell.build.cmake import CMake

        return CMake()
    if system == "meson":
        from manycell.build.meson import Meson

        return Meson()
    if system == "python":
        from manycell.build.python import PythonProject

        return PythonProject(source)
    if system == "command":
        from manycell.build.command import Command

        return Command()
    return Nothing()


def needs_fortran(build: Build, source: Path) -> bool:
    if build.fortran is not None:
        return build.fortran
    return bool(build.fflags) or any(it.suffix.lower() in _FORTRAN for it in trees.walk(source))
