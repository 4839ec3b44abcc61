"""Gathering a build's binaries in one folder, and finding what is wrong with them."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.artifacts import binaries, recorded_paths
from manycell.builders.base import BuildOutput
from manycell.builders.environment import BuildEnvironment
from manycell.model.failures import Failure, Kind
from manycell.model.results import Binary
from manycell.runtimes import libraries
from manycell.system.errors import nearest
from manycell.system.files import empty_folder, link_or_copy, write_atomic
from manycell.system.keys import content_hash, digest

# What is there wherever the binary can be used at all: the system, Python, NVIDIA's driver.
_ALWAYS_THERE = re.compile(
    r"(api|ext)-ms-.*|python3\d*t?\.dll|vcruntime.*|libpython3.*|nvcuda\.dll|libcuda\.so.*"
    r"|libnvidia-.*|/usr/lib/.*|/System/.*",
    re.IGNORECASE,
)
Problem = tuple[str, Failure]


def gather(files: Iterable[Path], lib: Path) -> None:
    """Fill the cell's library folder, with each name under which the build offers a library."""
    empty_folder(lib)
    for file in files:
        real = file.resolve()
        stem = file.name.partition(".")[0]
        if not (lib / real.name).exists():
            link_or_copy(real, lib / real.name)
        for alias in file.parent.iterdir():
            is_link = alias.name.startswith(stem) and alias.is_symlink()
            if is_link and alias.resolve() == real and not (lib / alias.name).exists():
                (lib / alias.name).symlink_to(real.name)


class Inspection:
    def __init__(
        self, build: BuildEnvironment, output: BuildOutput, packages: Path | None, cache: Path
    ) -> None:
        """`packages` is the virtualenv's folder: an installed package can bring a library too."""
        self._build = build
        self._wheel = output.wheel
        self._packages = packages
        self._cache = cache
        files = dict.fromkeys(file.resolve() for file in output.files)
        self.binaries = {file: binary for file in files if (binary := self._read(file))}

    def _read(self, file: Path) -> Binary | None:
        """Importing lief takes longer than a whole rerun's build, so answers are kept."""
        key = digest(file.name, content_hash(file), binaries.READER_VERSION)
        note = self._cache / "derived/inspected" / f"{key}.json"
        with suppress(OSError, msgspec.DecodeError):
            known: Binary | None = msgspec.json.decode(note.read_bytes(), type=Binary | None)
            return known
        write_atomic(note, msgspec.json.encode(binary := binaries.read(file)))
        return binary

    def problems(self) -> Iterator[Problem]:
        platform = self._build.platform
        seen = set[str]()
        wanted = f"{platform.bits}-bit {platform.arch} {platform.system.binary_format}"
        for file, binary in self.binaries.items():
            if (found := f"{binary.bits}-bit {binary.arch} {binary.format}") != wanted:
                message = f"{binary.name} is {found}, and the cell is {wanted}"
                yield message, Failure(Kind.WRONG_PLATFORM, binary.name)
            elif (runtime := self._build.runtime) and runtime.is_for_another_libc(file):
                message = (
                    f"{binary.name} is linked for the host's C library, and not {runtime.libc}"
                )
                yield message, Failure(Kind.WRONG_COMPILER, binary.name)
            else:
                yield from self._unresolved(file, binary, seen)
        exported = {name for binary in self.binaries.values() for name in binary.exports}
        for name in (name for name in self._build.settings.exports if name not in exported):
            hint = f" (Did you mean '{near}'?)" if (near := nearest(name, exported)) else ""
            yield f"no library exports {name}{hint}", Failure(Kind.NOT_EXPORTED, name)

    def _unresolved(self, file: Path, binary: Binary, seen: set[str]) -> Iterator[Problem]:
        build = self._build
        lib = self._build.folders.lib
        for name in binary.dependencies:
            if name in seen or _ALWAYS_THERE.fullmatch(name):
                continue
            seen.add(name)
            if found := self._find(name, file, binary) or self._linked_by_soname(name):
                if build.platform.system.libraries_beside and found.parent != lib:
                    shutil.copy(found, lib)
                    if needed := self._read(found):
                        yield from self._unresolved(found, needed, seen)
            elif not self._is_the_systems(name) and not self._is_in_a_package(name):
                message = f"{binary.name} needs {name}, which will not be found"
                yield message, Failure(Kind.MISSING_DEPENDENCY, name)

    def _find(self, name: str, file: Path, binary: Binary) -> Path | None:
        build = self._build
        is_for_dyld = binary.format == "Mach-O"
        variable = "DYLD_LIBRARY_PATH" if is_for_dyld else "LD_LIBRARY_PATH"
        chosen = filter(None, build.chosen_env.get(variable, "").split(os.pathsep))
        folders = [build.folders.lib, *recorded_paths.folders(name, file, binary, self.binaries)]
        folders += [*build.deps.libraries, *build.compilers.libraries]
        folders += build.toolkit.libraries if build.toolkit else ()
        folders += [build.folders.project / folder for folder in chosen]
        # dyld tries the last part of any name in the folders of its variable, even of a full path.
        names = [Path(name).name, name] if is_for_dyld else [name]
        found = (libraries.find(each, folders, build.platform) for each in names)
        return next(filter(None, found), None)

    def _linked_by_soname(self, name: str) -> Path | None:
        """Many Makefiles leave that link to `make install` or to ldconfig."""
        for file, binary in self.binaries.items():
            if (binary.format, binary.soname) == ("ELF", name) and "/" not in name:
                (link := self._build.folders.lib / name).symlink_to(file.name)
                return link
        return None

    def _is_the_systems(self, name: str) -> bool:
        """Without the system at hand, only a full path says what belongs to it."""
        runtime = self._build.runtime
        system = self._build.platform.system
        return runtime.has_library(name) if runtime else not system.system_paths_recorded

    def _is_in_a_package(self, name: str) -> bool:
        if not self._packages:
            return self._wheel is not None
        return any(Path(name).name in files for _, _, files in os.walk(self._packages))
