"""Which project a run is of, and which commit."""

import re
from pathlib import Path
from typing import NamedTuple

from manycell.system.files import read_text
from manycell.system.keys import digest
from manycell.system.process import probe
from manycell.workspace import file_kinds

_NAMES = {
    "pyproject.toml": r"""^\[project\]\s*\n(?:(?!\[).*\n)*?name\s*=\s*["']([^"']+)""",
    "CMakeLists.txt": r'(?i)^\s*project\s*\(\s*"?([\w.+-]+)["\s)]',
    "meson.build": r"^\s*project\s*\(\s*'([^']+)",
    "configure.ac": r"^AC_INIT\(\s*\[?([\w .+-]+)\]?\s*,",
}


class Revision(NamedTuple):
    commit: str | None = None
    title: str = ""
    dirty: bool = False
    untracked: str = ""
    """A hash of the names of the files that git does not know."""


def project_name(root: Path) -> str:
    """As the build declares it, or else the folder's."""
    for name, pattern in _NAMES.items():
        text = read_text(root / name) if (root / name).is_file() else ""
        if match := re.search(pattern, text, re.MULTILINE):
            return match[1].strip()
    return root.name


def of(root: Path) -> Revision:
    # Without the option, `git status` would rewrite the index.
    git: list[str | Path] = ["git", "--no-optional-locks", "-C", root]
    # A repository further up may know nothing of this folder.
    if not probe([*git, "ls-tree", "--name-only", "HEAD"]):
        return Revision()
    last = probe([*git, "log", "-1", "--no-show-signature", "--format=%H %s"]) or ""
    status = probe([*git, "status", "--porcelain", "--untracked-files=all"])
    commit, _, title = last.partition(" ")
    lines = [line for line in (status or "").splitlines() if ".manycell/" not in line]
    dirty = status is None or any(map(_matters, lines))
    names = [line for line in lines if line.startswith("??")]
    return Revision(commit or None, title[:200], dirty, digest(names)[:16] if names else "")


def _matters(line: str) -> bool:
    """CI leaves caches and artifacts in its checkout, so of untracked files only code counts."""
    name = line.rstrip('"')
    return not line.startswith("??") or file_kinds.is_source(name) or name.endswith(".py")
