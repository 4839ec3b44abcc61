"""Compiling libffi, which ctypes needs, without its configure script."""

import re
from pathlib import Path

from manycell.system.files import read_text, write_atomic

_SETTINGS = {"TARGET": "X86_WIN32", "HAVE_LONG_DOUBLE": "0", "VERSION": "3"}
"""The values for the placeholders in ffi.h.in. Any other is 0."""
_CONFIGURATION = """\
#define HAVE_AS_CFI_PSEUDO_OP 1
#define HAVE_AS_X86_PCREL 1
#define HAVE_MEMCPY 1
#define STDC_HEADERS 1
#define SYMBOL_UNDERSCORE 1
#define EH_FRAME_FLAGS "a"
#ifdef LIBFFI_ASM
#define FFI_HIDDEN(name)
#else
#define FFI_HIDDEN
#endif
"""
C_SOURCES = ("src/prep_cif.c", "src/types.c", "src/x86/ffi.c")
ASSEMBLY_SOURCE = "src/x86/sysv.S"


def write_headers(source: Path, folder: Path) -> list[str]:
    """Write the headers that configure would into a folder, and return the flags to use them."""
    template = read_text(source / "include/ffi.h.in")
    header = re.sub(r"@(\w+)@", lambda name: _SETTINGS.get(name[1], "0"), template)
    write_atomic(folder / "ffi.h", header)
    write_atomic(folder / "fficonfig.h", _CONFIGURATION)
    includes = [f"-I{path}" for path in (folder, source / "include", source / "src/x86")]
    return [*includes, "-DFFI_BUILDING", "-DFFI_STATIC_BUILD"]
