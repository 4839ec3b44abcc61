"""The sanitizers' hooks: making a cell's programs run under one, however they are started."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from manycell.axes import SANITIZER, Cell, combine_contributions
from manycell.axes.sanitizer import COMPILED_SANITIZERS, SANITIZER_VARIABLES, Sanitizers
from manycell.driver.orders import Additions
from manycell.instruments.base import (
    BinaryNotes,
    Effects,
    Instrument,
    Preparation,
    ProvisionedTools,
    SuiteSetup,
    TestedCell,
)
from manycell.instruments.c_helpers import compile_cached_helper
from manycell.instruments.sanitizers import files, layout, libraries, programs, python_setup
from manycell.instruments.sanitizers.settings import HALT_ON_ERROR, SanitizerSettings, quote_path
from manycell.instruments.sanitizers.watch import SanitizerWatch
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Binary, Fact
from manycell.provision.bundle import Bundle
from manycell.system.errors import Unavailable
from manycell.system.words import abbreviate_list
from manycell.toolchains.base import CompilerRequest

_REPORTING_C = Path(__file__).with_name("reporting.c")
_UNDER_VALGRIND_C = Path(__file__).with_name("under_valgrind.c")


class SanitizerInstrument(Instrument):
    """The sanitizers of a cell's axis, and any that the project's own flags ask for."""

    def __init__(self, cell: Cell, host_tools: bool) -> None:
        self._cell = cell
        self._host_tools = host_tools
        self._chosen = cell[SANITIZER]
        self._program_source = programs.choose_program(cell, host_tools)
        # `prepare` fills in the rest.
        self._is_emulated = False
        self._library_files: Sequence[Path] = ()
        self._program: Path | None = None
        self._leak_helper: Path | None = None

    def get_effects(self) -> Effects:
        if not self._chosen:
            return Effects()
        return Effects(
            is_intrusive=True,
            slowdown=self._chosen.slowdown,
            libc=programs.choose_libc(self._cell, self._host_tools),
            passed_variables=SANITIZER_VARIABLES,
        )

    def accepts_host_compiler(self, request: CompilerRequest) -> bool:
        return not self._chosen.compiled or libraries.host_has_all(request, self._chosen.compiled)

    def check_possible(self, *, compiles: bool, is_emulated: bool) -> None:
        if self._chosen.compiled and not compiles:
            raise Unavailable(
                f"ready-made wheels are not built with {self._cell.get_text(SANITIZER)}; "
                "run the cell without --wheels"
            )
        for name in ("tsan", "valgrind"):
            if is_emulated and name in self._chosen.names:
                advice = "run the cell on such a processor"
                raise Unavailable(f"{name} does not run under QEMU; {advice}")

    def list_bundles(self) -> list[Bundle]:
        if self._program_source:
            return self._program_source.list_bundles()
        bundle = libraries.choose_bundle(self._cell)
        return [bundle] if bundle else []

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        # A run that was killed may have left the files that say that a suite is running.
        files.delete_suite_files(tools.folders.work)
        self._is_emulated = tools.is_emulated
        if self._chosen.compiled:
            return self._prepare_compiled(tools)
        if not self._program_source:
            return Preparation()
        self._program, origin = self._program_source.locate(tools.provisioner)
        if self._chosen.gpu_tool:
            return Preparation(tools={"sanitizer": origin})
        additions = self._prepare_valgrind(tools, self._program)
        return Preparation(
            additions=additions, isolates_libraries=True, tools={"sanitizer": origin}
        )

    def _prepare_compiled(self, tools: ProvisionedTools) -> Preparation:
        """Compile with ASan, UBSan or TSan, and link reporting.c into each binary."""
        runtime_libraries = libraries.prepare_libraries(
            self._cell, tools.compilers, tools.provisioner
        )
        self._library_files = runtime_libraries.files
        if self._chosen.has_shadow_memory:
            layout.check_sanitizer_starts(tools, runtime_libraries.link_words)
        reports = tools.folders.work / files.REPORTS_LINK
        symbolizer = libraries.find_symbolizer(tools.compilers)
        macros = {
            "SYMBOLIZER": f"external_symbolizer_path={quote_path(symbolizer)}"
            if symbolizer
            else "",
            "REPORTS": reports,
            "QUOTED_REPORTS": quote_path(reports / "program-ubsan"),
            "FINDS_LEAKS": not tools.is_emulated,
            "WITH_GCC": runtime_libraries.files[-1].name.startswith("libubsan"),
            "SECOND": libraries.find_gcc_ubsan_beside_asan(runtime_libraries.files) or "",
        }
        reporting = compile_cached_helper(_REPORTING_C, macros, tools)
        additions = Additions(
            flags=combine_contributions(self._cell).forced_flags,
            link_first=(*runtime_libraries.link_words, "-Xlinker", str(reporting), "-ldl"),
            partial_link_first=tuple(libraries.list_no_runtime_words(tools.compilers)),
            keeps_symbols=True,
        )
        return Preparation(
            additions=additions,
            isolates_libraries=True,
            # With much randomness in addresses, as in Ubuntu 24.04, older sanitizers cannot start.
            needs_fixed_layout=self._chosen.has_shadow_memory,
        )

    def _prepare_valgrind(self, tools: ProvisionedTools, valgrind: Path) -> Additions:
        """Link under_valgrind.c into each program, and build it as a library for Python."""
        macros: dict[str, object] = {
            "VALGRIND_H": programs.get_valgrind_header(valgrind),
            "COMMAND": tools.folders.work / files.VALGRIND_COMMAND,
        }
        starter = compile_cached_helper(_UNDER_VALGRIND_C, macros, tools)
        for_python = macros | {"FOR_PYTHON": 1}
        self._leak_helper = compile_cached_helper(_UNDER_VALGRIND_C, for_python, tools, "-shared")
        return Additions(
            flags=combine_contributions(self._cell).forced_flags,
            program_link_first=("-Xlinker", str(starter)),
            # valgrind takes the names of functions from the symbols.
            keeps_symbols=True,
        )

    def list_python_files(self) -> Mapping[str, str]:
        return python_setup.list_python_files()

    def inspect_binaries(self, binaries: Sequence[Binary]) -> BinaryNotes:
        """Fail the cell if no binary has its sanitizer, and warn if only some have it."""
        if not binaries:
            return BinaryNotes()
        built_with = _list_built_with(binaries)
        facts: dict[str, Fact] = {"sanitizers": built_with} if built_with else {}
        problems = {}
        warnings = []
        for name in self._chosen.compiled:
            without = [binary.name for binary in binaries if name not in binary.sanitizers]
            if name not in built_with:
                problems[f"no binary is built with {name}"] = Failure(
                    FailureKind.NOT_INSTRUMENTED, name
                )
            elif without:
                warnings.append(
                    f"{name} does not check {abbreviate_list(without)}, built without it."
                )
        return BinaryNotes(facts=facts, problems=problems, warnings=warnings)

    def set_up_suite(self, tested: TestedCell) -> SuiteSetup:
        # For a program that the suite itself compiles with UBSan.
        variables = {"UBSAN_OPTIONS": tested.env.get("UBSAN_OPTIONS", HALT_ON_ERROR)}
        active = self._list_active(tested)
        if not active:
            return SuiteSetup(variables=variables)
        compilers = tested.build.compilers.without_cell_changes
        settings = SanitizerSettings(
            cell=self._cell,
            active=active,
            program=self._program,
            folders=tested.build.folders,
            env=dict(tested.env),
            is_emulated=self._is_emulated,
            symbolizer=libraries.find_symbolizer(compilers) if active.compiled else None,
        )
        library_files = self._library_files
        if tested.venv and active.compiled != self._chosen.compiled:
            library_files = libraries.find_in_compiler(
                active.compiled, compilers, self._cell.platform
            )
        for_python = python_setup.plan_python(tested, settings, library_files, self._leak_helper)
        return SuiteSetup(
            variables=variables | settings.list_variables("program"),
            prefix=settings.list_gpu_tool_words(),
            watch=SanitizerWatch(tested, settings, for_python),
        )

    def _list_active(self, tested: TestedCell) -> Sanitizers:
        """Return the sanitizers that will check the tests. compute-sanitizer needs a GPU."""
        present = {*_list_built_with(tested.binaries), *self._chosen.names}
        names = [name for name in COMPILED_SANITIZERS if name in present]
        if self._chosen.has_valgrind or (self._chosen.gpu_tool and tested.has_gpu):
            names += self._chosen.names
        return Sanitizers(tuple(names))


def _list_built_with(binaries: Sequence[Binary]) -> list[str]:
    return sorted({name for binary in binaries for name in binary.sanitizers})
