"""A cell's lasting copy of the project, for the build systems that redo only what has changed."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from manycell.system import trees
from manycell.system.files import remove
from manycell.system.keys import digest, sha256
from manycell.system.patterns import lazy

_CHECK = lazy(r"(?i)(?:try_compile|try_run|\.compiles|\.links|\.run)\s*\([^)]*\)")
_INCLUDES_UPWARDS = lazy(r'include\s*"\.\./')
_ARCHIVES = (".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".7z")


class SourceCopy:
    def __init__(self, top: Path, exclude: Collection[str], beside: Iterable[str]) -> None:
        """`beside` names folders outside the project that are copied with it."""
        self.top = top
        listed = list(trees.entries(top, exclude, with_git=True))
        for name in beside:
            below = trees.entries(Path(os.path.normpath(top / name)), exclude, with_git=True)
            listed += [entry._replace(name=f"{name}/{entry.name}") for entry in below]
        self._scripts = [entry for entry in listed if entry.is_script]
        self.entries = {kept.name: kept for entry in listed for kept in self._kept_of(entry)}
        self.signatures = {name: entry.signature for name, entry in self.entries.items()}
        self.git_state = trees.git_state(top, listed)
        for entry in listed:
            if entry.kind == "folder" and entry.name in self.entries and entry.path.is_symlink():
                self._keep_link(entry)

    @cached_property
    def _script_text(self) -> str:
        return "\n".join(entry.text for entry in self._scripts)

    def _kept_of(self, entry: trees.Entry) -> Iterator[trees.Entry]:
        """A build folder at the top is not linked, since a project may have its builds write there.

        It may also keep scripts of its own there.
        """
        if entry.kind != "output" or "/" in entry.name or _is_environment(entry.path):
            yield entry
            return
        named = set(
            re.findall(rf"(?<![\w.-]){re.escape(entry.name)}/([\w+-][\w.+-]*)", self._script_text)
        )
        for word in sorted(named):
            folder = f"{entry.name}/{word}" if (entry.path / word).is_dir() else entry.name
            for inner in trees.entries(entry.path / word):
                if inner.kind == "file" and not trees.is_compiled(inner.path):
                    yield inner._replace(name=f"{folder}/{inner.name}")

    def _keep_link(self, folder: trees.Entry) -> None:
        """Where a file behind a link goes up with `..`, it must arrive where the link leads."""
        below = [
            entry for name, entry in self.entries.items() if name.startswith(f"{folder.name}/")
        ]
        if any(map(_goes_upwards, below)):
            inner = [self.signatures.pop(self.entries.pop(entry.name).name) for entry in below]
            self.entries[folder.name] = link = folder._replace(kind="link")
            self.signatures[folder.name] = digest(link.signature, inner)

    def differing(self, earlier: Mapping[str, str], copy: Path) -> set[str]:
        """What is new, gone or changed. A file that was only touched is none of these."""
        names = {name for name, _ in self.signatures.items() ^ earlier.items()}
        return {name for name in names if name not in earlier or not self._is_same(name, copy)}

    def only_sources_in(self, changed: Collection[str], earlier: Mapping[str, str]) -> bool:
        """Whether nothing changed that the build system may have remembered an answer from."""
        plain = (trees.is_source(name) or name.endswith((".py", ".md", ".rst")) for name in changed)
        if earlier.keys() != self.entries.keys() or not all(plain):
            return False
        checks = " ".join(_CHECK.findall(self._script_text if changed else ""))
        return not any(name.rpartition("/")[2] in checks for name in changed)

    def embeds_files(self) -> bool:
        """No compiler reports what the assembler reads."""
        sources = (entry for entry in self.entries.values() if trees.is_source(entry.name))
        return any(".incbin" in entry.text for entry in sources)

    def downloads_hold(self, changed: Collection[str]) -> bool:
        """Whether what FetchContent unpacked before is what it would unpack now."""
        is_patched = "PATCH_COMMAND" in self._script_text
        return not is_patched and not any(name.endswith(_ARCHIVES) for name in changed)

    def _is_same(self, name: str, copy: Path) -> bool:
        entry, other = self.entries.get(name), copy / name
        if not entry or entry.kind != "file" or other.is_symlink() or not other.is_file():
            return False
        same_mode = os.access(entry.path, os.X_OK) == os.access(other, os.X_OK)
        return same_mode and sha256(entry.path) == sha256(other)

    def update(self, names: Collection[str], copy: Path) -> None:
        """Each file gets the present time, so that one with an older time is still rebuilt."""
        large = trees.bulk(self.entries.values()) if names else set()
        copy.mkdir(parents=True, exist_ok=True)
        for name in sorted(names, reverse=True):
            if name not in self.entries or (copy / name).is_symlink() or (copy / name).is_file():
                remove(copy / name)
        for name, entry in self.entries.items():
            if name in names:
                trees.place(entry, self.top, copy, linked=name in large or entry.kind == "output")
                if entry.kind == "file" and not (copy / name).is_symlink():
                    os.utime(copy / name)


def _goes_upwards(entry: trees.Entry) -> bool:
    if trees.is_source(entry.name):
        return bool(_INCLUDES_UPWARDS.search(entry.text))
    return entry.is_script and "../" in entry.text


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
