"""Git in a copy of a project. Without a repository there, git would find and change the user's."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

from manycell.system import files, keys

_STATE = ("HEAD", "index", "sharedindex.*", "packed-refs", "refs", "reftable", "shallow", "info")
_REMOTE = re.compile(r'^\[remote ".*"\]', re.MULTILINE)
_PUSH_ADDRESS = re.compile(r"^\s*pushurl\s*=\s*(\S.*)", re.MULTILINE | re.IGNORECASE)
_NOWHERE = "/manycell-lets-no-cell-push"
_EXTENSIONS = re.compile(r"^\[extensions\][^\[]*", re.MULTILINE)


def _folders(dot_git: Path) -> list[Path]:
    """The one that all worktrees share, then this one's own. In a submodule `.git` is a file."""
    own = dot_git
    if dot_git.is_file():
        own = dot_git.parent / files.read_text(dot_git).removeprefix("gitdir:").strip()
    pointer = own / "commondir"
    return [own / files.read_text(pointer).strip(), own] if pointer.is_file() else [own]


def _state(dot_git: Path) -> list[Path]:
    return [path for folder in _folders(dot_git) for name in _STATE for path in folder.glob(name)]


def signature(dot_git: Path) -> str:
    """Changes with a commit, a tag or an added file. `git status` alone only rewrites the index."""
    known = {}
    with suppress(OSError):
        for path in _state(dot_git):
            below = files.survey(path) if path.is_dir() else {"": path.stat()}
            for name, status in below.items():
                if not name.endswith("/"):
                    known[f"{path}/{name}"] = (
                        status.st_size,
                        path.name == "index" or status.st_mtime_ns,
                    )
    return keys.digest(sorted(known.items()))


def make_barrier(dot_git: Path) -> None:
    """Make an empty repository without files, at which git's search upwards ends."""
    for name in ("objects", "refs"):
        (dot_git / name).mkdir(parents=True, exist_ok=True)
    files.write_atomic(dot_git / "config", "[core]\nbare = true\n")
    files.write_atomic(dot_git / "HEAD", "ref: refs/heads/main\n")


def make_stand_in(dot_git: Path, target: Path) -> None:
    """Make a repository in the same state. It reads the original's objects, and writes its own."""
    files.remove(target)
    (target / "objects/info").mkdir(parents=True)
    with suppress(OSError):
        for path in _state(dot_git):
            if path.is_dir():
                shutil.copytree(
                    path, target / path.name, copy_function=shutil.copyfile, dirs_exist_ok=True
                )
            else:
                shutil.copyfile(path, target / path.name)
        shared = _folders(dot_git)[0].resolve()
        files.write_atomic(target / "objects/info/alternates", f"{shared.as_posix()}/objects\n")
        # Included, the settings hold, but for the one that says where the original's files are.
        included = json.dumps((shared / "config").as_posix(), ensure_ascii=False)
        lines = [
            f"[include]\npath = {included}",
            "[core]\nrepositoryformatversion = 1\nbare = false\nworktree = ..\nfsmonitor =",
            # A file that is put back has its old time and size, but is another file.
            "[core]\ncheckStat = minimal\ntrustctime = false",
            # The tests' home has no key to sign with.
            "[commit]\ngpgsign = false\n[tag]\ngpgsign = false",
        ]
        config = files.read_text(shared / "config")
        lines += [*_forbid_pushes(config), *_EXTENSIONS.findall(config)]
        files.write_atomic(target / "config", "\n".join(lines) + "\n")


def _forbid_pushes(config: str) -> list[str]:
    """Return the settings that send a push to any of the user's remotes nowhere."""
    lines = [f"{section}\npushurl = {_NOWHERE}" for section in _REMOTE.findall(config)]
    for address in _PUSH_ADDRESS.findall(config):
        lines.append(f'[url "{_NOWHERE}"]\ninsteadOf = {address}')
    return lines
