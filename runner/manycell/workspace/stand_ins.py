"""Private git repositories for a cell's copy, which give the same answers as the user's.

Without a repository in the copy, git would search upwards, find the user's, and could change it.
So each of the user's repositories has a stand-in, and the cell's folder has an empty repository
as a barrier.
"""

import json
import os
import posixpath
import re
import shutil
from contextlib import suppress
from pathlib import Path

from manycell.system.files import read_text, remove_path, write_atomic
from manycell.system.process import read_raw_output
from manycell.workspace import repositories
from manycell.workspace.edits import Edits
from manycell.workspace.folders import CellFolders
from manycell.workspace.mirror import Mirror

_CONFIG_OVERRIDES = (
    "[core]",
    "repositoryformatversion = 1",
    "bare = false",
    # The user's settings may name the original's work tree.
    "worktree = ..",
    "fsmonitor =",
    # A restored file has its old mtime and size, but a new inode and ctime.
    "checkStat = minimal",
    "trustctime = false",
    # The tests' home folder has no key to sign with.
    "[commit]",
    "gpgsign = false",
    "[tag]",
    "gpgsign = false",
)
"""The lines of a stand-in's config that take precedence over the user's settings."""

_UNREACHABLE_PUSH_URL = "/manycell-lets-no-cell-push"
# Example: [remote "origin"]
_REMOTE_HEADING = re.compile(r'^\[remote ".*"\]', re.MULTILINE)
# Example: pushurl = git@example.org:demo.git
_PUSH_URL_SETTING = re.compile(r"^\s*pushurl\s*=\s*(\S.*)", re.MULTILINE | re.IGNORECASE)
# This matches the heading `[extensions]`, and all up to the next heading.
_EXTENSIONS_SECTION = re.compile(r"^\[extensions\][^\[]*", re.MULTILINE)
# These characters need a backslash in a gitignore pattern.
_GITIGNORE_SPECIAL_CHARACTER = re.compile(r"[\\*?[ ]")
_SYMLINK_MODE = b"120000"
"""The mode that a symbolic link has in git's index."""


def create_barrier_repository(dot_git: Path) -> None:
    """Create an empty, bare repository, at which git's search through the parent folders ends."""
    (dot_git / "objects").mkdir(parents=True, exist_ok=True)
    (dot_git / "refs").mkdir(exist_ok=True)
    write_atomic(dot_git / "config", "[core]\nbare = true\n")
    write_atomic(dot_git / "HEAD", "ref: refs/heads/main\n")


def update_stand_ins(
    folders: CellFolders, mirror: Mirror, edits: Edits, existing: dict[str, str]
) -> None:
    """Give each of the snapshot's repositories a stand-in. The user's files must be in place.

    `existing` has the signatures of the stand-ins that the copy already has, by snapshot name.
    """
    wanted = folders.snapshot.repositories
    for name in existing.keys() - wanted.keys():
        mirror.remove(name)

    # What a stand-in hides from git depends on which files exist, and on where the links lead.
    has_changed_links = not edits.changed.isdisjoint(folders.snapshot.links)
    must_replace_all = bool(edits.added or edits.removed) or has_changed_links
    for name, signature in wanted.items():
        must_replace = must_replace_all or existing.get(name) != signature
        if must_replace:
            mirror.make_folder(posixpath.dirname(name))
            mirror.remove(name)
            _create_stand_in(Path(folders.snapshot.top, name), folders.copy / name)
            _hide_differences(folders, name)
        if must_replace or edits.changed:
            _refresh_index((folders.copy / name).parent)

    folders.build_tree.mkdir(parents=True, exist_ok=True)
    if existing != wanted:
        _link_build_folder(folders)


def _create_stand_in(original: Path, stand_in: Path) -> None:
    """Create a `.git` in the same state as the original.

    The stand-in reads the original's objects, but writes new ones into a folder of its own.
    """
    remove_path(stand_in)
    (stand_in / "objects/info").mkdir(parents=True)
    with suppress(OSError):
        for path in repositories.list_state_paths(original):
            target = stand_in / path.name
            if path.is_dir():
                shutil.copytree(path, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
            else:
                shutil.copyfile(path, target)
        common_folder = repositories.find_common_git_folder(original).resolve()
        write_atomic(stand_in / "objects/info/alternates", f"{common_folder.as_posix()}/objects\n")
        write_atomic(stand_in / "config", _render_config(common_folder / "config"))


def _render_config(users_config_file: Path) -> str:
    """Return the text of a stand-in's config, which includes the user's and overrides parts."""
    users_config = read_text(users_config_file)
    quoted_path = json.dumps(users_config_file.as_posix(), ensure_ascii=False)
    lines = ["[include]", f"path = {quoted_path}", *_CONFIG_OVERRIDES]
    lines.extend(_list_settings_against_pushes(users_config))
    # Git does not read a repository's extensions from an included file.
    lines.extend(_EXTENSIONS_SECTION.findall(users_config))
    return "\n".join(lines) + "\n"


def _list_settings_against_pushes(users_config: str) -> list[str]:
    """Return the config lines that make a push to any of the user's remotes go nowhere."""
    lines = []
    for heading in _REMOTE_HEADING.findall(users_config):
        lines.append(heading)
        lines.append(f"pushurl = {_UNREACHABLE_PUSH_URL}")
    # A remote can have several push URLs, so the user's own must be redirected as well.
    for push_url in _PUSH_URL_SETTING.findall(users_config):
        lines.append(f'[url "{_UNREACHABLE_PUSH_URL}"]')
        lines.append(f"insteadOf = {push_url}")
    return lines


def _hide_differences(folders: CellFolders, repository_name: str) -> None:
    """Make git overlook the tracked paths in which the copy differs from the original on purpose.

    Otherwise `git reset --hard` would restore links that lead out of the copy, and the files that
    were left out would make `git describe` call the tree dirty.
    """
    original_tree = Path(folders.snapshot.top, repository_name).parent
    copied_tree = (folders.copy / repository_name).parent
    snapshot_prefix = repository_name.removesuffix(".git")
    index = read_raw_output(["git", "-C", copied_tree, "ls-files", "--stage", "-z"]) or b""

    changed_links = []
    left_out_files = []
    for entry in index.split(b"\0"):
        if not entry:
            continue
        # An entry has the form "MODE HASH STAGE\tNAME".
        name = os.fsdecode(entry.partition(b"\t")[2])
        is_copied_file = snapshot_prefix + name in folders.snapshot.files
        if entry.startswith(_SYMLINK_MODE):
            if not _is_same_link(original_tree / name, copied_tree / name):
                changed_links.append(name)
        elif not is_copied_file and os.path.isfile(original_tree / name):
            left_out_files.append(name)

    # A link may have been replaced with a real folder, whose files git would call untracked.
    _add_to_git_excludes(copied_tree, changed_links)
    _mark_skip_worktree(copied_tree, changed_links + left_out_files)


def _is_same_link(first: Path, second: Path) -> bool:
    if not first.is_symlink() or not second.is_symlink():
        return False
    return os.readlink(first) == os.readlink(second)


def _add_to_git_excludes(work_tree: Path, names: list[str]) -> None:
    """Make git ignore all untracked files at or below these names."""
    if not names:
        return
    text = "\n"
    for name in names:
        escaped_name = _GITIGNORE_SPECIAL_CHARACTER.sub(r"\\\g<0>", name)
        text += f"/{escaped_name}\n"
    info_folder = work_tree / ".git/info"
    info_folder.mkdir(exist_ok=True)
    with (info_folder / "exclude").open("ab") as exclude_file:
        exclude_file.write(os.fsencode(text))


def _mark_skip_worktree(work_tree: Path, names: list[str]) -> None:
    """Make git neither compare nor restore these tracked files."""
    if not names:
        return
    name_list = "".join(f"{name}\0" for name in names)
    read_raw_output(
        ["git", "-C", work_tree, "update-index", "--skip-worktree", "-z", "--stdin"],
        given=os.fsencode(name_list),
    )


def _refresh_index(work_tree: Path) -> None:
    """Record the copied files' times in the index, or `git diff-index` would call all changed."""
    read_raw_output(["git", "-C", work_tree, "update-index", "-q", "--unmerged", "--refresh"])


def _link_build_folder(folders: CellFolders) -> None:
    """Let git find the source folder's stand-in from the build folder.

    A user's build folder usually lies inside the repository, so builds expect git to work there.
    """
    pointer_file = folders.build_tree / ".git"
    remove_path(pointer_file)
    work_trees = [(folders.copy / name).parent for name in folders.snapshot.repositories]
    enclosing_trees = [tree for tree in work_trees if folders.source.is_relative_to(tree)]
    if enclosing_trees:
        innermost = max(enclosing_trees, key=lambda tree: len(tree.parts))
        write_atomic(pointer_file, f"gitdir: {innermost.as_posix()}/.git\n")
