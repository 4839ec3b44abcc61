"""Detecting which build system a project has, and which languages."""

import re
from pathlib import Path

from manycell.builders.autotools import AUTOCONF_INPUTS, Autotools
from manycell.builders.base import BuildSystem
from manycell.builders.cmake.system import CMake
from manycell.builders.command import CommandBuild
from manycell.builders.meson import Meson
from manycell.config.settings import BuildSystemName
from manycell.driver.command_line import FORTRAN_ENDINGS
from manycell.system.errors import StageError
from manycell.system.files import read_text
from manycell.workspace.snapshot import FileList

# A project that has the files of several build systems gets the first.
_BUILD_FILES: dict[BuildSystemName, tuple[str, ...]] = {
    "cmake": ("CMakeLists.txt",),
    "meson": ("meson.build",),
    "autotools": AUTOCONF_INPUTS,
    "command": ("GNUmakefile", "Makefile", "makefile"),
}
_CLASSES_BY_NAME: dict[str, type[BuildSystem]] = {
    "cmake": CMake,
    "meson": Meson,
    "autotools": Autotools,
    "command": CommandBuild,
}
# The words in a pyproject.toml which show that the package has native code.
_NATIVE_PACKAGE_SIGN = re.compile(
    r"scikit[-_]build|mesonpy|meson-python|[Cc]ython|ext-modules|pybind11|nanobind|maturin"
    r"|setuptools[-_]rust"
)
_PROJECT_CALL = re.compile(r"(?im)^\s*project\s*\(")
# The folders whose projects are not the main one.
_SIDE_FOLDER = re.compile(
    r"(?i)(example|sample|test|doc|bench|fuzz|third|3rd|vendor|extern|dep|subproject|contrib).*"
)
_MAX_SUBPROJECT_DEPTH = 3


def detect_build_system(source: Path) -> BuildSystemName:
    """Return the build system of the project in a folder, or "none"."""
    if (source / "setup.py").exists():
        return "python"

    # A pyproject.toml often holds just the settings of tools, so its content decides.
    pyproject = source / "pyproject.toml"
    pyproject_text = read_text(pyproject) if pyproject.is_file() else ""
    is_package = "[build-system]" in pyproject_text
    if is_package and _NATIVE_PACKAGE_SIGN.search(pyproject_text):
        return "python"

    native_names = list_native_build_systems(source)
    if native_names:
        return native_names[0]
    return "python" if is_package else "none"


def list_native_build_systems(source: Path) -> list[BuildSystemName]:
    """Return the build systems other than Python's that a folder has files for, best first."""
    names = []
    for name, build_files in _BUILD_FILES.items():
        if any((source / file).is_file() for file in build_files):
            names.append(name)
    return names


def find_subprojects(files: FileList) -> list[Path]:
    """Return the subfolders that hold a project of their own, the nearest first."""
    folders = []
    for name in files:
        folder_parts = name.split("/")[:-1]
        if not folder_parts or len(folder_parts) > _MAX_SUBPROJECT_DEPTH:
            continue
        if any(_SIDE_FOLDER.fullmatch(part) for part in folder_parts):
            continue
        folder = files.folder.joinpath(*folder_parts)
        if _is_top_build_file(files, name) and folder not in folders:
            folders.append(folder)
    return sorted(folders, key=lambda folder: len(folder.parts))


def _is_top_build_file(files: FileList, name: str) -> bool:
    """Return whether a file describes a whole project, and not just one folder of it."""
    base_name = name.rpartition("/")[2]
    if base_name in ("CMakeLists.txt", "meson.build"):
        return bool(_PROJECT_CALL.search(files.read_text(name)))
    return base_name in AUTOCONF_INPUTS


def create_build_system(system: str, source: Path) -> BuildSystem:
    """Return the build system that has this name, for the project in a folder."""
    if not source.is_dir():
        raise StageError(f"there is no folder {source}. Correct `build: source`")
    if system == "python":
        # It imports packaging and tomllib, which would slow the start of every other run.
        from manycell.builders.python import PythonProject

        return PythonProject(source)
    system_class = _CLASSES_BY_NAME.get(system, BuildSystem)
    return system_class()


def has_fortran(source: FileList) -> bool:
    """Return whether any of the files is a Fortran source."""
    return not source.suffixes.isdisjoint(FORTRAN_ENDINGS)
