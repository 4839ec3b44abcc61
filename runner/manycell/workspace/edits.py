"""The changes that the user has made to the project since a cell's last build."""

from msgspec import Struct


class Edits(Struct, frozen=True):
    """The difference between the user's files and those of the last build, in snapshot names."""

    earlier_version: str = ""
    """The hash of the user's files at the last build, or empty if there is no last build."""
    changed: frozenset[str] = frozenset()
    added: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()

    @property
    def names(self) -> frozenset[str]:
        """The names of all entries that have been changed, added or removed."""
        return self.changed | self.added | self.removed
