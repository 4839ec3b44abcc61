"""What programs print: bounded in size, and decoded without ever failing."""

import re

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` without colour codes, and with what XML or a terminal cannot take spelled out."""
    if text.isprintable():
        return text
    text = _ESCAPES.sub("", text).replace("\r\r\n", "\n").replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def decode(data: bytes) -> str:
    return printable(data.decode("utf-8", "backslashreplace"))


def shorten(text: str, limit: int) -> str:
    """At most about `limit` characters: the head and the tail."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[-half:]}"


def has_gap(text: str) -> bool:
    """Whether an Excerpt has left out a part of it."""
    return " bytes left out ...]\n" in text


class Excerpt:
    """The head and the tail of a stream of any length."""

    def __init__(self, limit: int = 1 << 20) -> None:
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def add(self, data: bytes) -> None:
        self._total += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._half]

    def note(self, line: str) -> None:
        self.add(f"{line}\n".encode("utf-8", "backslashreplace"))

    def text(self) -> str:
        missing = self._total - len(self._head) - len(self._tail)
        gap = f"\n[... {missing:,} bytes left out ...]\n".encode() if missing else b""
        return decode(bytes(self._head + gap + self._tail))
