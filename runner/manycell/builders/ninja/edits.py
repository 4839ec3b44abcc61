"""What the user's edits mean for the things that a build system has remembered."""

import re
from collections.abc import Iterable
from pathlib import Path

from manycell.workspace import file_kinds
from manycell.workspace.copy import CellCopy

_CHECK = re.compile(r"(?i)(?:try_compile|try_run|\.compiles|\.links|\.run)\s*\([^)]*\)")
_ARCHIVES = (".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".7z")


def are_only_in_sources(copy: CellCopy) -> bool:
    """Return whether nothing changed that the build system may have remembered an answer from."""
    edits = copy.edits
    if edits.added or edits.removed or not all(map(_is_plain_text, edits.changed)):
        return False
    checks = " ".join(_CHECK.findall(copy.folders.all_files.script_text if edits.changed else ""))
    return not any(name.rpartition("/")[2] in checks for name in edits.changed)


def _is_plain_text(name: str) -> bool:
    return file_kinds.is_source(name) or name.endswith((".py", ".md", ".rst"))


def are_unseen_by_ninja(copy: CellCopy, compiled: Iterable[str]) -> bool:
    """Return whether an object may be outdated, although none of its known inputs is newer."""
    if not copy.edits.names:
        return False
    # Shared data keeps the user's time, which may be older than the object's.
    if any(copy.files[name].shared_key for name in copy.edits.names if name in copy.files):
        return True
    # No compiler reports what the assembler reads.
    sources = (file for file in map(Path, compiled) if file.is_file())
    return any(b".incbin" in file.read_bytes() for file in sources)


def spare_downloads(copy: CellCopy) -> bool:
    """Return whether what FetchContent unpacked before is what it would unpack now."""
    is_patched = copy.folders.all_files.has_script_matching("PATCH_COMMAND")
    return not is_patched and not any(name.endswith(_ARCHIVES) for name in copy.edits.names)
