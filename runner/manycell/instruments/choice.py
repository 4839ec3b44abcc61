"""Which instruments a cell has."""

from manycell.axes import COMPILER, CUDA, GPU, Cell
from manycell.axes.gpu import EMULATED
from manycell.config.settings import Settings
from manycell.instruments.base import Instrument
from manycell.instruments.cuda_for_windows.instrument import CudaForWindows
from manycell.instruments.gpu_emulation.instrument import GpuEmulator
from manycell.instruments.run_marker.instrument import RunMarker
from manycell.instruments.sanitizers.instrument import SanitizerInstrument


def choose_instruments(cell: Cell, settings: Settings, host_tools: bool) -> list[Instrument]:
    """Return a cell's own instruments. An experiment adds more through its `Variant`."""
    # Even without the axis, a project's own flags can ask for a sanitizer.
    instruments: list[Instrument] = [SanitizerInstrument(cell, host_tools)]
    # Its watch comes after the sanitizers', since it knows better why a program has crashed.
    if cell[GPU] == EMULATED:
        instruments.append(GpuEmulator(cell))
    toolkit = cell[CUDA]
    if toolkit and cell[COMPILER].stands_in_for_cl:
        instruments.append(CudaForWindows(toolkit, cell.platform))
    if any(suite.enabled and suite.kind == "make" for suite in settings.suites.values()):
        instruments.append(RunMarker())
    return instruments
