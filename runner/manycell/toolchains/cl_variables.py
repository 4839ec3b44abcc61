"""Passing flags through _CL_ and _LINK_, which MSVC's cl and link append to their arguments.

This reaches a build that starts those tools but ignores CFLAGS, as setuptools does.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from manycell.system.files import write_atomic
from manycell.system.process import environment

_MAX_VARIABLE_LENGTH = 1024
_OPTION_WITH_SEPARATE_VALUE = re.compile("[-/]([DUI]|FI)")
_DEFINE_OPTIONS = ("-D", "/D")


def make_cl_variables(
    flags: Mapping[str, list[str]], first: Sequence[str], env: Mapping[str, str], folder: Path
) -> dict[str, str]:
    """Return _CL_ and _LINK_ of `env`, with the CFLAGS, CXXFLAGS and LDFLAGS in `flags` added.

    The flags in `first` come before the cell's. Flags that do not fit go into a file in `folder`.
    """
    compile_flags = [*first, *_merge_c_and_cxx_flags(flags["CFLAGS"], flags["CXXFLAGS"])]
    # setuptools always defines NDEBUG.
    if not any(flag.endswith("NDEBUG") for flag in compile_flags):
        compile_flags.insert(0, "/UNDEBUG")
    return {
        "_CL_": _append_flags("_CL_", compile_flags, env, folder),
        "_LINK_": _append_flags("_LINK_", flags["LDFLAGS"], env, folder),
    }


def _append_flags(variable: str, flags: list[str], env: Mapping[str, str], folder: Path) -> str:
    """Return a variable's value with more flags, or with a response file that holds them."""
    old_value = env.get(variable, "")
    words = _replace_equals_in_defines(flags) if variable == "_CL_" else flags
    addition = environment.join_shell_words(words)
    if len(old_value) + len(addition) >= _MAX_VARIABLE_LENGTH:
        response_file = folder / f"{variable}.rsp"
        write_atomic(response_file, environment.join_shell_words(flags).encode("utf-16"))
        addition = environment.join_shell_words([f"@{response_file}"])
    return f"{old_value} {addition}".strip()


def _merge_c_and_cxx_flags(c_flags: list[str], cxx_flags: list[str]) -> list[str]:
    """Return one list of flags for both languages, since they share one variable."""
    only_cxx = cxx_flags[_count_shared_words(c_flags, cxx_flags) :]
    # cl refuses two standards.
    if any(map(_selects_standard, only_cxx)):
        c_flags = [flag for flag in c_flags if not _selects_standard(flag)]
    return c_flags + only_cxx


def _count_shared_words(c_flags: list[str], cxx_flags: list[str]) -> int:
    """Return how many words both lists start with, keeping an option together with its value."""
    count = 0
    for c_flag, cxx_flag in zip(c_flags, cxx_flags, strict=False):
        if c_flag != cxx_flag:
            break
        count += 1
    if count and _OPTION_WITH_SEPARATE_VALUE.fullmatch(c_flags[count - 1]):
        return count - 1
    return count


def _selects_standard(flag: str) -> bool:
    return flag[1:].startswith("std:")


def _replace_equals_in_defines(flags: list[str]) -> list[str]:
    """Return the flags with /DA=1 written as /DA#1, which is the form that _CL_ needs."""
    changed = []
    previous = ""
    for flag in flags:
        if flag.startswith(_DEFINE_OPTIONS) or previous in _DEFINE_OPTIONS:
            changed.append(flag.replace("=", "#", 1))
        else:
            changed.append(flag)
        previous = flag
    return changed
