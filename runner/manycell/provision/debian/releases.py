"""The cache's record of the architectures that Debian's mirrors have dropped from a release.

The record lets a later run choose the same release without asking a mirror.
"""

import time
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from manycell.host import apt_sources
from manycell.platforms.platform import DEBIAN_RELEASES
from manycell.system.errors import StageError, StartOver
from manycell.system.files import write_atomic
from manycell.system.keys import compute_key

_RECHECK_SECONDS = 24 * 3600
"""After how long a mirror is asked again, since it may have lacked the index only for a while."""


class NotServed(StageError):
    """A mirror has answered that it does not have a release for an architecture."""


class NotInRelease(NotServed):
    """Debian's signed Release file has no package list for an architecture."""


class ReleaseDropped(StageError):
    """The mirrors no longer have a release for an architecture, and they do have the next one."""


class CellReleaseDropped(StartOver):
    """A cell has met the end of its release midway, and must start again on the next one."""


def get_next_release(release: str) -> str | None:
    """Return the release that follows one, if manycell knows any."""
    successors = dict(pairwise(DEBIAN_RELEASES))
    return successors.get(release)


class DropRecord(Struct, frozen=True):
    """A file whose existence says that a release is dropped for an architecture."""

    cache: Path
    release: str
    architecture: str

    @property
    def _file(self) -> Path:
        # Another mirror, such as one of archived releases, may still have the release.
        key = compute_key(self.release, self.architecture, apt_sources.read_user_lines())
        # The generated CI pipelines keep this folder from one run to the next.
        return self.cache / "index" / "resolved" / f"{key}.dropped"

    def exists(self) -> bool:
        """Return whether the release was dropped when a mirror last answered."""
        return self._file.exists()

    def is_due_for_recheck(self) -> bool:
        """Return whether the record exists, and is old enough to ask a mirror again."""
        try:
            return self._file.stat().st_mtime < time.time() - _RECHECK_SECONDS
        except FileNotFoundError:
            return False

    def write(self) -> None:
        """Make the record, or renew it."""
        write_atomic(self._file, f"{self.release} {self.architecture}\n")

    def delete(self) -> None:
        """Remove the record, if there is one."""
        self._file.unlink(missing_ok=True)

    def build_error(self) -> ReleaseDropped:
        """Return the error for a request that only this release could meet."""
        return ReleaseDropped(
            f"Debian's mirrors no longer have {self.release} for {self.architecture}. "
            f"Set {apt_sources.SOURCES_VARIABLE} to a mirror that still has it"
        )
