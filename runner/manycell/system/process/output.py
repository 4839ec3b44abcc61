"""The output of programs, which is bounded in size and decoded without ever failing."""

import os
import re
import sys
from pathlib import Path

CHUNK_BYTES = 64 * 1024
"""How much is read from a pipe at a time."""
DRAIN_SECONDS = 2
"""How long to wait for the rest of a program's output once the program has ended."""
DEFAULT_LIMIT_BYTES = 1024 * 1024
"""How much of a stream is kept, unless the caller asks for more."""

_GAP_ENDING = " bytes left out ...]\n"
_TERMINAL_ESCAPE = re.compile(
    # A control sequence, such as the colour code "\x1b[31m".
    r"\x1b\[[0-?]*[ -/]*[@-~]"
    # An operating system command, such as the window title "\x1b]0;title\x07".
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
)
# Control characters other than tab and newline, surrogates, and the two that XML forbids.
_UNPRINTABLE_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def make_printable(text: str) -> str:
    """Return text without colour codes, and with what XML or a terminal cannot take spelled out."""
    # Most texts are names of one line, and there can be tens of thousands of them.
    if text.isprintable():
        return text
    text = _TERMINAL_ESCAPE.sub("", text)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
    return _UNPRINTABLE_CHARACTER.sub(_escape_character, text)


def _escape_character(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def decode_output(data: bytes) -> str:
    """Return a program's output as printable text. Bytes that are not UTF-8 are spelled out."""
    return make_printable(data.decode("utf-8", "backslashreplace"))


def shorten_middle(text: str, limit: int) -> str:
    """Cut text down to about `limit` characters by leaving out its middle."""
    if len(text) <= limit:
        return text
    half = limit // 2
    left_out = len(text) - 2 * half
    return f"{text[:half]}\n[... {left_out:,} characters left out ...]\n{text[-half:]}"


def read_both_ends(file: Path, limit: int, start: int = 0, end: int = sys.maxsize) -> bytes:
    """Return a file's bytes from `start` to `end`, without the middle if they exceed `limit`."""
    with file.open("rb") as opened:
        length = max(min(end, os.fstat(opened.fileno()).st_size) - start, 0)
        opened.seek(start)
        if length <= limit:
            return opened.read(length)
        head = opened.read(limit // 2)
        left_out = length - limit
        opened.seek(left_out, os.SEEK_CUR)
        return head + f"\n[... {left_out:,}{_GAP_ENDING}".encode() + opened.read(limit - len(head))


def shorten_file(file: Path, limit: int) -> None:
    """Take the middle out of a log file that has more than `limit` bytes."""
    if file.is_file() and not file.is_symlink() and file.stat().st_size > limit:
        content = read_both_ends(file, limit)
        # The file may have other names, under which it must not change.
        file.unlink()
        file.write_bytes(content)


def has_gap(text: str) -> bool:
    """Return whether the text of an excerpt lacks the middle of its stream."""
    return _GAP_ENDING in text


class StreamExcerpt:
    """The head and the tail of a stream of any length, together at most `limit` bytes."""

    def __init__(self, limit: int = DEFAULT_LIMIT_BYTES) -> None:
        self._half_limit = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._total_bytes = 0

    def add(self, data: bytes) -> None:
        """Append the next bytes of the stream."""
        self._total_bytes += len(data)
        room_in_head = self._half_limit - len(self._head)
        self._head += data[:room_in_head]
        self._tail += data[room_in_head:]
        del self._tail[: -self._half_limit]

    def add_line(self, line: str) -> None:
        """Append a line of manycell's own."""
        self.add(f"{line}\n".encode("utf-8", "backslashreplace"))

    def get_text(self) -> str:
        """Return the head and the tail as printable text, with a note on any gap between them."""
        left_out = self._total_bytes - len(self._head) - len(self._tail)
        gap = f"\n[... {left_out:,}{_GAP_ENDING}" if left_out else ""
        return decode_output(bytes(self._head + gap.encode() + self._tail))
