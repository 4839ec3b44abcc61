"""Choosing the target that a symbolic link gets in the copy, so that it cannot lead out."""

import os
from pathlib import Path


class LinkTargets:
    """The folders that one scan copies, and so the places to which a link may lead."""

    def __init__(self, top: Path, starts: list[Path]) -> None:
        """`top` is the snapshot's top folder, and `starts` are the paths where the scan starts."""
        self._top = top
        self._real_root = starts[0].resolve()
        self._scanned_paths = {start.resolve(): start for start in starts}
        """For the real path of each copied folder, the path by which the scan reaches it."""

    def add_followed_link(self, link: str, real_folder: Path) -> None:
        """Note that a folder is copied in the place of a link, so that others may lead there."""
        self._scanned_paths[real_folder] = Path(link)

    def choose_target(self, link: str, real_path: Path) -> str | None:
        """Return the link's target in the copy, or None if it leads to files that are not copied.

        `real_path` is where the link finally leads, after all further links.
        """
        link_folder = os.path.dirname(link)
        original_target = os.readlink(link)
        for real_folder, scanned_folder in self._scanned_paths.items():
            if not real_path.is_relative_to(real_folder):
                continue
            # In a chain such as libz.so -> libz.so.1 -> libz.so.1.3, each link keeps its step.
            destination = Path(os.path.normpath(os.path.join(link_folder, original_target)))
            if not destination.is_relative_to(scanned_folder):
                destination = scanned_folder / real_path.relative_to(real_folder)
            relative_target = os.path.relpath(destination, link_folder)
            if os.path.normpath(original_target) == relative_target:
                return original_target
            return relative_target

        # The folders above the root have counterparts above the copy.
        if real_path == self._top or real_path in self._real_root.parents:
            return os.path.relpath(real_path, link_folder)
        if os.path.isdir(real_path) or os.path.isfile(real_path):
            return None
        if real_path.is_char_device():
            return str(real_path)
        # The link dangles, and writing through it would create a file outside the copy. A target
        # in a folder that does not exist keeps it dangling and makes such a write fail.
        return f"outside-root/{real_path.name}"
