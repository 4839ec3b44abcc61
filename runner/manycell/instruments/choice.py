"""Which instruments a cell has."""

from manycell.axes import Cell
from manycell.config.settings import Settings
from manycell.instruments.base import Instrument
from manycell.instruments.run_marker.instrument import RunMarker
from manycell.instruments.sanitizers.instrument import SanitizerInstrument


def choose_instruments(cell: Cell, settings: Settings, host_tools: bool) -> list[Instrument]:
    """Return a cell's own instruments. An experiment adds more through its `Variant`."""
    # Even without the axis, a project's own flags can ask for a sanitizer.
    instruments: list[Instrument] = [SanitizerInstrument(cell, host_tools)]
    if any(suite.enabled and suite.kind == "make" for suite in settings.suites.values()):
        instruments.append(RunMarker())
    return instruments
