"""The first bytes by which each kind of binary is recognised.

The compiler driver imports this module at each link, so it uses only the standard library.
"""

import os
import struct

ELF = b"\x7fELF"
PE = b"MZ"
MACH_O = b"\xcf\xfa\xed\xfe"
FAT_MACH_O = b"\xca\xfe\xba\xbe"
ARCHIVE = b"!<arch>\n"
THIN_ARCHIVE = b"!<thin>\n"
"""The start of a static library that has only the paths of its members."""
X86_COFF_OBJECTS = (b"\x64\x86", b"\x4c\x01")
"""The machine numbers with which 64-bit and 32-bit x86 object files for Windows start."""
LAUNCHER = b"#!/bin/sh\n#manycell\n"
"""The start of a shell script that has taken an ELF program's place, and has it behind line 3."""
DAMAGE = (struct.error, ValueError, IndexError, OverflowError)
"""The errors that parsing the rest of a damaged binary can raise."""

# A text file can start with "MZ" too, so these are the two DOS headers that are in use.
_PE_HEADERS = (b"MZ\x90", b"MZx")
_PROGRAMS_AND_LIBRARIES = (ELF, *_PE_HEADERS, MACH_O, ARCHIVE, LAUNCHER)
_OBJECT_ENDINGS = (".o", ".obj", ".gch", ".pch", ".mod")


def read_start(file: str | os.PathLike[str], size: int = 32) -> bytes:
    """Return the first bytes of a file, or none if it cannot be read."""
    try:
        with open(file, "rb", buffering=0) as opened:
            return opened.read(size)
    except OSError:
        return b""


def is_compiled(file: str | os.PathLike[str]) -> bool:
    """Return whether a file is a program or a library, for any platform."""
    return read_start(file).startswith(_PROGRAMS_AND_LIBRARIES)


def is_compiler_output(file: str | os.PathLike[str]) -> bool:
    """Return whether a file is a program, a library, an object or a precompiled header."""
    start = read_start(file)
    if start.startswith(_PROGRAMS_AND_LIBRARIES):
        return True
    # Text files have these endings too, such as a 3D model or go.mod.
    return is_named_like_object(str(file)) and b"\0" in start


def is_named_like_object(name: str) -> bool:
    """Return whether a file name has the ending of an object or a precompiled header."""
    return name.endswith(_OBJECT_ENDINGS)


def is_archive(file: str | os.PathLike[str]) -> bool:
    """Return whether a file is a static library."""
    return read_start(file).startswith(ARCHIVE)


def is_elf(file: str | os.PathLike[str]) -> bool:
    """Return whether a file is in the ELF format."""
    return read_start(file).startswith(ELF)


def extract_program(launcher: bytes) -> bytes:
    """Return the program that follows a launcher's three lines of shell."""
    return launcher.split(b"\n", 3)[-1]


def read_launched_program(file: str | os.PathLike[str]) -> bytes | None:
    """Return the program inside a launcher, or None if the file is no launcher."""
    if not os.path.isfile(file) or not read_start(file).startswith(LAUNCHER):
        return None
    with open(file, "rb") as opened:
        return extract_program(opened.read())
