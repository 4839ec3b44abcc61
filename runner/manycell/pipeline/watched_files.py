"""The files whose changes matter to `--changed` only if a test has opened them.

A change in any of the user's files makes a cell's tests run again, with these exceptions:

- A compiled source that no test's command and no script names. Its binary is compared instead.
- The matrix file. The cell's settings are compared instead.
- The state of a git repository.

These are the "watched" files, together with all that the build has made other than binaries.
The files' access times show which of them the tests have opened.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from manycell.builders.base import BuildOutput
from manycell.driver import fingerprints, link_log
from manycell.pipeline.plan import Plan
from manycell.system.files import SCAN_LOCK, read_text
from manycell.system.keys import compute_key
from manycell.workspace import file_kinds
from manycell.workspace.copy import CellCopy
from manycell.workspace.snapshot import FileList

_CTEST_FILE = re.compile(r"(CTest\w+|_tests|_include)\.cmake$")
# A whole word that has a suffix, such as `util.c`.
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]+\.\w+(?![\w.-])")
_SCRIPT_SUFFIXES = (".py", ".sh", ".bat", ".ps1")


class FileReadTracker:
    """The watched files of one built cell, and which of them its tests have opened.

    Names are relative to the cell's folder. Only "snapshot names" are relative to the top of the
    copy.
    """

    def __init__(
        self, plan: Plan, copy: CellCopy, output: BuildOutput, built_names: Sequence[str]
    ) -> None:
        """`built_names` are the files that the build has made or changed."""
        self._plan = plan
        self._copy = copy
        self._built_names = built_names
        self.users_file_names = self._list_users_files(output)
        """The snapshot names of the user's files that are watched."""
        self._known_versions = self._list_known_versions()
        self._names = [*self._known_versions, *self._list_generated_files(output)]
        self._unread_names: set[str] = set()

    def start_watching(self) -> None:
        """Mark the files as unread. Where the disk has no access times, all count as read."""
        with SCAN_LOCK, suppress(OSError):
            if self._copy.checkpoint.has_access_times():
                self._copy.mark_unread(self._names)
                self._unread_names = set(self._names)

    def note_reads(self) -> None:
        """Note which files have been opened so far."""
        checkpoint = self._copy.checkpoint
        with SCAN_LOCK:
            self._unread_names -= {name for name in self._unread_names if checkpoint.was_read(name)}

    def list_read_versions(self) -> dict[str, str]:
        """Return the version of each file that has been opened, by the key of its name."""
        read_names = [name for name in self._names if name not in self._unread_names]
        return self._compute_versions(read_names)

    def have_versions(self, versions: Mapping[str, str]) -> bool:
        """Return whether the files in an earlier result of `list_read_versions` are unchanged."""
        names = [name for name in self._names if compute_key(name) in versions]
        return self._compute_versions(names) == versions

    def _compute_versions(self, names: Iterable[str]) -> dict[str, str]:
        versions = {}
        for name in names:
            version = self._known_versions.get(name) or self._copy.checkpoint.hash_backup(name)
            versions[compute_key(name)] = version
        return versions

    def _list_users_files(self, output: BuildOutput) -> set[str]:
        """Return the snapshot names of the matrix file and of the sources that can be watched."""
        copy = self._copy
        folders = self._plan.folders
        matrix_file = folders.find_copy(Path(self._plan.matrix_file))
        copy_prefix = os.path.join(folders.copy, "")
        built_names = set(self._built_names)
        names = set()
        for file in [matrix_file, *self._list_unmentioned_sources(output)]:
            name = str(file).removeprefix(copy_prefix).replace(os.sep, "/")
            is_changed_by_build = copy.mirror.prefix + name in built_names
            if name in copy.files and copy.mirror.is_present(name) and not is_changed_by_build:
                names.add(name)
        return names

    def _list_unmentioned_sources(self, output: BuildOutput) -> list[Path]:
        """Return the compiled sources that no test's command and no script names.

        A test that names a file can ask for its size without opening it.
        """
        sources = [file for file in output.compiler_inputs if file_kinds.is_source(file.name)]
        if not sources:
            return []
        texts = [read_text(file) for file in list_ctest_files(self._plan.work, self._built_names)]
        for suite in self._plan.suites.values():
            texts.append(" ".join([*suite.command, *suite.args]))
        mentioned_names = _find_source_names("\n".join(texts))
        mentioned_names |= _find_source_names_in_scripts(self._plan.folders.all_files)
        return [file for file in sources if file.name not in mentioned_names]

    def _list_known_versions(self) -> dict[str, str]:
        """Return the versions of the user's watched files and of the repositories, by name."""
        mirror = self._copy.mirror
        versions = {}
        for name in self.users_file_names:
            versions[mirror.prefix + name] = self._copy.files[name].version
        for repository, signature in self._plan.snapshot.repositories.items():
            # Git opens this file whatever it is asked.
            head = f"{repository}/HEAD"
            if mirror.is_present(head):
                versions[mirror.prefix + head] = signature
        return versions

    def _list_generated_files(self, output: BuildOutput) -> list[str]:
        """Return the files that the build has made beside its binaries."""
        backups = self._copy.checkpoint.record.backups
        binary_names = {
            os.path.relpath(file, self._plan.work).replace(os.sep, "/") for file in output.files
        }
        names = [name for name in self._built_names if name in backups and name not in binary_names]
        # manycell itself reads these logs around each suite, and their order varies by build.
        logs = (link_log.LOG_NAME, fingerprints.LOG_NAME)
        return [name for name in names if os.path.basename(name) not in logs]


def list_ctest_files(work: Path, built_names: Iterable[str]) -> list[Path]:
    """Return the files of a build that hold the commands of ctest's tests."""
    return [work / name for name in built_names if _CTEST_FILE.search(name)]


@lru_cache(maxsize=8)
def _find_source_names_in_scripts(files: FileList) -> frozenset[str]:
    """Return the base names of the sources that scripts mention. All cells share the answer."""
    texts = [files.read_text(name) for name in files if name.endswith(_SCRIPT_SUFFIXES)]
    return frozenset(_find_source_names("\n".join(texts)))


def _find_source_names(text: str) -> set[str]:
    return {name for name in _FILE_NAME.findall(text) if file_kinds.is_source(name)}
