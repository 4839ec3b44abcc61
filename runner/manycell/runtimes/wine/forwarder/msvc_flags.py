"""Translating MSVC's flags into gcc's. Most setup.py files give MSVC's on any Windows."""

import os
import re

# Each pattern must match a whole flag, after its `/` or `-`. The first that matches counts.
_GCC_FLAGS_BY_PATTERN = {
    "O[2x]|Ot|Og": "-O2",
    "O[1s]": "-Os",
    "Od": "-O0",
    "Oy": "-fomit-frame-pointer",
    "Oy-": "-fno-omit-frame-pointer",
    "EH[asc]+": "-fexceptions",
    "GR": "-frtti",
    "GR-": "-fno-rtti",
    "Gy": "-ffunction-sections",
    "Gw": "-fdata-sections",
    "GS-": "-fno-stack-protector",
    "Z[7iI]": "-g",
    "J": "-funsigned-char",
    "[wW]0?": "-w",
    "W[1-4]|Wall": "-Wall",
    "bigobj": "-Wa,-mbig-obj",
    "utf-8": "-finput-charset=UTF-8",
    "openmp(:.*)?": "-fopenmp",
    "fp:fast": "-ffast-math",
    "fp:(precise|strict)": "-ffp-contract=off",
    "arch:SSE2": "-msse2",
    "arch:AVX": "-mavx",
    "arch:AVX2": "-mavx2 -mfma -mbmi -mbmi2",
    "arch:AVX512": "-march=skylake-avx512",
    # MSVC always has its extensions, and the strict modes would hide parts of the C library.
    r"std:c\+\+latest": "-std=gnu++2b",
    "std:clatest": "-std=gnu2x",
    r"std:c((?:\+\+)?\d+)": r"-std=gnu\1",
    "FI(.+)": r"-include\1",
    "(?i:libpath):(.+)": r"-L\1",
    r"(?i:defaultlib):(.+?)(\.lib)?": r"-l\1",
    "(?i:stack):(\\w+).*": r"-Wl,--stack,\1",
    "(?i:def):(.+)": r"\1",
    "([DUI])(.*)": r"-\1\2",
}
# cl takes a dash as well as a slash. This matches only those flags that gcc could not mean.
_DASHED_MSVC_FLAG = re.compile(
    r"-(EH[asc]+|O[xdt]|Ob\d|W[1-4X]|wd\d+|Zc:.*|Z[7i]|G[LRSsyw]-?|bigobj|utf-8|openmp"
    r"|permissive-|(std|arch|fp):.*)"
)
# These flags of the linker would otherwise be taken for /D with a macro, or /I with a folder.
_LINKER_FLAG = re.compile(
    r"DEBUG(:.*)?|DLL|DYNAMICBASE.*|DELAYLOAD:.*|INCREMENTAL.*|IGNORE:.*|IMPLIB:.*"
)
_BARE_LIBRARY_NAME = re.compile(r"(?P<stem>[\w.+-]+)\.(?i:lib)")
_CXX_ONLY_FLAG = re.compile(r"-f(no-)?rtti|-std=gnu\+\+.*")


def translate_flags(words: list[str], is_cxx: bool) -> tuple[list[str], list[str]]:
    """Return a compiler's arguments for gcc, and the flags of MSVC's that have no counterpart."""
    translated = []
    dropped = []
    for word in words:
        library = _BARE_LIBRARY_NAME.fullmatch(word)
        if library and not os.path.exists(word):
            translated.append(f"-l{library['stem']}")
            continue
        if not _is_msvc_flag(word):
            translated.append(word)
            continue
        gcc_flags = _find_gcc_flags(word[1:])
        if gcc_flags is None:
            dropped.append(word)
        else:
            translated += [flag for flag in gcc_flags if _suits_language(flag, is_cxx)]
    return translated, dropped


def _is_msvc_flag(word: str) -> bool:
    if word.startswith("/"):
        # Under Wine no path starts with a slash, but a variable may bring in one of the host's.
        return not _is_host_path(word)
    return _DASHED_MSVC_FLAG.fullmatch(word) is not None


def _is_host_path(word: str) -> bool:
    """Return whether a word that starts with a slash leads into a folder of the host."""
    first_part, slash, _ = word[1:].partition("/")
    return bool(slash) and os.path.isdir(f"/{first_part}")


def _find_gcc_flags(option: str) -> list[str] | None:
    """Return gcc's flags for one of MSVC's without its `/`, or None if there is no counterpart."""
    if _LINKER_FLAG.fullmatch(option):
        return None
    for pattern, templates in _GCC_FLAGS_BY_PATTERN.items():
        match = re.fullmatch(pattern, option)
        if match:
            return [match.expand(template) for template in templates.split()]
    return None


def _suits_language(gcc_flag: str, is_cxx: bool) -> bool:
    """Return whether a flag applies. cl ignores one for the other language; clang refuses it."""
    if _CXX_ONLY_FLAG.fullmatch(gcc_flag):
        return is_cxx
    if gcc_flag.startswith("-std="):
        return not is_cxx
    return True
