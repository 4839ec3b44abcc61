"""Finding the shared libraries that a build's binaries need, as the target's loader would."""

import os
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from manycell.artifacts import recorded_paths
from manycell.builders.environment import BuildEnvironment
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Binary
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.loader import find_library

# What is there wherever the binary can be used at all: the system, Python, NVIDIA's driver.
_ALWAYS_THERE = re.compile(
    r"(api|ext)-ms-.*|python3\d*t?\.dll|vcruntime.*|libpython3.*|nvcuda\.dll|libcuda\.so.*"
    r"|libnvidia-.*|/usr/lib/.*|/System/.*",
    re.IGNORECASE,
)


class DependencyResolver:
    """Finds each needed library once, and copies or links it into the cell's `lib` if need be."""

    def __init__(
        self,
        build: BuildEnvironment,
        built: Mapping[Path, Binary],
        read_binary: Callable[[Path], Binary | None],
        venv: Venv | None,
        *,
        has_wheel: bool,
    ) -> None:
        self._build = build
        self._built = built
        self._read_binary = read_binary
        self._venv = venv
        self._has_wheel = has_wheel
        self._seen: set[str] = set()

    def resolve(self, file: Path, binary: Binary) -> dict[str, Failure]:
        """Return a message for each library that a binary needs and that will not be found."""
        lib = self._build.folders.lib
        problems: dict[str, Failure] = {}
        for name in binary.dependencies:
            if name in self._seen or _ALWAYS_THERE.fullmatch(name):
                continue
            self._seen.add(name)
            library = self._search(name, file, binary) or self._link_by_soname(name)
            if not library:
                if not self._is_system_library(name) and not self._is_in_a_package(name):
                    message = f"{binary.name} needs {name}, which will not be found"
                    problems[message] = Failure(FailureKind.MISSING_DEPENDENCY, name)
            elif self._build.platform.system.needs_libraries_side_by_side and library.parent != lib:
                problems |= self._copy_beside(library)
        return problems

    def _copy_beside(self, library: Path) -> dict[str, Failure]:
        shutil.copy(library, self._build.folders.lib)
        binary = self._read_binary(library)
        return self.resolve(library, binary) if binary else {}

    def _search(self, name: str, file: Path, binary: Binary) -> Path | None:
        build = self._build
        folders = [
            build.folders.lib,
            *recorded_paths.list_search_folders(name, file, binary, self._built),
        ]
        folders += [*build.deps.libraries, *build.compilers.libraries]
        if build.toolkit:
            folders += build.toolkit.libraries
        is_for_dyld = binary.format == "Mach-O"
        variable = "DYLD_LIBRARY_PATH" if is_for_dyld else "LD_LIBRARY_PATH"
        chosen = build.chosen_env.get(variable, "").split(os.pathsep)
        folders += [build.folders.project / folder for folder in chosen if folder]
        if is_for_dyld:
            # dyld first tries the last part of any name, even of a full path.
            by_last_part = find_library(Path(name).name, folders, build.platform)
            if by_last_part:
                return by_last_part
        return find_library(name, folders, build.platform)

    def _link_by_soname(self, name: str) -> Path | None:
        """Make the link that many Makefiles leave to `make install` or to ldconfig."""
        for file, binary in self._built.items():
            if binary.format == "ELF" and binary.soname == name and "/" not in name:
                link = self._build.folders.lib / name
                link.symlink_to(file.name)
                return link
        return None

    def _is_system_library(self, name: str) -> bool:
        if self._build.runtime:
            return self._build.runtime.loader.has_library(name)
        # There is no runtime to ask. If the platform names its system libraries by full path,
        # `_ALWAYS_THERE` has matched those already. Otherwise assume that the library is the
        # system's.
        return not self._build.platform.system.records_system_library_paths

    def _is_in_a_package(self, name: str) -> bool:
        """Return whether an installed package brings a library, or a wheel's dependency might."""
        if not self._venv:
            return self._has_wheel
        file_name = Path(name).name
        return any(file_name in files for _, _, files in os.walk(self._venv.site_packages))
