"""The instrument that links marker.c into a cell's binaries."""

from pathlib import Path

from manycell.driver.orders import Additions
from manycell.instruments.base import Instrument, Preparation, ProvisionedTools
from manycell.instruments.c_helpers import compile_cached_helper
from manycell.suites import run_marker

_MARKER_C = Path(__file__).with_name("marker.c")


class RunMarker(Instrument):
    """Makes each program and shared library leave a mark when it starts or is loaded."""

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        if not tools.compilers.toolset:
            return Preparation()
        folder = tools.runtime.spell_path(run_marker.get_mark(tools.folders))
        marker = compile_cached_helper(_MARKER_C, {"FOLDER": folder}, tools)
        return Preparation(additions=Additions(objects=(str(marker),)))
