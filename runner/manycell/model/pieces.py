"""A search for thousands of pieces of secrets at once, whose time does not grow with their number.

A piece has 8 bytes. Wherever it lies in the data, it covers a *word*: 4 bytes whose offset is a
multiple of 4. So the data's words are looked up in a set, which Python does without running any
bytecode, and only the places around a known word are compared with the pieces.
"""

import itertools
import mmap
import sys
from collections.abc import Iterator, Mapping

PIECE_BYTES = 8
_WORD_BYTES = 4


def list_pieces(text: bytes) -> list[bytes]:
    """Return each run of PIECE_BYTES bytes in a text."""
    starts = range(len(text) - PIECE_BYTES + 1)
    return [text[start : start + PIECE_BYTES] for start in starts]


class PieceFinder:
    """Finds the places at which some data has one of the given pieces."""

    def __init__(self, variable_by_piece: Mapping[bytes, str]) -> None:
        self.variable_by_piece = variable_by_piece
        """The pieces, each with the name of the variable that it is from."""
        self._words = set()
        for piece in variable_by_piece:
            for start in range(_WORD_BYTES):
                word = piece[start : start + _WORD_BYTES]
                self._words.add(int.from_bytes(word, sys.byteorder))

    def find_pieces(self, data: bytes | mmap.mmap) -> Iterator[tuple[int, bytes]]:
        """Yield the offset and the bytes of each piece in the data, in their order."""
        if not self._words:
            return
        usable_length = len(data) - len(data) % _WORD_BYTES
        with memoryview(data)[:usable_length].cast("I") as words:
            are_known = map(self._words.__contains__, words)
            for offset in itertools.compress(itertools.count(0, _WORD_BYTES), are_known):
                for start in range(max(offset - _WORD_BYTES + 1, 0), offset + 1):
                    piece = data[start : start + PIECE_BYTES]
                    if piece in self.variable_by_piece:
                        yield start, piece
