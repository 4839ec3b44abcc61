"""The emulator's hooks."""

from collections.abc import Sequence

from manycell.axes import SANITIZER, Cell
from manycell.driver.orders import Additions
from manycell.host import machine
from manycell.instruments import borrowed_clang
from manycell.instruments.base import (
    BinaryNotes,
    Effects,
    Instrument,
    Preparation,
    ProvisionedTools,
    SuiteSetup,
    TestedCell,
    list_maths_library,
)
from manycell.instruments.clang_as_nvcc.installation import raise_if_refused
from manycell.instruments.gpu_emulation.cross_check import Observations
from manycell.instruments.gpu_emulation.files import EmulatorFiles, RuntimeSettings
from manycell.instruments.gpu_emulation.toolkit import install_toolkit
from manycell.instruments.gpu_emulation.watch import EmulatorWatch
from manycell.model.results import Binary
from manycell.provision.bundle import Bundle
from manycell.system.errors import Unavailable
from manycell.system.process import environment
from manycell.system.words import abbreviate_list

_SLOWDOWN = 3


class GpuEmulator(Instrument):
    """Builds a cell's CUDA sources for the processor, and checks what their kernels do."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        # It needs `opt`, `llvm-link` and `ld.lld`, which a host's clang may lack.
        self._toolchain = borrowed_clang.choose_borrowed_clang(host_tools=False)
        self._history: list[Observations] = []
        # `prepare` fills this in.
        self._files: EmulatorFiles | None = None

    def get_effects(self) -> Effects:
        return Effects(is_intrusive=True, runs_kernels=True, slowdown=_SLOWDOWN)

    def check_possible(self, *, compiles: bool, is_emulated: bool) -> None:
        if not compiles:
            raise Unavailable(
                "the GPU emulator needs the kernels' source, and this cell builds nothing; "
                "give it a build, and run it without --wheels"
            )

    def list_bundles(self) -> list[Bundle]:
        return self._toolchain.list_bundles()

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        sanitizers = self._cell[SANITIZER].names
        settings = RuntimeSettings(
            cores=machine.count_cores(),
            finds_overruns="asan" in sanitizers,
            finds_races="tsan" in sanitizers,
        )
        self._files = EmulatorFiles(tools.folders.work, settings)
        toolkit = install_toolkit(self._files, self._toolchain, tools)
        self._files.write_settings(settings)
        # A run that was killed may have left these.
        self._files.refusal.unlink(missing_ok=True)
        self._files.reports_link.unlink(missing_ok=True)
        libraries = str(toolkit.libraries[0])
        additions = Additions(
            # This folder comes before those of `native_deps`, which have NVIDIA's own libraries.
            link_first=(f"-L{libraries}",),
            link_last=list_maths_library(tools),
            run_paths=(libraries,),
            keeps_symbols=True,
        )
        described = {"gpu": f"emulated on the processor, with clang {borrowed_clang.CLANG_VERSION}"}
        return Preparation(additions=additions, toolkit=toolkit, tools=described)

    def check_failed_build(self) -> None:
        if self._files:
            raise_if_refused(self._files.refusal, "the GPU emulator")

    def inspect_binaries(self, binaries: Sequence[Binary]) -> BinaryNotes:
        """Give up on a build that has called the real nvcc, whose kernels need a GPU."""
        names = [binary.name for binary in binaries if binary.sm_targets]
        if names:
            raise Unavailable(
                f"NVIDIA's own nvcc has compiled {abbreviate_list(names)}, which the GPU emulator "
                "cannot run; let the build take nvcc from PATH, $CUDACXX or $CUDA_HOME/bin"
            )
        return BinaryNotes()

    def set_up_suite(self, tested: TestedCell) -> SuiteSetup:
        assert self._files and tested.build.toolkit
        # A program that loads one of NVIDIA's libraries by its name must get the emulator's.
        variables = {"LD_LIBRARY_PATH": tested.env.get("LD_LIBRARY_PATH", "")}
        environment.prepend_to_search_path(
            variables, "LD_LIBRARY_PATH", tested.build.toolkit.libraries
        )
        if self._files.usual_settings.finds_races:
            # ThreadSanitizer cannot see the barriers in OpenMP's library, and would report races.
            variables["OMP_THREAD_LIMIT"] = "1"
        return SuiteSetup(
            variables=variables, watch=EmulatorWatch(tested, self._files, self._history)
        )

    def find_shortfall(self) -> str | None:
        has_met_kernel = any(seen.launching_ids or seen.judged_ids for seen in self._history)
        if has_met_kernel or not self._history:
            return None
        return "no test has launched a kernel; check that the build and the tests use CUDA"
