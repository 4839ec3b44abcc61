"""The user's files in a cell's copy: keeping them in line with the snapshot.

Names are the snapshot's. With `Mirror.prefix` in front, they are the checkpoint's.
"""

import os
import posixpath
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from manycell.system.errors import Interrupted
from manycell.system.files import remove
from manycell.system.keys import digest
from manycell.workspace.checkpoint import LINK_TO, Checkpoint, stamp_entry
from manycell.workspace.placing import FilePlacer, PlacedFile
from manycell.workspace.shared_data import OpenStore, SharedData


class MirrorRecord(Struct):
    """What has been put into the copy. A build may have changed or deleted it since."""

    files: dict[str, PlacedFile] = {}
    links: dict[str, str] = {}
    folders: list[str] = []


class Mirror:
    def __init__(
        self,
        record: MirrorRecord,
        checkpoint: Checkpoint,
        placer: FilePlacer,
        data: SharedData,
        to_share: dict[str, str],
    ) -> None:
        """`to_share` has the key of each file that may be a link into `data`."""
        self.record = record
        self.prefix = f"{placer.folders.copy.relative_to(placer.folders.work).as_posix()}/"
        self.has_changed = False
        """Whether the record or the checkpoint's stamps have."""
        self._checkpoint = checkpoint
        self._placer = placer
        self._folders = placer.folders
        self._snapshot = placer.folders.snapshot
        self._data = data
        self._to_share = to_share

    @property
    def _stamps(self) -> dict[str, str]:
        return self._checkpoint.record.stamps

    def list_names(self) -> set[str]:
        return {*self.record.files, *self.record.links, *self.record.folders}

    def list_stamps(self) -> dict[str, str]:
        """Return the stamp that each entry had when it was placed, by the checkpoint's names."""
        record = self.record
        stamps = {self.prefix + name: file.stamp for name, file in record.files.items()}
        stamps |= {f"{self.prefix}{name}/": "" for name in record.folders}
        return stamps | {self.prefix + name: LINK_TO + text for name, text in record.links.items()}

    def is_present(self, name: str) -> bool:
        """Return whether the checkpoint has an entry of that name."""
        return self.prefix + name in self._stamps

    def compute_version(self, without: Collection[str] = ()) -> str:
        """Return a hash of the user's files here. Of those `without`, only the name counts."""
        record = self.record
        versions = {
            name: "" if name in without else file.version for name, file in record.files.items()
        }
        return digest(versions, record.links, record.folders)

    def list_versions(self, path: Path) -> dict[str, str]:
        """Return the version of each file at or below a path of the copy."""
        name = path.relative_to(self._folders.copy).as_posix()
        start = "" if name == "." else f"{name}/"
        files = self.record.files
        return {own: files[own].version for own in files if f"{own}/".startswith(start)}

    def list_written_data(self) -> list[str]:
        """Return the files that this cell has shared, and that any cell has written to."""
        shared = self._list_shared()
        if not shared:
            return []
        with self._data.open() as store:
            return [name for name, key in shared.items() if store.is_written(key)]

    def put_back(self, names: list[str]) -> None:
        """Place files again that a test has changed or deleted, with the times that they had."""
        files = self.record.files
        earlier = {name: files[name] for name in names}
        self._place_files([name for name in names if name in self._snapshot.files], earlier)
        for name, file in earlier.items():
            if files[name].version != file.version or name not in self._snapshot.files:
                # The user has edited it since the build. The next run takes it for changed.
                files[name] = files[name]._replace(signature="", version="")

    def forget_absent(self) -> None:
        """Let `apply_snapshot` place again what the checkpoint no longer has."""
        record = self.record
        record.files = {name: file for name, file in record.files.items() if self.is_present(name)}
        record.links = {name: text for name, text in record.links.items() if self.is_present(name)}
        record.folders = [name for name in record.folders if self.is_present(f"{name}/")]
        self.has_changed = True

    def apply_snapshot(self) -> set[str]:
        """Bring the user's files in line with the snapshot, and return those that were outdated."""
        record = self.record
        snapshot = self._snapshot
        copy = self._folders.copy
        outdated = self._find_outdated_files()
        outdated.update(name for name, _ in record.links.items() - snapshot.links.items())
        for name in outdated:
            self.remove(name)
            record.files.pop(name, None)
            record.links.pop(name, None)
        for name in set(record.folders).difference(snapshot.folders):
            self.remove(name)
        files = [name for name in snapshot.files if name not in record.files]
        links = [name for name in snapshot.links if name not in record.links]
        copy.mkdir(parents=True, exist_ok=True)
        # A folder that the build has deleted stays deleted, unless something new goes into it.
        for name in set(snapshot.folders).difference(record.folders):
            self.make_folder(name)
        for name in {posixpath.dirname(name) for name in (*files, *links)}:
            self.make_folder(name)
        record.folders = list(snapshot.folders)
        self._place_files(files, {})
        for name in links:
            self.remove(name)
            # Windows lets few users make links.
            with suppress(OSError):
                os.symlink(snapshot.links[name], copy / name, Path(snapshot.top, name).is_dir())
                record.links[name] = snapshot.links[name]
                self._stamps[self.prefix + name] = stamp_entry(copy / name)
        return outdated

    def make_folder(self, name: str) -> None:
        """Make a real folder, also where the build has put a link or a file."""
        stamps = self._stamps
        if name and f"{self.prefix}{name}/" not in stamps:
            self.make_folder(posixpath.dirname(name))
            self.remove(name)
            (self._folders.copy / name).mkdir()
            stamps[f"{self.prefix}{name}/"] = ""

    def _find_outdated_files(self) -> set[str]:
        outdated = set()
        for name, placed in self.record.files.items():
            file = self._snapshot.files.get(name)
            if file is None:
                outdated.add(name)
            elif file.signature == placed.signature:
                continue
            elif self._is_only_touched(name):
                self.record.files[name] = placed._replace(signature=file.signature)
                self.has_changed = True
            else:
                outdated.add(name)
        return outdated | self._find_outdated_sharing()

    def _is_only_touched(self, name: str) -> bool:
        """Return whether a file is as it was. Where the copy has its time, that counts too."""
        if not self._placer.keeps_times:
            with suppress(OSError):
                return self._placer.compute_version(name) == self.record.files[name].version
        return False

    def _list_shared(self) -> dict[str, str]:
        files = self.record.files
        return {name: file.shared_key for name, file in files.items() if file.shared_key}

    def _find_outdated_sharing(self) -> set[str]:
        """Return the files that the copy has a link to, and may share no more."""
        shared = self._list_shared()
        if not shared:
            return set()
        with self._data.open() as store:
            return {
                name
                for name, key in shared.items()
                if self._to_share.get(name) != key
                or store.is_written(key)
                or not store.is_linked(key, self._folders.copy / name)
            }

    def remove(self, name: str) -> None:
        """Delete whatever has this name in the copy. No link that a build has made is followed."""
        stamps = self._stamps
        own = self.prefix + name
        self.has_changed = True
        if f"{own}/" in stamps:
            for inner in [inner for inner in stamps if inner.startswith(f"{own}/")]:
                del stamps[inner]
        elif stamps.pop(own, None) is None:
            return
        remove(self._folders.copy / name)

    def _place_files(self, names: list[str], earlier: dict[str, PlacedFile]) -> None:
        """Put files into the copy. Those in `earlier` get the times that they had."""
        shared = [name for name in names if name in self._to_share]
        if shared:
            with self._data.open() as store:
                for name in shared:
                    self._place_file(name, earlier.get(name), store)
                store.drop_unused(self._to_share.values())
        for name in names:
            if name not in self._to_share:
                self._place_file(name, earlier.get(name), None)

    def _place_file(self, name: str, earlier: PlacedFile | None, store: OpenStore | None) -> None:
        if self._data.stop.is_set():
            raise Interrupted
        self.remove(name)
        try:
            if store and not store.is_written(self._to_share[name]):
                placed = self._placer.place_shared(name, self._to_share[name], store)
            else:
                placed = self._placer.place_private(name, earlier.mtime_ns if earlier else None)
        except (FileNotFoundError, PermissionError):
            if os.access(Path(self._snapshot.top, name), os.R_OK):
                raise
            # It has gone since the scan, or this user may not read it. No build could.
            if earlier:
                self.record.files[name] = earlier._replace(version="")
            return
        if earlier and earlier.shared_key:
            # What has run so far has used the shared one, so a write to that still concerns us.
            placed = placed._replace(shared_key=earlier.shared_key)
        self.record.files[name] = placed
        self._stamps[self.prefix + name] = placed.stamp
