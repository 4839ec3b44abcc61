"""A second path to the cache, for a cache whose own path has a space or the like in it.

Many tools are scripts that hold their own path unquoted, as Autoconf's are. Others print it among
flags that a Makefile splits, as pkg-config does. So no tool is told such a path.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from manycell.host import machine
from manycell.system.keys import compute_key

# TMPDIR will not do: the tools hold the link's path, which must be the same in every run.
_SHARED_FOLDER = Path("/tmp")
# Matches a path that means nothing special to a shell, to make, to Perl or to `-Wl,`.
_PLAIN_PATH = re.compile(r"[\w/.+-]+")


def ensure_plain_path(cache: Path) -> Path:
    """Return the cache's own path if that is plain, and otherwise a link to the cache.

    Where no link can be had that only this user controls, the cache keeps its own path.
    """
    if not machine.detect_host().system.has_posix_tools or _PLAIN_PATH.fullmatch(str(cache)):
        return cache
    link = _SHARED_FOLDER / f"manycell-{os.getuid()}" / compute_key(cache)
    try:
        link.parent.mkdir(mode=stat.S_IRWXU, exist_ok=True)
        if not _is_private_folder(link.parent):
            return cache
        cache.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(cache)
        return link if link.readlink() == cache else cache
    except OSError:
        return cache


def _is_private_folder(folder: Path) -> bool:
    """Return whether a path is a real folder in which only this user can change anything."""
    status = folder.lstat()
    is_writable_by_others = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    is_own_folder = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
    return is_own_folder and not is_writable_by_others
