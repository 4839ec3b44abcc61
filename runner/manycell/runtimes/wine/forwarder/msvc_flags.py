"""MSVC's options in gcc's words. Most setup.py files give them on any Windows."""

import os
import re

# Each is matched whole, after the `/`. The first that fits counts.
_COUNTERPARTS = {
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
# With a dash, only what gcc could not mean.
_DASHED = re.compile(
    r"-(EH[asc]+|O[xdt]|Ob\d|W[1-4X]|wd\d+|Zc:.*|Z[7i]|G[LRSsyw]-?|bigobj|utf-8|openmp|permissive-|(std|arch|fp):.*)"
)
_CXX_ONLY = re.compile(r"-f(no-)?rtti|-std=gnu\+\+.*")


def translate(words: list[str], is_cxx: bool) -> tuple[list[str], list[str]]:
    """The words, and those that were dropped. Under Wine no path starts with a slash."""
    kept = []
    dropped = []
    for word in words:
        if re.fullmatch(r"[\w.+-]+\.(?i:lib)", word) and not os.path.exists(word):
            kept.append(f"-l{word[:-4]}")
        elif not (_DASHED.fullmatch(word) or (word.startswith("/") and not _is_path(word))):
            kept.append(word)
        elif (new := _for_gcc(word[1:])) is None:
            dropped.append(word)
        else:
            kept += [each for each in new if _suits(each, is_cxx)]
    return kept, dropped


def _is_path(word: str) -> bool:
    """One of the host, which a variable may have brought in."""
    return "/" in word[1:] and os.path.isdir("/" + word.split("/")[1])


def _for_gcc(option: str) -> list[str] | None:
    # The linker's options are words in capitals, and no macros or folders.
    if re.fullmatch(
        r"DEBUG(:.*)?|DLL|DYNAMICBASE.*|DELAYLOAD:.*|INCREMENTAL.*|IGNORE:.*|IMPLIB:.*", option
    ):
        return None
    for pattern, replacement in _COUNTERPARTS.items():
        if found := re.fullmatch(pattern, option):
            return [found.expand(part) for part in replacement.split()]
    return None


def _suits(flag: str, is_cxx: bool) -> bool:
    """cl ignores an option for the other language, and clang refuses it."""
    return is_cxx if _CXX_ONLY.fullmatch(flag) else not (is_cxx and flag.startswith("-std="))
