"""Which build system a project has, and which languages."""

import re
from pathlib import Path

from manycell.builders.autotools import DESCRIPTIONS, Autotools
from manycell.builders.base import BuildSystem
from manycell.builders.cmake import CMake
from manycell.builders.command import Command
from manycell.builders.meson import Meson
from manycell.config.settings import BuildSystemName
from manycell.system.errors import StageError
from manycell.system.files import read_text
from manycell.workspace.snapshot import FileList

_SIGNS: dict[BuildSystemName, tuple[str, ...]] = {
    "cmake": ("CMakeLists.txt",),
    "meson": ("meson.build",),
    "autotools": DESCRIPTIONS,
    "command": ("GNUmakefile", "Makefile", "makefile"),
}
_NATIVE_BACKENDS = re.compile(
    r"scikit[-_]build|mesonpy|meson-python|[Cc]ython|ext-modules|pybind11|nanobind|maturin|setuptools[-_]rust"
)
_PROJECT = re.compile(r"(?im)^\s*project\s*\(")
_NOT_THE_PROJECT = re.compile(
    r"(?i)(example|sample|test|doc|bench|fuzz|third|3rd|vendor|extern|dep|subproject|contrib).*"
)
_FORTRAN = (".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08")


def detect(source: Path) -> BuildSystemName:
    """A pyproject.toml often holds just the settings of tools, so its content decides."""
    project = source / "pyproject.toml"
    text = read_text(project) if project.is_file() else ""
    is_package = "[build-system]" in text
    if (source / "setup.py").exists() or (is_package and _NATIVE_BACKENDS.search(text)):
        return "python"
    return next(iter(native_systems(source)), "python" if is_package else "none")


def native_systems(source: Path) -> list[BuildSystemName]:
    """All that the folder has files for, the usual choice first."""
    return [name for name in _SIGNS if any((source / file).is_file() for file in _SIGNS[name])]


def elsewhere(files: FileList) -> list[Path]:
    """Subfolders that describe a project of their own, the nearest first."""
    found = []
    for name in files:
        *parts, base_name = name.split("/")
        if 0 < len(parts) <= 3 and not any(map(_NOT_THE_PROJECT.fullmatch, parts)):
            is_script = base_name in ("CMakeLists.txt", "meson.build")
            if base_name in DESCRIPTIONS or (is_script and _PROJECT.search(files.read_text(name))):
                found.append(files.folder.joinpath(*parts))
    return sorted(dict.fromkeys(found), key=lambda folder: len(folder.parts))


def choose(system: str, source: Path) -> BuildSystem:
    if not source.is_dir():
        raise StageError(f"there is no folder {source}. Correct `build: source`")
    if system == "python":
        from manycell.builders.python import PythonProject

        return PythonProject(source)
    known = {"cmake": CMake, "meson": Meson, "autotools": Autotools, "command": Command}
    return known.get(system, BuildSystem)()


def has_fortran(source: FileList) -> bool:
    return any(ending.lower() in _FORTRAN for ending in source.suffixes)
