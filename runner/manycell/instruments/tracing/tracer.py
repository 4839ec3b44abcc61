"""The instrument that traces a cell's C and C++."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from manycell.driver.orders import Additions
from manycell.host import machine
from manycell.instruments.base import (
    Effects,
    Instrument,
    Preparation,
    ProvisionedTools,
    list_maths_library,
)
from manycell.instruments.c_helpers import compile_helper
from manycell.instruments.tracing.compiling import TracingOrders
from manycell.provision.bundle import Bundle
from manycell.toolchains.base import CompilerRequest, Toolchain, ask_for_library_path
from manycell.toolchains.clang import choose_clang

CLANG_VERSION = "19"
"""The version of the clang that makes the traced objects. The IR's text changes with it."""
TRACE = "trace.bin"
"""The file in the cell's folder that traced programs write to, if it exists."""

_SEARCH_LIST = re.compile(r"#include <\.\.\.> search starts here:\n(.*?)^End of", re.M | re.S)
# zig configures the headers of its C++ library with macros, and not with a file.
_LIBCXX_SETTING = re.compile(r" -D ?(_LIBC(?:PP|XX)[\w=]+)")
# A compiler's own folder of headers has this one, and a C library's has not.
_COMPILERS_OWN_HEADER = "stdarg.h"
_C_LIBRARY_HEADER = "stdio.h"


@dataclass(frozen=True)
class Tracer(Instrument):
    """Builds the project unoptimised, with a call after each value that it computes."""

    precision: str = ""
    """One of the models in `precision`, for code whose floating point depends on its compiler."""

    def get_effects(self) -> Effects:
        return Effects(has_own_compiler=True)

    def list_bundles(self) -> list[Bundle]:
        return _choose_tracing_clang().list_bundles()

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        work = tools.folders.work
        macros = {"PATH": tools.runtime.spell_path(work / TRACE)}
        source = Path(__file__).with_name("tracer.c")
        recorder = compile_helper(source, macros, tools, work / "tracer.o", "-c")
        link_last = ["-Xlinker", str(recorder), *list_maths_library(tools)]
        if tools.cell.platform.system.binary_format == "PE":
            # GNU ld exports even hidden symbols from a DLL, and each binary needs its own recorder.
            link_last += ["-Xlinker", "--exclude-symbols=manycell_record,manycell_record_bytes"]
        # Where gcc has an instruction for a 64-bit atomic, clang may call this library.
        is_32_bit = tools.cell.platform.bits == 32
        libatomic = ask_for_library_path(tools.compilers.c, "libatomic.a") if is_32_bit else None
        if libatomic:
            link_last += ["-Xlinker", str(libatomic)]
        additions = Additions(
            link_last=tuple(link_last),
            delegate="manycell.instruments.tracing.compiling",
            delegate_option=json.dumps(self._make_orders(tools)),
        )
        return Preparation(additions=additions)

    def _make_orders(self, tools: ProvisionedTools) -> TracingOrders:
        toolchain = _choose_tracing_clang()
        clang = str(
            tools.provisioner.compute_once(toolchain, toolchain.prepare).commands["c"].words[0]
        )
        resource_folder = _run_query([clang, "-print-resource-dir"], tools).strip()
        clangs_headers = os.path.join(resource_folder, "include")
        cxx_command = tools.compilers.commands.get("cxx")
        return TracingOrders(
            clang=[clang, "--no-default-config", f"--target={tools.cell.platform.triple}"],
            c_includes=_list_include_options(tools, "c", clangs_headers),
            cxx_includes=_list_include_options(tools, "cxx", clangs_headers),
            cxx_compiler=list(map(str, cxx_command.words)) if cxx_command else [],
            precision=self.precision,
        )


def _choose_tracing_clang() -> Toolchain:
    request = CompilerRequest(
        machine.detect_host(), "clang", CLANG_VERSION, host_tools=machine.uses_host_tools()
    )
    return choose_clang(request)


def _list_include_options(tools: ProvisionedTools, role: str, clangs_headers: str) -> list[str]:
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
