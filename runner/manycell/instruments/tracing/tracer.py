"""The instrument that traces a cell's C and C++."""

import json
from dataclasses import dataclass
from pathlib import Path

from manycell.driver.orders import Additions
from manycell.host import machine
from manycell.instruments import borrowed_clang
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
from manycell.system.errors import Unavailable
from manycell.toolchains.base import Toolchain, ask_for_library_path

TRACE = "trace.bin"
"""The file in the cell's folder that traced programs write to, if it exists."""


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
        if tools.compilers.stands_in_for_cl:
            raise Unavailable("the tracer does not know MSVC's ABI")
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
        clang, clangs_headers = borrowed_clang.prepare_clang(_choose_tracing_clang(), tools)
        cxx_command = tools.compilers.commands.get("cxx")
        return TracingOrders(
            clang=[clang, "--no-default-config", f"--target={tools.cell.platform.triple}"],
            c_includes=borrowed_clang.list_include_options(tools, "c", clangs_headers),
            cxx_includes=borrowed_clang.list_include_options(tools, "cxx", clangs_headers),
            cxx_compiler=list(map(str, cxx_command.words)) if cxx_command else [],
            precision=self.precision,
        )


def _choose_tracing_clang() -> Toolchain:
    return borrowed_clang.choose_borrowed_clang(host_tools=machine.uses_host_tools())
