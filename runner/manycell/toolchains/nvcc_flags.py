"""Spelling the matrix's flags for nvcc's variable NVCC_APPEND_FLAGS."""

import re

from manycell.config.settings import BuildSettings
from manycell.provision.provisioner import Provisioner
from manycell.system.files import write_atomic
from manycell.toolchains.flag_sorting import join_values_to_options

_QUOTED_PART = re.compile(r'"[^"]*"')
_BARE_QUOTATION_MARK = re.compile(r'(?<!\\)"')


def list_nvcc_flags(settings: BuildSettings) -> list[str]:
    """Return the flags that the matrix file names for nvcc."""
    fast_math = ["--use_fast_math"] if settings.cuda_fast_math else []
    return [*fast_math, *settings.cudaflags]


def spell_nvcc_flags(settings: BuildSettings, provisioner: Provisioner) -> str:
    """Return those flags as text for the variable.

    nvcc splits it at spaces, and would keep any quotation marks that were added as a part of the
    value. So a flag with a space goes into a file of options, where nvcc takes them off.
    """
    words = []
    for flag in join_values_to_options(list_nvcc_flags(settings)):
        if any(" " in _QUOTED_PART.sub("", word) for word in flag):
            words += ["--options-file", f'"{_write_options_file(flag, provisioner)}"']
        else:
            words += flag
    return " ".join(words)


def _write_options_file(flag: list[str], provisioner: Provisioner) -> str:
    text = " ".join(map(_quote_for_file, flag)) + "\n"
    folder = provisioner.derive_folder(
        "nvcc-options", text, lambda new: write_atomic(new / "options", text), version=1
    )
    return (folder / "options").as_posix()


def _quote_for_file(word: str) -> str:
    # nvcc takes quotation marks off twice: as it reads the file, and as it reads the option.
    once = _BARE_QUOTATION_MARK.sub(r'\\"', word)
    twice = once.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{twice}"'
