"""The model of x86 processor that QEMU plays."""

from manycell.axes.arch import ARCH
from manycell.axes.base import NOTHING, Axis, Texts, one_of
from manycell.axes.cell import Cell

# QEMU's names, which it takes in this letter case only.
MODELS = """qemu64 core2duo Conroe Penryn Nehalem Westmere SandyBridge IvyBridge Haswell Broadwell
Skylake-Client Denverton Snowridge Opteron_G1 Opteron_G2 Opteron_G3 Opteron_G4 Opteron_G5 EPYC
EPYC-Rome""".split()  # noqa: SIM905


class CpuAxis(Axis[str | None]):
    name = "cpu"
    schema = one_of([*MODELS, "default", "native", "host", "none"])

    def parse(self, text: str) -> str:
        if text.lower() in (self.unset, "native", "host", *NOTHING):
            return self.unset
        return self.choose(text, {model.lower(): model for model in MODELS})

    def value(self, text: str) -> str | None:
        return None if text == self.unset else text

    def why_impossible(self, cell: Cell, given: Texts) -> str | None:
        return f"{cell[CPU]} is an x86 processor" if cell[CPU] and cell[ARCH] != "x86" else None


CPU = CpuAxis()
