"""Keeping the user's files in a cell's copy in line with the snapshot."""

import os
import posixpath
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from manycell.system.errors import Interrupted
from manycell.system.files import remove_path
from manycell.system.keys import compute_key
from manycell.workspace.checkpoint import (
    DEFAULT_FOLDER_STAMP,
    LINK_STAMP_PREFIX,
    Checkpoint,
    read_stamp,
)
from manycell.workspace.placing import FilePlacer, PlacedFile
from manycell.workspace.shared_data import LockedDataStore, SharedDataStore


class MirrorRecord(Struct):
    """The entries that have been put into the copy. A build may have changed or deleted them."""

    files: dict[str, PlacedFile] = {}
    links: dict[str, str] = {}
    """The target of each symbolic link."""
    folders: list[str] = []


class Mirror:
    """The user's files, links and folders in one cell's copy.

    Names are snapshot names, unless a method says otherwise. Whatever the mirror creates or
    deletes, it also enters in the checkpoint's stamps.
    """

    def __init__(
        self,
        record: MirrorRecord,
        checkpoint: Checkpoint,
        placer: FilePlacer,
        shared_data: SharedDataStore,
        keys_to_share: dict[str, str],
    ) -> None:
        """`keys_to_share` has the key of each file that may be a link into `shared_data`."""
        folders = placer.folders
        self.record = record
        self.prefix = f"{folders.copy.relative_to(folders.work).as_posix()}/"
        """The text in front of a snapshot name that makes it a checkpoint name."""
        self.has_unsaved_changes = False
        """Whether the record or the checkpoint's stamps differ from those on disk."""
        self._checkpoint = checkpoint
        self._placer = placer
        self._copy_folder = folders.copy
        self._snapshot = folders.snapshot
        self._shared_data = shared_data
        self._keys_to_share = keys_to_share

    @property
    def _stamps(self) -> dict[str, str]:
        return self._checkpoint.record.stamps

    def list_names(self) -> set[str]:
        """Return the names of all files, links and folders that have been placed."""
        return {*self.record.files, *self.record.links, *self.record.folders}

    def list_placed_stamps(self) -> dict[str, str]:
        """Return the stamp that each entry had when it was placed, by checkpoint name."""
        stamps = {}
        for name, placed in self.record.files.items():
            stamps[self.prefix + name] = placed.stamp
        for name in self.record.folders:
            stamps[f"{self.prefix}{name}/"] = DEFAULT_FOLDER_STAMP
        for name, target in self.record.links.items():
            stamps[self.prefix + name] = LINK_STAMP_PREFIX + target
        return stamps

    def is_present(self, name: str) -> bool:
        """Return whether the checkpoint has this entry. A folder's name must end in a slash."""
        return self.prefix + name in self._stamps

    def compute_version(self, without: Collection[str] = ()) -> str:
        """Return a hash of all that has been placed. Of files in `without`, only names count."""
        versions = {}
        for name, placed in self.record.files.items():
            versions[name] = "" if name in without else placed.version
        return compute_key(versions, self.record.links, self.record.folders)

    def list_versions(self, path: Path) -> dict[str, str]:
        """Return the version of each placed file at or below a path in the copy."""
        path_name = path.relative_to(self._copy_folder).as_posix()
        versions = {}
        for name, placed in self.record.files.items():
            if path_name in (".", name) or name.startswith(f"{path_name}/"):
                versions[name] = placed.version
        return versions

    def list_written_shared_files(self) -> list[str]:
        """Return the files that this cell shares with others, and that any cell has written to."""
        keys = self._list_shared_keys()
        if not keys:
            return []
        with self._shared_data.lock() as store:
            return [name for name, key in keys.items() if store.was_written(key)]

    def _list_shared_keys(self) -> dict[str, str]:
        """Return the key of each file that has been placed as a link into the store."""
        files = self.record.files
        return {name: placed.shared_key for name, placed in files.items() if placed.shared_key}

    def restore_files(self, names: list[str]) -> None:
        """Place files again that a test has changed or deleted, with the times that they had."""
        files = self.record.files
        earlier_files = {name: files[name] for name in names}
        available_names = [name for name in names if name in self._snapshot.files]
        self._place_files(available_names, earlier_files)
        for name, earlier in earlier_files.items():
            if name not in self._snapshot.files or files[name].version != earlier.version:
                # The user has edited or deleted the file since the build. Without a signature and
                # a version, it counts as changed in the next run.
                files[name] = files[name]._replace(signature="", version="")

    def forget_missing_entries(self) -> None:
        """Forget the entries that the checkpoint lacks, so that `apply_snapshot` places them."""
        record = self.record
        record.files = {name: file for name, file in record.files.items() if self.is_present(name)}
        record.links = {name: link for name, link in record.links.items() if self.is_present(name)}
        record.folders = [name for name in record.folders if self.is_present(f"{name}/")]
        self.has_unsaved_changes = True

    def apply_snapshot(self) -> set[str]:
        """Bring the copy in line with the snapshot. Return the outdated files and links."""
        outdated = self._find_edited_files()
        outdated |= self._find_files_to_unshare()
        outdated |= self._find_edited_links()
        for name in outdated:
            self.remove(name)
            self.record.files.pop(name, None)
            self.record.links.pop(name, None)

        new_files = [name for name in self._snapshot.files if name not in self.record.files]
        new_links = [name for name in self._snapshot.links if name not in self.record.links]
        self._update_folders(new_entries=new_files + new_links)
        self._place_files(new_files, earlier_files={})
        for name in new_links:
            self._place_link(name)
        return outdated

    def _find_edited_files(self) -> set[str]:
        """Return the placed files whose originals have been changed or deleted.

        A file that has only been touched gets its new signature, so that it is not hashed again.
        """
        edited = set()
        for name, placed in self.record.files.items():
            file = self._snapshot.files.get(name)
            if file is None:
                edited.add(name)
            elif file.signature == placed.signature:
                continue
            elif self._is_only_touched(name):
                self.record.files[name] = placed._replace(signature=file.signature)
                self.has_unsaved_changes = True
            else:
                edited.add(name)
        return edited

    def _is_only_touched(self, name: str) -> bool:
        """Return whether an original with a new signature would still give the same copy."""
        # Where the copy has the original's time, a new time is a change.
        if self._placer.keeps_times:
            return False
        try:
            return self._placer.compute_version(name) == self.record.files[name].version
        except OSError:
            return False

    def _find_files_to_unshare(self) -> set[str]:
        """Return the files that were placed as links into the store, and cannot stay so."""
        keys = self._list_shared_keys()
        if not keys:
            return set()
        names = set()
        with self._shared_data.lock() as store:
            for name, key in keys.items():
                can_stay_shared = (
                    self._keys_to_share.get(name) == key
                    and not store.was_written(key)
                    and store.is_linked(key, self._copy_folder / name)
                )
                if not can_stay_shared:
                    names.add(name)
        return names

    def _find_edited_links(self) -> set[str]:
        """Return the placed links whose originals have been changed or deleted."""
        wanted_links = self._snapshot.links
        placed_links = self.record.links
        return {name for name, target in placed_links.items() if wanted_links.get(name) != target}

    def _update_folders(self, new_entries: list[str]) -> None:
        """Delete and create folders as the user has, and create those that new entries need.

        A folder that the build has deleted stays deleted, unless something new goes into it.
        """
        placed_folders = set(self.record.folders)
        wanted_folders = set(self._snapshot.folders)
        for name in placed_folders - wanted_folders:
            self.remove(name)
        self._copy_folder.mkdir(parents=True, exist_ok=True)
        for name in wanted_folders - placed_folders:
            self.make_folder(name)
        for name in new_entries:
            self.make_folder(posixpath.dirname(name))
        self.record.folders = list(self._snapshot.folders)

    def make_folder(self, name: str) -> None:
        """Create a real folder and its parents, even where the build has put a link or a file."""
        if not name or self.is_present(f"{name}/"):
            return
        self.make_folder(posixpath.dirname(name))
        self.remove(name)
        (self._copy_folder / name).mkdir()
        self._stamps[f"{self.prefix}{name}/"] = DEFAULT_FOLDER_STAMP

    def remove(self, name: str) -> None:
        """Delete whatever has this name in the copy.

        Only what the checkpoint knows is deleted, so no link that a build has made is followed.
        """
        self.has_unsaved_changes = True
        checkpoint_name = self.prefix + name
        folder_name = f"{checkpoint_name}/"
        if folder_name in self._stamps:
            removed_names = [entry for entry in self._stamps if entry.startswith(folder_name)]
        elif checkpoint_name in self._stamps:
            removed_names = [checkpoint_name]
        else:
            return
        for removed_name in removed_names:
            del self._stamps[removed_name]
        remove_path(self._copy_folder / name)

    def _place_link(self, name: str) -> None:
        self.remove(name)
        link = self._copy_folder / name
        target = self._snapshot.links[name]
        original = Path(self._snapshot.top, name)
        # On Windows, few users may create symbolic links.
        with suppress(OSError):
            os.symlink(target, link, target_is_directory=original.is_dir())
            self.record.links[name] = target
            self._stamps[self.prefix + name] = read_stamp(link)

    def _place_files(self, names: list[str], earlier_files: dict[str, PlacedFile]) -> None:
        """Put files into the copy. Those in `earlier_files` get the times that they had."""
        shared_names = [name for name in names if name in self._keys_to_share]
        private_names = [name for name in names if name not in self._keys_to_share]
        if shared_names:
            with self._shared_data.lock() as store:
                for name in shared_names:
                    self._place_file(name, earlier_files.get(name), store)
                store.delete_unused(self._keys_to_share.values())
        for name in private_names:
            self._place_file(name, earlier_files.get(name), store=None)

    def _place_file(
        self, name: str, earlier: PlacedFile | None, store: LockedDataStore | None
    ) -> None:
        """Put one file into the copy: as a link into `store` if possible, or else as a copy."""
        if self._shared_data.stop.is_set():
            raise Interrupted
        self.remove(name)
        try:
            if store is not None and not store.was_written(self._keys_to_share[name]):
                placed = self._placer.place_shared(name, self._keys_to_share[name], store)
            else:
                placed = self._placer.place_private(name, earlier.mtime_ns if earlier else None)
        except (FileNotFoundError, PermissionError):
            if os.access(Path(self._snapshot.top, name), os.R_OK):
                raise
            # The original has been deleted since the scan, or this user may not read it. The
            # user's own build could not read it either, so the copy goes without.
            if earlier:
                self.record.files[name] = earlier._replace(version="")
            return

        if earlier and earlier.shared_key:
            # What has run so far has used the shared file, so a write to that still matters.
            placed = placed._replace(shared_key=earlier.shared_key)
        self.record.files[name] = placed
        self._stamps[self.prefix + name] = placed.stamp
