"""Making headers like those of MSVC out of mingw-w64's.

A name that a project must not see gets a prefix wherever it stands, so the headers still fit each
other. `include/` has the headers that replace mingw-w64's, and `appended/` what those lack.
"""

import re
import shutil
from pathlib import Path

from manycell.toolchains.clang_cl.substitute import names

OWN_FOLDER = Path(__file__).parent
_HIDING_PREFIX = rb"__hidden"
_PRELUDE = b"#include <manycell_sdk.h>\n"
_FIRST_HEADER = "_mingw_mac.h"
"""Each of mingw-w64's headers includes this one before it does anything else."""


def _match_any(words: str, before: str, after: str) -> re.Pattern[bytes]:
    """Return a pattern for any of some words or patterns, which are separated by spaces."""
    return re.compile(f"{before}(?:{'|'.join(words.split())}){after}".encode(), re.MULTILINE)


_COMPILER_MACRO = _match_any(names.COMPILER_MACROS, r"", r"\b")
_NAME_THAT_MSVC_LACKS = _match_any(names.NOT_IN_MSVC, r"\b", r"\b(?!\.h)")
_KEYWORD_AS_MACRO = _match_any(names.KEYWORDS, r"^[ \t]*#[ \t]*(?:define|undef)[ \t]+", r"\b.*")
_DROPPED_FILE = re.compile(rf"(?:{'|'.join(names.DROPPED_HEADERS.split())})\.h")
_CRT_FILE = re.compile(rf"(?:{'|'.join(names.CRT_HEADERS.split())})\.(?:h|inl)")
_UUIDOF_SETTING = re.compile(rb"(#define USE___UUIDOF\s+)0")
_PROTOCOL_MACROS = re.compile(rb"#define IPPROTO_HOPOPTS .*#define IPPROTO_MAX \d+", re.DOTALL)
_EMPTY_DEBUG_MACRO = _match_any(names.ONLY_WITHOUT_DEBUG, r"^#define ", r"\(.*")
_REPORT_MACRO = re.compile(rb"#define (_RPTF?W?)([0-4])\(.*")
_DELAY_LOAD_HOOK = re.compile(rb"ExternC (PfnDliHook __pfn\w+;)")
_CONSTANT_HOOK = (
    b"#ifdef DELAYIMP_INSECURE_WRITABLE_HOOKS\n\\g<0>\n#else\nExternC const \\1\n#endif"
)


def derive_headers(mingw_headers: Path, folder: Path) -> None:
    """Fill a folder with the headers."""
    for file in sorted(mingw_headers.rglob("*.*")):
        name = file.relative_to(mingw_headers).as_posix()
        if not _DROPPED_FILE.fullmatch(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(_adapt_header(name, file.read_bytes()))
    shutil.copytree(OWN_FOLDER / "include", folder, dirs_exist_ok=True)


def _adapt_header(name: str, text: bytes) -> bytes:
    text = _COMPILER_MACRO.sub(_HIDING_PREFIX + rb"\g<0>", text)
    dropped_includes = names.NEEDLESS_INCLUDES.get(name, "")
    if _CRT_FILE.fullmatch(name):
        text = _NAME_THAT_MSVC_LACKS.sub(_HIDING_PREFIX + rb"\g<0>", text)
        text = _KEYWORD_AS_MACRO.sub(b"", text)
        text = _UUIDOF_SETTING.sub(rb"\g<1>1", text)
        dropped_includes += names.DROPPED_HEADERS
    if dropped_includes:
        text = _match_any(dropped_includes, r"^[ \t]*#[ \t]*include <", r"\.h>").sub(b"", text)
    if name == _FIRST_HEADER:
        text = _PRELUDE + text
    if name == "crtdbg.h":
        text = _EMPTY_DEBUG_MACRO.sub(b"#ifndef _DEBUG\n\\g<0>\n#endif", text)
        text = _REPORT_MACRO.sub(rb"#define \1\2 \1N", text)
    if name == "delayimp.h":
        text = _DELAY_LOAD_HOOK.sub(_CONSTANT_HOOK, text)
    text = _PROTOCOL_MACROS.sub(_make_protocol_enum, text)
    appendix = OWN_FOLDER / "appended" / name
    return text + appendix.read_bytes() if appendix.exists() else text


def _make_protocol_enum(macros: re.Match[bytes]) -> bytes:
    """Return the enum that Microsoft's winsock2.h has in the place of these macros."""
    members = re.sub(rb"#define (\w+) (\d+)", rb"\1 = \2,", macros[0])
    return b"typedef enum {\n" + members + b"\n} IPPROTO;"
