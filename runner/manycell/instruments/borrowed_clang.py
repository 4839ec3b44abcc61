"""A clang that compiles some of a cell's sources, with the headers of the cell's own compiler."""

import os
import re
from pathlib import Path

from manycell.host import machine
from manycell.instruments.base import ProvisionedTools
from manycell.toolchains.base import CompilerRequest, Toolchain
from manycell.toolchains.clang import choose_clang

CLANG_VERSION = "19"
"""Instruments rewrite the text of this clang's IR, which changes from one version to the next."""

_SEARCH_LIST = re.compile(r"#include <\.\.\.> search starts here:\n(.*?)^End of", re.M | re.S)
# zig configures the headers of its C++ library with macros, and not with a file.
_LIBCXX_SETTING = re.compile(r" -D ?(_LIBC(?:PP|XX)[\w=]+)")
# A compiler's own folder of headers has this one, and a C library's has not.
_COMPILERS_OWN_HEADER = "stdarg.h"
_C_LIBRARY_HEADER = "stdio.h"


def choose_borrowed_clang(*, host_tools: bool) -> Toolchain:
    """Return where that clang comes from. With `host_tools`, it may be the host's."""
    request = CompilerRequest(machine.detect_host(), "clang", CLANG_VERSION, host_tools=host_tools)
    return choose_clang(request)


def prepare_clang(toolchain: Toolchain, tools: ProvisionedTools) -> tuple[str, str]:
    """Return the path of that clang, and the folder of its own headers."""
    compilers = tools.provisioner.compute_once(toolchain, toolchain.prepare)
    clang = str(compilers.commands["c"].words[0])
    resource_folder = _run_query([clang, "-print-resource-dir"], tools).strip()
    return clang, os.path.join(resource_folder, "include")


def list_include_options(tools: ProvisionedTools, role: str, clangs_headers: str) -> list[str]:
    """Return the options that make clang search where one of the cell's compilers does.

    clang cannot read the headers that belong to the compiler itself, so its own take their place.
    """
    compiler = tools.compilers.tools.get(role)
    if not compiler:
        return []
    language = "c++" if role == "cxx" else "c"
    description = _run_query([compiler, "-E", "-v", "-x", language, os.devnull], tools)
    listing = _SEARCH_LIST.search(description)
    options = ["-nostdinc"]
    options += [f"-D{setting}" for setting in _LIBCXX_SETTING.findall(description)]
    for line in listing[1].splitlines() if listing else []:
        folder = Path(line.strip())
        has_own_header = (folder / _COMPILERS_OWN_HEADER).exists()
        is_compilers_own = has_own_header and not (folder / _C_LIBRARY_HEADER).exists()
        options += ["-isystem", clangs_headers if is_compilers_own else str(folder)]
    return [*options, "-idirafter", clangs_headers]


def _run_query(command: list[str | Path], tools: ProvisionedTools) -> str:
    env = tools.compilers.add_to_environment({"PATH": os.defpath, "LC_ALL": "C"})
    return tools.provisioner.launcher.check_output(
        "asking a compiler for its folders", command, env=env, cwd=tools.folders.work
    )
