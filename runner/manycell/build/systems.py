"""Which build system a project has, and which languages."""

import re
from pathlib import Path

from manycell.build.base import BuildSystem
from manycell.build.cmake import CMake
from manycell.build.command import Command
from manycell.build.meson import Meson
from manycell.config.settings import BuildSystemName
from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.files import read_text

_SIGNS: dict[BuildSystemName, tuple[str, ...]] = {
    "cmake": ("CMakeLists.txt",),
    "meson": ("meson.build",),
    "command": ("GNUmakefile", "Makefile", "makefile"),
}
_NATIVE_BACKENDS = re.compile(
    r"scikit[-_]build|mesonpy|meson-python|[Cc]ython|ext-modules|pybind11"
)
_FORTRAN = (".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08")


def detect(source: Path) -> BuildSystemName:
    """A pyproject.toml often holds just the settings of tools, so its content decides."""
    project = source / "pyproject.toml"
    text = read_text(project) if project.is_file() else ""
    is_package = "[build-system]" in text
    if (source / "setup.py").exists() or (is_package and _NATIVE_BACKENDS.search(text)):
        return "python"
    for system, names in _SIGNS.items():
        if any((source / name).exists() for name in names):
            return system
    return "python" if is_package else "none"


def choose(system: str, source: Path) -> BuildSystem:
    if not source.is_dir():
        raise StageError(f"there is no folder {source}. Correct `build: source`")
    if system == "python":
        from manycell.build.python import PythonProject

        return PythonProject(source)
    return {"cmake": CMake, "meson": Meson, "command": Command}.get(system, BuildSystem)()


def has_fortran(source: Path) -> bool:
    return any(file.suffix.lower() in _FORTRAN for file in trees.walk(source))
