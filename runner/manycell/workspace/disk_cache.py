"""A cache for the questions that a scan asks of the disk and of git."""

import os
from functools import cache

from manycell.artifacts import magic
from manycell.workspace import git_listing, leftovers


class DiskCache:
    """Cached forms of the functions through which a scan reads the user's folders.

    All scans of one run share an instance, so each folder is read once however many snapshots
    the run needs.
    """

    def __init__(self) -> None:
        self.list_folder = cache(_list_folder)
        self.read_git_listing = cache(git_listing.read_git_listing)
        self.find_git_top = cache(git_listing.find_git_top)
        self.is_compiler_output = cache(magic.is_compiler_output)
        self.list_data_files = cache(leftovers.list_data_files)


def _list_folder(folder: str) -> dict[str, os.DirEntry[str]]:
    """Return a folder's entries by name, in sorted order. An unreadable folder counts as empty."""
    try:
        with os.scandir(folder) as entries:
            sorted_entries = sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return {}
    return {entry.name: entry for entry in sorted_entries}
