"""Deleting from an unpacked tool what no build and no test reads."""

import struct
from collections.abc import Iterable
from pathlib import Path

from manycell.system.files import remove, write_atomic

_UNREAD = (
    *(f"{usr}share/{name}" for usr in ("", "usr/") for name in ("doc", "man", "locale")),
    # A cell's glibc looks for locales where the host has them.
    "*-conda-linux-gnu/sysroot/usr/lib64/locale/locale-archive*",
    "*-conda-linux-gnu/sysroot/usr/share/i18n",
    "*-conda-linux-gnu/sysroot/usr/share/locale",
    *("bin/*lto-dump*", "usr/bin/*lto-dump*", "bin/llvm-exegesis*", "lib/*.bak"),
    "usr/lib/gcc/*/*/adalib",
    "usr/lib/python3*/config-*/libpython*-pic.a",
    # Only Microsoft's debuggers read these, and Python's own are of no use for a project's crash.
    *("python*.pdb", "DLLs/*.pdb", "Library/bin/*.pdb"),
)


def prune(folder: Path, patterns: Iterable[str] = _UNREAD) -> None:
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        remove(path)


def drop_debug_sections(file: Path) -> None:
    """Of a PE file that has them last, as GNU ld writes it. The names of its functions stay."""
    data = bytearray(file.read_bytes())
    header = int.from_bytes(data[60:64], "little") + 4
    if not data.startswith(b"MZ") or data[header - 4 : header] != b"PE\0\0":
        return
    count, symbols, symbol_count, optional = struct.unpack_from("<2xH4xIIH", data, header)
    table, names, kept = header + 20 + optional, symbols + 18 * symbol_count, count

    def section(number: int) -> tuple[bytes, int, int]:
        name, address, offset = struct.unpack_from("<8s4xI4xI", data, table + 40 * number)
        if name.startswith(b"/"):
            name = bytes(data[names + int(name[1:].rstrip(b"\0")) :][:8])
        return name, address, offset

    while symbols and kept > 1 and section(kept - 1)[0].startswith(b".debug_"):
        kept -= 1
    if kept < count:
        _, end_in_memory, end = section(kept)
        data[table + 40 * kept : table + 40 * count] = bytes(40 * (count - kept))
        struct.pack_into("<H", data, header + 2, kept)
        struct.pack_into("<I", data, header + 8, end)
        struct.pack_into("<I", data, header + 76, end_in_memory)
        write_atomic(file, bytes(data[:end] + data[symbols:]))
