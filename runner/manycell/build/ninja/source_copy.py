"""A cell's lasting copy of the project, for the build systems that redo only what has changed."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from manycell.system import trees
from manycell.system.files import read_text, remove, sha256

_SCRIPT = re.compile(r"(CMakeLists\.txt|\.cmake|meson\.build)$")
_UPWARDS = re.compile(
    r"(SOURCE_DIR\}\"?/)?(?<![\w.])((?:\.\.[/\\])*\.\.)(?![\w.])(?:[/\\]([\w.+-]+))?"
)
_PARENT_OF = re.compile(r"_DIR\}?\"?\s+(?:DIRECTORY|PATH|PARENT_PATH)\b|\.parent\(")
_CHECK = re.compile(r"(?i)(?:try_compile|try_run|\.compiles|\.links|\.run)\s*\([^)]*\)")
_MAY_REFER = (".yaml", ".yml", ".txt", ".py", ".sh")


class SourceCopy:
    def __init__(self, top: Path, exclude: Collection[str]) -> None:
        self.top = top
        listed = {entry.name: entry for entry in trees.entries(top, exclude)}
        # A build folder at the top is where a project's own settings would have ours write.
        self.entries = {
            name: entry
            for name, entry in listed.items()
            if entry.kind != "output" or "/" in name or _is_environment(entry.path)
        }
        self.signatures = {name: entry.signature for name, entry in self.entries.items()}

    def differing(self, earlier: Mapping[str, str], copy: Path) -> set[str]:
        """What is new, gone or changed. A file that was only touched is none of these."""
        names = {name for name, _ in self.signatures.items() ^ earlier.items()}
        return {name for name in names if name not in earlier or not self._is_same(name, copy)}

    def only_sources_in(self, changed: Collection[str], earlier: Mapping[str, str]) -> bool:
        """Whether nothing changed that the build system may have remembered an answer from."""
        plain = (trees.is_source(name) or name.endswith((".py", ".md", ".rst")) for name in changed)
        if earlier.keys() != self.entries.keys() or not all(plain):
            return False
        scripts = [
            entry for entry in self.entries.values() if changed and _SCRIPT.search(entry.name)
        ]
        checks = " ".join(call for entry in scripts for call in _CHECK.findall(_text(entry)))
        return not any(name.rpartition("/")[2] in checks for name in changed)

    def _is_same(self, name: str, copy: Path) -> bool:
        entry, other = self.entries.get(name), copy / name
        if not entry or entry.kind != "file" or other.is_symlink() or not other.is_file():
            return False
        same_mode = os.access(entry.path, os.X_OK) == os.access(other, os.X_OK)
        return same_mode and sha256(entry.path) == sha256(other)

    def update(self, names: Collection[str], copy: Path) -> None:
        """Each file gets the present time, so that one with an older time is still rebuilt."""
        large = trees.bulk(self.entries.values()) if names else set()
        for name in sorted(names, reverse=True):
            if name not in self.entries or (copy / name).is_symlink() or (copy / name).is_file():
                remove(copy / name)
        for name, entry in self.entries.items():
            if name in names:
                trees.place(entry, self.top, copy, linked=name in large or entry.kind == "output")
                if entry.kind == "file" and not (copy / name).is_symlink():
                    os.utime(copy / name)

    def reach(self, names: Iterable[str]) -> int:
        """How many folders above the project these files of it may refer to."""
        most, above = 0, self.top.parents
        for name in names:
            entry, is_script = self.entries.get(name), bool(_SCRIPT.search(name))
            relevant = is_script or trees.is_source(name) or name.endswith(_MAY_REFER)
            text = _text(entry) if entry and relevant else ""
            most = max(most, min(len(_PARENT_OF.findall(text)), 3) if is_script else 0)
            for from_top, steps, word in set(_UPWARDS.findall(text)) if ".." in text else ():
                levels = min(steps.count(".."), len(above))
                if word:
                    fitting = (n + 1 for n in range(levels) if os.path.lexists(above[n] / word))
                    most = max(most, max(fitting, default=0))
                elif is_script:
                    most = max(most, levels - (0 if from_top else name.count("/")))
        if most:
            # What lies there may refer to more, anywhere in the repository.
            most = max(
                most, next((n + 1 for n, up in enumerate(above) if (up / ".git").exists()), 0)
            )
        return min(most, len(above))

    def link_neighbours(self, copy: Path, levels: int) -> None:
        """Beside the copy and each folder above it, links stand for what is beside the project."""
        ours, theirs = copy, self.top
        for _ in range(levels):
            with suppress(OSError):
                for name in (
                    set(os.listdir(theirs.parent)) - set(os.listdir(ours.parent)) - {".git"}
                ):
                    ours.with_name(name).symlink_to(theirs.with_name(name))
            ours, theirs = ours.parent, theirs.parent


def _text(entry: trees.Entry) -> str:
    with suppress(OSError):
        if entry.kind == "file" and entry.path.stat().st_size < trees.LARGE:
            return read_text(entry.path)
    return ""


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
