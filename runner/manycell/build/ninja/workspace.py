"""A cell's copy of the sources and its build folder, and the record of how a build left them."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.build.environment import CellFolders
from manycell.build.ninja.surroundings import Surroundings
from manycell.build.source_paths import SourcePaths
from manycell.system import trees
from manycell.system.files import remove, survey, write_atomic
from manycell.system.keys import sha256, stamp
from manycell.system.patterns import lazy

_WITH_OBJECTS = (".gcno", ".dwo", ".pdb")
_DOWNLOADED = lazy(r"/_deps/[^/]+-(src|subbuild)/|/packagecache/")


class BuildState(msgspec.Struct, frozen=True):
    tools: str = ""
    settings: str = ""
    """Empty unless the configure step ended well."""
    complete: bool = False
    wrote_sources: bool = False
    around: Surroundings = Surroundings()
    sources: dict[str, str] = {}
    made: dict[str, tuple[int, int]] = {}
    """Every file's size and time, by its name in the cell's folder."""
    outside: dict[str, str] = {}
    compiled: list[str] = []
    with_ndebug: list[str] = []
    messages: dict[str, str] = {}

    @property
    def has_inner_builds(self) -> bool:
        """Ninja knows nothing of what an ExternalProject reads."""
        return any("-stamp/" in name and not _DOWNLOADED.search(name) for name in self.made)

    def own_files(self, paths: SourcePaths) -> set[Path]:
        return {Path(os.path.normpath(paths.copy / name)) for name in self.sources}


def stamps(names: Iterable[str]) -> dict[str, str]:
    return {name: str(os.path.exists(name) and stamp(name)) for name in names}


class Workspace(Struct, frozen=True):
    folders: CellFolders

    def take_state(self) -> BuildState:
        """Until the next one is saved there is none, so a build that is killed starts afresh."""
        file = self.folders.work / "build-state.json"
        try:
            return msgspec.json.decode(file.read_bytes(), type=BuildState)
        except (OSError, msgspec.DecodeError):
            return BuildState()
        finally:
            file.unlink(missing_ok=True)

    def save(self, state: BuildState) -> None:
        state = replace(state, made=self.survey("src", "build"))
        write_atomic(self.folders.work / "build-state.json", msgspec.json.encode(state))

    def paths(self, reach: int) -> SourcePaths:
        names = self.folders.to_copy.parts[len(self.folders.to_copy.parts) - reach :]
        return SourcePaths(self.folders, self.folders.work.joinpath("src", *names))

    def survey(self, *folders: str) -> dict[str, tuple[int, int]]:
        return {
            name: (0, 0) if name.endswith("/") else (status.st_size, status.st_mtime_ns)
            for folder in folders
            for name, status in survey(self.folders.work / folder, f"{folder}/").items()
            if not name.startswith("build/.ninja_") and not (folder == "src" and "/.git/" in name)
        }

    def empty(self) -> None:
        for name in ("src", "build"):
            remove(self.folders.work / name)

    def tidy(self, last: BuildState) -> set[str]:
        """Delete what tests have left, and say what they, or anyone, changed or deleted."""
        now = self.survey("src", "build")
        for name in sorted(now.keys() - last.made.keys()):
            remove(self.folders.work / name)
        return {name for name, status in last.made.items() if now.get(name) != status}

    def keep_only(
        self, last: BuildState, kept: Collection[Path], spoilt: Collection[str], *, downloads: bool
    ) -> None:
        for name in sorted(last.made, reverse=True):
            path = self.folders.work / name
            stays = name.endswith(_WITH_OBJECTS) or (downloads and _DOWNLOADED.search(name))
            if name.endswith("/"):
                with suppress(OSError):
                    path.rmdir()
            # A folder may take a link's place, and nothing must then be done through the link.
            elif name in spoilt or not (stays or (path in kept and not path.is_symlink())):
                remove(path)
        self.folders.tree.mkdir(parents=True, exist_ok=True)

    def generated(self, last: BuildState, paths: SourcePaths) -> dict[Path, tuple[str, int]]:
        """The content and the time of each source that the last build wrote."""
        names = (
            name for name in last.made if trees.is_source(name) and not _DOWNLOADED.search(name)
        )
        files = {self.folders.work / name for name in names}
        files -= last.own_files(paths)
        return {
            file: (sha256(file), file.stat().st_mtime_ns)
            for file in files
            if file.is_file() and not file.is_symlink()
        }

    @staticmethod
    def restore(times: Mapping[Path, tuple[str, int]]) -> None:
        """What was written again just as it was gives no reason to compile anything."""
        for file, (content, time) in times.items():
            if file.is_file() and not file.is_symlink() and sha256(file) == content:
                os.utime(file, ns=(time, time))
