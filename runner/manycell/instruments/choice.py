"""Which instruments a cell has."""

from manycell.axes import Cell
from manycell.instruments.base import Instrument
from manycell.instruments.sanitizers.instrument import SanitizerInstrument


def choose_instruments(cell: Cell, host_tools: bool) -> list[Instrument]:
    """Return a cell's own instruments. An experiment adds more through its `Variant`."""
    # Even without the axis, a project's own flags can ask for a sanitizer.
    instruments: list[Instrument] = [SanitizerInstrument(cell, host_tools)]
    return instruments
