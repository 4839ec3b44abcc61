"""This module works out which folder of a project to build, and with which build system."""

import os
import posixpath
import re
from pathlib import Path

from msgspec import Struct

from manycell.builders import systems
from manycell.commands.init.native_tests import NativeTests, detect_native_tests
from manycell.commands.init.project_files import ProjectFiles
from manycell.commands.init.python_tests import find_test_paths
from manycell.workspace import file_kinds

_USUAL_SOURCE_FOLDERS = ("src", "kernels", "native", "csrc", "c", "cpp", "lib")
# This matches "python/setup.py" and "bindings/python/pyproject.toml", but nothing below "tests/".
_NESTED_PACKAGE_FILE = r"^(?!tests?/)([^/]+/){1,2}(setup\.py|pyproject\.toml)$"
# This matches the words with which a package's settings declare a compiled module.
_DECLARES_EXTENSION = re.compile(
    r"ext[-_]modules|tool.extension-helpers|cffi_modules|mypyc|maturin|setuptools.rust"
)


class DetectedBuild(Struct, frozen=True):
    """One way to build a project."""

    system: str
    """The name of the build system, as the matrix file spells it."""
    source: str
    """The folder to build, relative to the project's root."""
    command: tuple[str, ...] = ()
    """The command that builds the folder, if the build system's default will not do."""
    native_tests: NativeTests = NativeTests()

    @property
    def is_python_package(self) -> bool:
        return self.system == "python"


def detect_build(files: ProjectFiles) -> DetectedBuild:
    """Return the best way to build a project: the one nearest to its top folder that has tests."""
    candidates = _list_candidates(files) or _list_nested_packages(files)
    if not candidates:
        return DetectedBuild(system="none", source=".")
    nearest = candidates[0]
    if nearest.is_python_package and find_test_paths(files):
        return nearest
    for candidate in candidates:
        if candidate.native_tests.suite_kind:
            return candidate
    return nearest


def _list_candidates(files: ProjectFiles) -> list[DetectedBuild]:
    """Return every way to build the top folder, a usual source folder or a subproject."""
    root = files.root
    usual_folders = [root / name for name in _USUAL_SOURCE_FOLDERS]
    subproject_folders = systems.find_subprojects(files.all_files)
    has_native_root = bool(systems.list_native_build_systems(root))

    candidates = []
    for folder in dict.fromkeys([root, *usual_folders, *subproject_folders]):
        source = folder.relative_to(root).as_posix()
        # If the top folder can be built, a folder such as src/ is only a part of that build.
        is_part_of_root = (
            has_native_root and folder in usual_folders and folder not in subproject_folders
        )
        for system in _list_build_systems(folder, is_part_of_root=is_part_of_root):
            command = _choose_command(system, folder)
            native_tests = detect_native_tests(files, system, source)
            candidates.append(DetectedBuild(system, source, command, native_tests))
    return candidates


def _list_build_systems(folder: Path, *, is_part_of_root: bool) -> list[str]:
    """Return the names of the build systems that could build a folder, the usual choice first."""
    names: list[str] = []
    if systems.detect_build_system(folder) == "python":
        names.append("python")
    native_names = systems.list_native_build_systems(folder)
    if not is_part_of_root:
        names += native_names
    # A hand-written configure script creates the Makefile, so there is none to detect yet.
    is_built_with_make = "autotools" in native_names or "command" in native_names
    if _has_configure_script(folder) and not is_built_with_make:
        names.append("command")
    return names


def _choose_command(system: str, folder: Path) -> tuple[str, ...]:
    """Return the build command for a folder, or () if the build system's default will do."""
    if system == "command" and _has_configure_script(folder):
        return ("sh", "-c", "./configure && make")
    return ()


def _has_configure_script(folder: Path) -> bool:
    script = folder / "configure"
    return script.is_file() and os.access(script, os.X_OK)


def _list_nested_packages(files: ProjectFiles) -> list[DetectedBuild]:
    """Return a build for each Python package one or two folders down, the nearest first."""
    folders = {posixpath.dirname(name) for name in files.find_names(_NESTED_PACKAGE_FILE)}
    builds = []
    for folder in sorted(folders, key=lambda name: (name.count("/"), name)):
        if systems.detect_build_system(files.root / folder) == "python":
            builds.append(DetectedBuild(system="python", source=folder))
    return builds


def has_extension_module(files: ProjectFiles, package_folder: str) -> bool:
    """Return whether a Python package has a compiled module.

    In doubt the answer is yes, so that a module that fails to compile is noticed.
    """
    setup_py = files.read_file(f"{package_folder}/setup.py")
    setup_cfg = files.read_file(f"{package_folder}/setup.cfg")
    pyproject = files.read_file(f"{package_folder}/pyproject.toml")
    if _DECLARES_EXTENSION.search(setup_py + setup_cfg + pyproject):
        return True

    build_system = files.read_toml_table(f"{package_folder}/pyproject.toml", "build-system")
    backend = str(build_system.get("build-backend", "setuptools"))
    if backend.startswith(("setuptools", "flit")) and not setup_py:
        # Without a setup.py, these backends compile only what the settings declare.
        return False
    return any(file_kinds.is_source(name) or name.endswith(".pyx") for name in files.own_names)
