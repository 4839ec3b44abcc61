"""Knowing the programs and libraries that the cell's driver has linked.

A fingerprint stands for a binary's machine code and data alone. So it stays the same when a build
moves the file, strips it or changes its run path.
"""

import mmap
import os
import zlib

from manycell.artifacts import elf, magic, pe
from manycell.driver.log import append_lines
from manycell.driver.orders import LinkLog

LOG_NAME = "manycell-fingerprints.log"
"""The name of the log, in the build tree. It has one fingerprint in each line."""
_ELF_SECTIONS = (b".text", b".rodata", b".data")
_PE_SECTIONS = (b".text", b".rdata", b".data")


def take_fingerprint(path: str | os.PathLike[str]) -> str | None:
    """Return the fingerprint of an ELF or PE file, or None if it is neither, or has no code."""
    start = magic.read_start(path) if os.path.isfile(path) else b""
    if not start.startswith((magic.ELF, magic.PE)):
        return None
    try:
        sections = _read_sections(path, is_elf=start.startswith(magic.ELF))
    except (OSError, *magic.DAMAGE):
        # A test may have damaged the file, or another process may be replacing it.
        return None
    if not any(sections):
        return None
    return ",".join(f"{len(section)}:{zlib.crc32(section):08x}" for section in sections)


def _read_sections(path: str | os.PathLike[str], *, is_elf: bool) -> list[bytes]:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if is_elf:
            return [elf.read_section(data, name) for name in _ELF_SECTIONS]
        return [pe.read_section(data, name) for name in _PE_SECTIONS]


def get_code_part(fingerprint: str) -> str:
    """Return the part of a fingerprint that stays the same if a build edits the binary's data."""
    return fingerprint.partition(",")[0]


def log_fingerprints(log: LinkLog, paths: list[str]) -> None:
    """Add the files that a link has written to the log."""
    for fingerprint in filter(None, map(take_fingerprint, paths)):
        append_lines(os.path.join(log.folder, LOG_NAME), [fingerprint])


def read_log(build_tree: str | os.PathLike[str]) -> set[str]:
    """Return the fingerprints of all that the driver has linked."""
    path = os.path.join(build_tree, LOG_NAME)
    if not os.path.exists(path):
        return set()
    with open(path, encoding="ascii") as log:
        return set(log.read().split())
