"""The members of static libraries. The compiler driver imports this, so it uses only `struct`."""

import struct

from manycell.artifacts import magic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmap import mmap

_MEMBER_HEADER = struct.Struct("16s32x10s2x")
"""The header of a member, of which this reads the name and the size."""
_INDEX_NAMES = (b"/", b"/SYM64/")


def list_members(data: "bytes | mmap") -> list[tuple[bytes, slice]]:
    """Return the name and the place of each member but the index, given the whole library."""
    members = []
    offset = len(magic.ARCHIVE)
    while offset < len(data):
        padded_name, size_digits = _MEMBER_HEADER.unpack_from(data, offset)
        name = padded_name.strip()
        size = int(size_digits)
        start = offset + _MEMBER_HEADER.size
        if name not in _INDEX_NAMES:
            members.append((name, slice(start, start + size)))
        # A member is padded to an even size.
        offset = start + size + size % 2
    return members
