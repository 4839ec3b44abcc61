"""Flags for a build that starts MSVC's tools but ignores CFLAGS, as setuptools does."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from manycell.system.files import write_atomic
from manycell.system.process import environment

LONGEST = 1024


def of(
    flags: Mapping[str, list[str]], first: Sequence[str], env: Mapping[str, str], folder: Path
) -> dict[str, str]:
    """cl and link append these to their arguments. Flags that do not fit go into `folder`."""
    compiling = [*first, *_for_both(flags["CFLAGS"], flags["CXXFLAGS"])]
    # setuptools always defines it.
    if not any(flag.endswith("NDEBUG") for flag in compiling):
        compiling.insert(0, "/UNDEBUG")
    variables = {}
    for name, words in (("_CL_", compiling), ("_LINK_", flags["LDFLAGS"])):
        given = env.get(name, "")
        text = environment.join_shell_words(_without_equals(words) if name == "_CL_" else words)
        if len(given) + len(text) >= LONGEST:
            write_atomic(
                file := folder / f"{name}.rsp", environment.join_shell_words(words).encode("utf-16")
            )
            text = environment.join_shell_words([f"@{file}"])
        variables[name] = f"{given} {text}".strip()
    return variables


def _for_both(c: list[str], cxx: list[str]) -> list[str]:
    """One variable serves both languages, and cl refuses two standards."""
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(c, cxx, strict=False))))
    if shared and re.fullmatch("[-/]([DUI]|FI)", c[shared - 1]):
        # The next word is its value.
        shared -= 1
    has_standard = any(flag[1:].startswith("std:") for flag in cxx[shared:])
    return [flag for flag in c if not (has_standard and flag[1:].startswith("std:"))] + cxx[shared:]


def _without_equals(words: list[str]) -> list[str]:
    """In the variable, a macro's value follows a `#`."""
    return [
        word.replace("=", "#", 1) if re.match("[-/]D", word) or before in ("-D", "/D") else word
        for before, word in zip(["", *words], words, strict=False)
    ]
