"""The axis `gpu`: whether a CUDA cell's kernels run on a GPU, or emulated on the processor."""

from manycell.axes.arch import ARCH
from manycell.axes.base import Axis, AxisValues, build_choice_schema
from manycell.axes.cell import Cell
from manycell.axes.cpu import CPU
from manycell.axes.cuda import CUDA
from manycell.axes.os import OS
from manycell.axes.sanitizer import SANITIZER

DEVICE = "device"
EMULATED = "emulated"
_SPELLINGS = {DEVICE: DEVICE, EMULATED: EMULATED, "default": DEVICE}
_OLDEST_TOOLKIT = "12.0"


class GpuAxis(Axis[str]):
    """The axis `gpu`."""

    name = "gpu"
    schema = build_choice_schema(_SPELLINGS)
    unset_text = DEVICE

    def parse(self, text: str) -> str:
        return self.parse_choice(text, _SPELLINGS)

    def convert(self, text: str) -> str:
        return text

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        if cell[GPU] != EMULATED:
            return None
        toolkit = cell[CUDA]
        sanitizers = cell[SANITIZER]
        if not toolkit:
            return "an emulated GPU is for cells with CUDA"
        if toolkit < _OLDEST_TOOLKIT:
            return f"an emulated GPU needs CUDA {_OLDEST_TOOLKIT} or later"
        if cell.get_text(OS) != "linux" or cell[ARCH] != "x86" or cell[CPU]:
            return "an emulated GPU needs a 64-bit x86 Linux cell without `cpu`"
        if sanitizers.gpu_tool or sanitizers.has_valgrind:
            return f"{sanitizers.names[0]} does not run with an emulated GPU; use asan or tsan"
        return None


GPU = GpuAxis()
