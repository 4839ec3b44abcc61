"""The axis `cpu`: the model of x86 processor that QEMU emulates."""

from manycell.axes.arch import ARCH
from manycell.axes.base import WORDS_FOR_NONE, Axis, AxisValues, build_choice_schema
from manycell.axes.cell import Cell

# These are QEMU's names, which it takes in this letter case only.
_MODELS = (
    "qemu64",
    "core2duo",
    "Conroe",
    "Penryn",
    "Nehalem",
    "Westmere",
    "SandyBridge",
    "IvyBridge",
    "Haswell",
    "Broadwell",
    "Skylake-Client",
    "Denverton",
    "Snowridge",
    "Opteron_G1",
    "Opteron_G2",
    "Opteron_G3",
    "Opteron_G4",
    "Opteron_G5",
    "EPYC",
    "EPYC-Rome",
)


class CpuAxis(Axis[str | None]):
    """The axis `cpu`. Its value is None for a cell that asks for no particular model."""

    name = "cpu"
    schema = build_choice_schema([*_MODELS, "default", "native", "host", "none"])

    def parse(self, text: str) -> str:
        if text.lower() in (self.unset_text, "native", "host", *WORDS_FOR_NONE):
            return self.unset_text
        return self.parse_choice(text, {model.lower(): model for model in _MODELS})

    def convert(self, text: str) -> str | None:
        return None if text == self.unset_text else text

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        model = cell[CPU]
        if model and cell[ARCH] != "x86":
            return f"{model} is an x86 processor"
        return None


CPU = CpuAxis()
