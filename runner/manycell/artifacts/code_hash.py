"""A hash of a binary that leaves out its debug information, so that a moved line is no change.

`--changed` asks for it on every run, and lief would take longer to import than the whole run.
"""

import hashlib
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from manycell.artifacts import magic
from manycell.system.keys import content_hash, stamp

LARGEST = 1 << 26
_ELF_NO_BITS = 8
_FOR_DEBUGGERS = (b".debug", b".rela.debug", b".rel.debug", b".note.gnu.build-id", b".buildid")


def code_hash(file: Path) -> object:
    return _code_hash(file, stamp(file))


@lru_cache(maxsize=1 << 12)
def _code_hash(file: Path, version: tuple[int, ...]) -> object:
    if version[0] > LARGEST:
        return version
    data = file.read_bytes()
    whole = hashlib.sha256()
    try:
        for part in _parts(data):
            whole.update(hashlib.sha256(part).digest())
    except (struct.error, ValueError, IndexError):
        return content_hash(file)
    return whole.hexdigest()


def _parts(data: bytes) -> Iterator[bytes]:
    if data.startswith(magic.LAUNCHER):
        yield from _parts(magic.extract_program(data))
    elif data.startswith(magic.ELF):
        yield from _of_elf(data)
    elif data.startswith(magic.PE):
        yield from _of_coff(data, struct.unpack_from("<I", data, 60)[0] + 4)
    elif data.startswith(magic.ARCHIVE):
        yield from _of_archive(data)
    else:
        yield data


def _name_at(data: bytes, start: int) -> bytes:
    return data[start : data.index(b"\0", start)]


def _between(data: bytes, spans: list[tuple[int, int]]) -> Iterator[bytes]:
    """What no span covers, without the padding, whose length follows from theirs."""
    end = 0
    for start, length in [*sorted(spans), (len(data), 0)]:
        yield from filter(None, [data[end:start].rstrip(b"\0")])
        end = max(end, start + length)


def _of_elf(data: bytes) -> Iterator[bytes]:
    order = ">" if data[5] == 2 else "<"
    word = "Q" if data[4] == 2 else "I"
    header = f"{order}24x{word}{struct.calcsize(word)}x{word}IH4x3H"
    entry, start, flags, own_size, size, count, names = struct.unpack_from(header, data)
    rows = [struct.unpack_from(f"{order}2I4{word}", data, start + n * size) for n in range(count)]
    yield from (data[:24], b"%d %d" % (entry, flags))
    stored = [(row[4], row[5]) for row in rows if row[1] != _ELF_NO_BITS]
    # The program headers, a payload behind the end, or all of a file that has no sections.
    yield from _between(data, [(0, own_size), (start, size * count), *stored])
    for name_start, kind, uses, address, offset, length in rows:
        if not (name := _name_at(data, rows[names][4] + name_start)).startswith(_FOR_DEBUGGERS):
            yield b"%s %d %d %d" % (name, uses, address, length)
            yield b"" if kind == _ELF_NO_BITS else data[offset : offset + length]


def _of_coff(data: bytes, start: int) -> Iterator[bytes]:
    count, symbols, symbol_count, optional = struct.unpack_from("<2xH4xIIH", data, start)
    table = start + 20 + optional
    texts = symbols + 18 * symbol_count
    # Left out are the sizes and the checksum, which count the debug information too.
    yield from (data[start + 18 : start + 22], data[start + 36 : start + 76][:optional])
    yield data[start + 88 : table]
    # An object's relocations name what they refer to by its place among these.
    rows = (data[at : at + 18] for at in range(symbols, texts, 18))
    yield from (row[:12] for row in rows if row[16] == 2 and not optional)
    spans = [(0, table + 40 * count)]
    if symbols:
        spans.append((symbols, 18 * symbol_count + struct.unpack_from("<I", data, texts)[0]))
    yield b"" if optional else data[texts:]
    for at in range(table, table + 40 * count, 40):
        row = struct.unpack_from("<8s5I4xH", data, at)
        name, size, address, length, offset, fixes, fix_count = row
        name = name.rstrip(b"\0")
        name = _name_at(data, texts + int(name[1:])) if name.startswith(b"/") else name
        spans += [(offset, length * bool(offset)), (fixes, 10 * fix_count)]
        if not name.startswith(_FOR_DEBUGGERS):
            yield b"%s %d %d %d" % (name, size, address, length)
            yield data[offset : offset + length] if offset else b""
            yield data[fixes : fixes + 10 * fix_count]
    yield from _between(data, spans)


def _of_archive(data: bytes) -> Iterator[bytes]:
    start = len(magic.ARCHIVE)
    while start < len(data):
        name = data[start : start + 16].strip()
        size = int(data[start + 48 : start + 58])
        member = data[start + 60 : start + 60 + size]
        start = start + 60 + size + size % 2
        # The index holds the members' places, which move with their debug information.
        if name not in (b"/", b"/SYM64/"):
            is_coff = member[:2] in (b"\x64\x86", b"\x4c\x01")
            yield from (name, *(_of_coff(member, 0) if is_coff else _parts(member)))
