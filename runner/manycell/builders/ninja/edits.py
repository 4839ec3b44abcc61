"""What the user's edits mean for the results that CMake, Meson and Ninja have kept."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from manycell.workspace import file_kinds
from manycell.workspace.copy import CellCopy

# A call with which CMake or Meson compiles a probe, and then keeps the answer.
_PROBE_CALL = re.compile(r"(?i)(?:try_compile|try_run|\.compiles|\.links|\.run)\s*\([^)]*\)")
_SCRIPT_AND_TEXT_SUFFIXES = (".py", ".md", ".rst")
_ARCHIVE_SUFFIXES = (".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".7z")


def are_only_in_sources(copy: CellCopy) -> bool:
    """Return whether no edit touches a file that the configure step may keep an answer from."""
    edits = copy.edits
    if edits.added or edits.removed:
        return False
    if not edits.changed:
        return True
    if not all(_is_source_or_text(name) for name in edits.changed):
        return False
    probe_calls = " ".join(_PROBE_CALL.findall(copy.folders.all_files.script_text))
    return not any(posixpath.basename(name) in probe_calls for name in edits.changed)


def _is_source_or_text(name: str) -> bool:
    return file_kinds.is_source(name) or name.endswith(_SCRIPT_AND_TEXT_SUFFIXES)


def may_be_missed_by_ninja(copy: CellCopy, compiled_paths: Iterable[str]) -> bool:
    """Return whether the edits may outdate an object, although none of its inputs is newer."""
    if not copy.edits.names:
        return False
    # Shared data keeps the user's mtime, which may be older than the object's.
    for name in copy.edits.names:
        if name in copy.files and copy.files[name].shared_key:
            return True
    # No compiler reports the files that the assembler includes.
    for path in compiled_paths:
        file = Path(path)
        if file.is_file() and b".incbin" in file.read_bytes():
            return True
    return False


def can_keep_downloads(copy: CellCopy) -> bool:
    """Return whether what FetchContent has unpacked before is what it would unpack now."""
    if copy.folders.all_files.has_script_matching("PATCH_COMMAND"):
        return False
    return not any(name.endswith(_ARCHIVE_SUFFIXES) for name in copy.edits.names)
