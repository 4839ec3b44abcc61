"""Reading the state of a git repository from the files in its `.git`."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from manycell.system import files, keys

_STATE_PATTERNS = (
    "HEAD",
    "index",
    "sharedindex.*",
    "packed-refs",
    "refs",
    "reftable",
    "shallow",
    "info",
)
"""The entries of a git folder that hold its state, as opposed to its objects and settings."""


class _StateFileVersion(NamedTuple):
    """What is compared of a file to tell whether the repository has changed."""

    size: int
    mtime_ns: int | None


def find_git_folder(dot_git: Path) -> Path:
    """Return a worktree's own git folder.

    In a submodule or a linked worktree, `.git` is a file that has the path of that folder.
    """
    if not dot_git.is_file():
        return dot_git
    path = files.read_text(dot_git).removeprefix("gitdir:").strip()
    return dot_git.parent / path


def find_common_git_folder(dot_git: Path) -> Path:
    """Return the git folder that all worktrees share, which has the objects and the settings."""
    git_folder = find_git_folder(dot_git)
    pointer_file = git_folder / "commondir"
    if not pointer_file.is_file():
        return git_folder
    return git_folder / files.read_text(pointer_file).strip()


def list_state_paths(dot_git: Path) -> list[Path]:
    """Return the files and folders that hold a repository's HEAD, index and refs.

    The worktree's own come last, since they take precedence over the common ones.
    """
    git_folders = [find_common_git_folder(dot_git), find_git_folder(dot_git)]
    paths: list[Path] = []
    for git_folder in dict.fromkeys(git_folders):
        for pattern in _STATE_PATTERNS:
            paths.extend(git_folder.glob(pattern))
    return paths


def compute_repository_signature(dot_git: Path) -> str:
    """Return a key that changes with each commit, tag and added file."""
    versions = {}
    with suppress(OSError):
        for path in list_state_paths(dot_git):
            versions.update(_read_file_versions(path))
    return keys.compute_key(sorted(versions.items()))


def _read_file_versions(path: Path) -> dict[str, _StateFileVersion]:
    """Return the version of each file at or below a path."""
    if not path.is_dir():
        status = path.stat()
        # Even `git status` rewrites the index, so its time says nothing.
        mtime_ns = None if path.name == "index" else status.st_mtime_ns
        return {str(path): _StateFileVersion(status.st_size, mtime_ns)}

    versions = {}
    for name, status in files.stat_tree(path).items():
        is_folder = name.endswith("/")
        if not is_folder:
            versions[f"{path}/{name}"] = _StateFileVersion(status.st_size, status.st_mtime_ns)
    return versions
