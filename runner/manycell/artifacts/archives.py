"""The members of static libraries. The compiler driver imports this, so it uses only `struct`."""

import struct

from manycell.artifacts import magic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmap import mmap

_MEMBER_HEADER = struct.Struct("16s32x10s2x")
"""The header of a member, of which this reads the name and the size."""
_INDEX_NAMES = (b"/", b"/SYM64/")
_LONG_NAMES = b"//"


def list_members(data: "bytes | mmap") -> list[tuple[bytes, slice]]:
    """Return the name and the place of each member but the index, given the whole library."""
    members = []
    offset = len(magic.ARCHIVE)
    while offset < len(data):
        name, place = _read_member(data, offset)
        if name not in _INDEX_NAMES:
            members.append((name, place))
        offset = _find_next_member(place)
    return members


def list_thin_members(data: bytes) -> list[bytes]:
    """Return the paths of a thin library's members, which start from the library's folder."""
    # Only the index and the table of long names have content. The latter has all the paths.
    offset = len(magic.THIN_ARCHIVE)
    while offset < len(data):
        name, place = _read_member(data, offset)
        if name == _LONG_NAMES:
            return data[place].split(b"/\n")[:-1]
        offset = _find_next_member(place)
    return []


def _read_member(data: "bytes | mmap", offset: int) -> tuple[bytes, slice]:
    padded_name, size_digits = _MEMBER_HEADER.unpack_from(data, offset)
    start = offset + _MEMBER_HEADER.size
    return padded_name.strip(), slice(start, start + int(size_digits))


def _find_next_member(place: slice) -> int:
    # A member is padded to an even size.
    end: int = place.stop
    return end + end % 2
