"""Gathering a build's binaries in one folder, and finding what is wrong with them."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from manycell import __version__
from manycell.artifacts import binaries
from manycell.build.job import Built, Job
from manycell.host import machine
from manycell.model.results import Binary
from manycell.platforms.headers import is_binary_for
from manycell.system.errors import nearest
from manycell.system.failures import Failure, Kind
from manycell.system.files import content_hash, digest, empty_folder, link_or_copy, write_atomic
from manycell.system.process import probe

# What is there wherever the binary can be used at all: the system, Python, NVIDIA's driver.
_ALWAYS_THERE = re.compile(
    r"(api|ext)-ms-.*|python3\d*\.dll|vcruntime.*|libpython3.*|nvcuda\.dll|libcuda\.so.*"
    r"|libnvidia-.*|/usr/lib/.*|/System/.*",
    re.IGNORECASE,
)
# Wine has this DLL, and Windows does not.
_ONLY_IN_WINE = "zlib1.dll"


def gather(job: Job, built: Built) -> None:
    """Fill the cell's library folder, with each name under which the build offers a library."""
    empty_folder(job.lib)
    for file in built.files:
        real, stem = file.resolve(), file.name.partition(".")[0]
        aliases = [
            it for it in file.parent.iterdir() if it.name.startswith(stem) and it.is_symlink()
        ]
        if not (job.lib / real.name).exists():
            link_or_copy(real, job.lib / real.name)
        for alias in aliases:
            if alias.resolve() == real and not (job.lib / alias.name).exists():
                (job.lib / alias.name).symlink_to(real.name)


class Inspection:
    def __init__(self, job: Job, built: Built, packages: Path | None) -> None:
        """`packages` is the virtualenv's folder: an installed package can bring a library too."""
        self._job, self._built, self._packages = job, built, packages
        files = dict.fromkeys(file.resolve() for file in built.files)
        self.binaries = {file: binary for file in files if (binary := self._read(file))}

    def _read(self, file: Path) -> Binary | None:
        """Importing lief takes longer than a whole rerun's build, so answers are kept."""
        key = digest(file.name, content_hash(file), __version__)
        note = self._job.supplies.store.cache / "derived/inspected" / f"{key}.json"
        with suppress(OSError, msgspec.DecodeError):
            known: Binary | None = msgspec.json.decode(note.read_bytes(), type=Binary | None)
            return known
        write_atomic(note, msgspec.json.encode(binary := binaries.read(file)))
        return binary

    def problems(self) -> Iterator[tuple[str, Failure]]:
        platform = self._job.platform
        wanted = f"{platform.bits}-bit {platform.arch} {platform.system.binary_format}"
        seen: set[str] = set()
        for file, binary in self.binaries.items():
            if (found := f"{binary.bits}-bit {binary.arch} {binary.format}") != wanted:
                message = f"{binary.name} is {found}, and the cell is {wanted}"
                yield message, Failure(Kind.WRONG_PLATFORM, binary.name)
            else:
                yield from self._unresolved(file, binary, seen)
        exported = {name for binary in self.binaries.values() for name in binary.exports}
        for name in self._job.settings.exports:
            if name not in exported:
                hint = f" (Did you mean '{near}'?)" if (near := nearest(name, exported)) else ""
                yield f"no library exports {name}{hint}", Failure(Kind.NOT_EXPORTED, name)

    def _unresolved(
        self, file: Path, binary: Binary, seen: set[str]
    ) -> Iterator[tuple[str, Failure]]:
        for name in binary.dependencies:
            if name in seen or _ALWAYS_THERE.fullmatch(name):
                continue
            seen.add(name)
            own = [Path(it.replace("$ORIGIN", str(file.parent))) for it in binary.search_paths]
            if found := self._find(name, [self._job.lib, *own, *self._provided]):
                if binary.format == "PE" and found.parent != self._job.lib:
                    # Windows looks beside a DLL for those that it needs, and not on PATH.
                    shutil.copy(found, self._job.lib)
                    if needed := self._read(found):
                        yield from self._unresolved(found, needed, seen)
            elif not self._is_the_systems(name) and not self._is_in_a_package(name):
                message = f"{binary.name} needs {name}, which will not be found"
                yield message, Failure(Kind.MISSING_DEPENDENCY, name)

    @property
    def _provided(self) -> list[Path]:
        job = self._job
        chosen = job.chosen_env.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        return [
            *job.prefixes.libraries,
            *job.compilers.libraries,
            *(job.toolkit.libraries if job.toolkit else ()),
            *(job.root / folder for folder in chosen if folder),
        ]

    def _find(self, name: str, folders: Iterable[Path]) -> Path | None:
        platform, wanted = self._job.platform, name.rpartition("/")[2].lower()
        if os.path.isabs(name):
            return Path(name) if os.path.exists(name) else None
        for folder in filter(Path.is_dir, folders):
            for entry in os.listdir(folder):
                if entry.lower() == wanted and (
                    platform.os == "macos" or is_binary_for(folder / entry, platform)
                ):
                    return folder / entry
        return None

    def _is_the_systems(self, name: str) -> bool:
        runtime = self._job.runtime
        if not runtime:
            # Without the system at hand, only macOS says by the name what belongs to it.
            return self._job.platform.os != "macos"
        if runtime.system_folders:
            return name.lower() != _ONLY_IN_WINE and bool(self._find(name, runtime.system_folders))
        if os.name == "nt":
            names = ("System32", "SysWOW64")
            return bool(self._find(name, (Path(os.environ["SYSTEMROOT"], it) for it in names)))
        usual = ("/lib64", "/usr/lib64", "/usr/lib", f"/usr/lib/{machine.host().multiarch}")
        return bool(self._find(name, map(Path, usual))) or f"\t{name} (" in _loader_cache()

    def _is_in_a_package(self, name: str) -> bool:
        if not self._packages:
            return self._built.wheel is not None
        return any(name in files for _, _, files in os.walk(self._packages))


@cache
def _loader_cache() -> str:
    return probe([machine.program("ldconfig") or "/sbin/ldconfig", "-p"]) or ""
