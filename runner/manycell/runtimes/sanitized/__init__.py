"""Making a cell's programs run under its sanitizer, however they are built and started."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import SANITIZER, Cell, contribution
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.base import Runtime, RuntimeSource
from manycell.runtimes.launchers import ProgramAdapter
from manycell.runtimes.sanitized import programs
from manycell.system.errors import Unavailable
from manycell.system.keys import identity, sha256
from manycell.toolchains import helpers
from manycell.toolchains.base import Compilers
from manycell.toolchains.sanitizers import LibrarySource, SanitizerLibraries, symbolizer

REPORTS = "sanitizer"
FOR_PROGRAMS = "sanitizer-command"
FOR_PYTHON = "sanitizer-python.json"
"""Names in the cell's folder. They exist only while a suite runs, so builds are left alone."""


class SanitizerTools(Struct, frozen=True):
    libraries: SanitizerLibraries | None = None
    program: Path | None = None
    """valgrind or compute-sanitizer."""
    leak_helper: Path | None = None
    origin: str = ""


def stop_watching(work: Path) -> None:
    for name in (REPORTS, FOR_PROGRAMS, FOR_PYTHON):
        (work / name).unlink(missing_ok=True)


def quoted_option(path: Path) -> str:
    """For the sanitizers' variables, which have no escapes."""
    quote = "'" if '"' in str(path) else '"'
    return f"{quote}{path}{quote}"


class SanitizerSource(Struct, frozen=True):
    cell: Cell
    program: programs.ProgramSource | None
    is_emulated: bool

    def bundles(self) -> list[Bundle]:
        return self.program.bundles() if self.program else LibrarySource(self.cell).bundles()

    def prepare(
        self,
        provisioner: Provisioner,
        work: Path,
        compilers: Compilers,
        runtime: Runtime,
    ) -> tuple[SanitizerTools, Runtime]:
        chosen = self.cell[SANITIZER]
        adapter = runtime.adapter or ProgramAdapter()
        adapter = adapter.changed(flags=contribution(self.cell).forced)
        compiling = _Compiling(compilers, provisioner)
        if not self.program:
            libraries = LibrarySource(self.cell).prepare(provisioner, compilers)
            reporting = compiling.make("reporting.c", self._settings(work, libraries, compilers))
            first = (*libraries.link_first, "-Xlinker", str(reporting), "-ldl")
            # With much randomness in addresses, as in Ubuntu 24.04, older ones cannot start.
            view = runtime.view._replace(has_fixed_layout=chosen.has_shadow_memory)
            runtime = replace(runtime, adapter=adapter.changed(link_first=first), view=view)
            return SanitizerTools(libraries), runtime
        program, origin = self.program.prepare(provisioner)
        if chosen.gpu_tool:
            return SanitizerTools(None, program, None, origin), runtime
        texts = {"VALGRIND_H": programs.valgrind_header(program), "COMMAND": work / FOR_PROGRAMS}
        starter = compiling.make("under_valgrind.c", texts)
        helper = compiling.make("under_valgrind.c", texts | {"FOR_PYTHON": 1}, "-shared")
        adapter = adapter.changed(in_programs=("-Xlinker", str(starter)))
        return SanitizerTools(None, program, helper, origin), replace(runtime, adapter=adapter)

    def _settings(
        self, work: Path, libraries: SanitizerLibraries, compilers: Compilers
    ) -> dict[str, object]:
        names = symbolizer(compilers)
        return {
            "SYMBOLIZER": f"external_symbolizer_path={quoted_option(names)}" if names else "",
            "REPORTS": work / REPORTS,
            "QUOTED_REPORTS": quoted_option(work / REPORTS / "program-ubsan"),
            "FINDS_LEAKS": int(not self.is_emulated),
            "WITH_GCC": int(libraries.files[-1].name.startswith("libubsan")),
            "SECOND": libraries.second,
        }


class _Compiling(Struct, frozen=True):
    compilers: Compilers
    provisioner: Provisioner

    def make(self, name: str, defines: Mapping[str, object], action: str = "-c") -> Path:
        source = Path(__file__).with_name(name)

        def fill(folder: Path) -> None:
            tools = self.compilers, self.provisioner
            helpers.compile_into(folder / "made", source, defines, *tools, action)

        inputs = identity(self.compilers.c), defines, action, sha256(source)
        return self.provisioner.derive("sanitized", inputs, fill, version=1) / "made"


def choose(cell: Cell, runtime: RuntimeSource | None, host_tools: bool) -> SanitizerSource | None:
    if not (chosen := cell[SANITIZER]):
        return None
    is_emulated = bool(runtime and runtime.emulated)
    for name in ("tsan", "valgrind"):
        if is_emulated and name in chosen.names:
            raise Unavailable(f"{name} does not run under QEMU; run the cell on such a processor")
    program = None if chosen.compiled else programs.choose(cell, host_tools)
    return SanitizerSource(cell, program, is_emulated)
