"""Giving a cell's copy private repositories that answer as the user's do."""

import os
import re
from pathlib import Path

from manycell.system.files import remove, write_atomic
from manycell.system.process import read_output
from manycell.workspace import repositories
from manycell.workspace.folders import CellFolders

_LINK_MODE = b"120000"


def place_stand_in(folders: CellFolders, name: str) -> None:
    """Make the stand-in for one of the snapshot's repositories. The files must be in place."""
    original = Path(folders.snapshot.top, name)
    copy = folders.copy / name
    repositories.make_stand_in(original, copy)
    listing = read_output(["git", "-C", copy.parent, "ls-files", "--stage", "-z"]) or b""
    links = []
    absent = []
    prefix = name.removesuffix(".git")
    for line in filter(None, listing.split(b"\0")):
        own = os.fsdecode(line.partition(b"\t")[2])
        if line.startswith(_LINK_MODE):
            if not _is_same_link(original.parent / own, copy.parent / own):
                links.append(own)
        elif prefix + own not in folders.snapshot.files and os.path.isfile(original.parent / own):
            absent.append(own)
    # Otherwise a `git reset --hard` would put back links that lead out of the copy, and the files
    # that were left out on purpose would make `git describe` call the tree dirty.
    _hide_from_git(copy.parent, links, absent)


def refresh_index(folders: CellFolders, name: str) -> None:
    """Let git note the copies' times, or `git diff-index` would call each file changed."""
    folder = (folders.copy / name).parent
    read_output(["git", "-C", folder, "update-index", "-q", "--unmerged", "--refresh"])


def link_build_folder(folders: CellFolders) -> None:
    """Let git find the stand-in from the build's folder, which usually lies in the repository."""
    pointer = folders.tree / ".git"
    homes = [(folders.copy / name).parent for name in folders.snapshot.repositories]
    around = [home for home in homes if folders.source.is_relative_to(home)]
    remove(pointer)
    if around:
        write_atomic(pointer, f"gitdir: {max(around).as_posix()}/.git\n")


def _is_same_link(one: Path, other: Path) -> bool:
    return one.is_symlink() and other.is_symlink() and os.readlink(one) == os.readlink(other)


def _hide_from_git(folder: Path, links: list[str], absent: list[str]) -> None:
    if links:
        # What lies behind a link is a real folder now.
        patterns = ["/" + re.sub(r"[\\*?[ ]", r"\\\g<0>", name) for name in links]
        (folder / ".git/info").mkdir(exist_ok=True)
        with (folder / ".git/info/exclude").open("ab") as file:
            file.write(os.fsencode("\n".join(["", *patterns, ""])))
    if links or absent:
        command: list[str | Path] = ["git", "-C", folder, "update-index", "--skip-worktree"]
        names = os.fsencode("".join(f"{name}\0" for name in (*links, *absent)))
        read_output([*command, "-z", "--stdin"], given=names)
