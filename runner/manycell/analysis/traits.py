"""The ways in which cells differ, as statements that hold for a cell or do not."""

from collections.abc import Mapping
from typing import NamedTuple

from manycell.axes import ARCH, AXES, BITS, COMPILER, CUDA, OS, Cell
from manycell.model.results import Fact

Traits = dict[str, str]
UNSET = "the default"
_OF_VALUES = ("pointers", "long", "byte order", "char", "fast math", "wchar_t", "long double")
_SIZES = {"long_bits": "long", "wchar_bits": "wchar_t", "long_double_bits": "long double"}


class Statement(NamedTuple):
    subject: str
    value: str
    negated: bool = False

    def holds(self, traits: Traits) -> bool | None:
        """None where the trait is not known."""
        if self.subject not in traits:
            return None
        return (traits[self.subject] == self.value) != self.negated

    def __str__(self) -> str:
        verb = "are" if self.subject == "pointers" else "is"
        return f"{self.subject} {verb} {'not ' if self.negated else ''}{self.value}"


def of(cell: Cell, facts: Mapping[str, Fact]) -> Traits:
    """Simplest first. A measured fact stands in for the axis that says the same."""
    compiler = str(facts.get("compiler", cell[COMPILER].family))
    traits = {"pointers": f"{facts.get('pointer_bits', cell[BITS])} bits"}
    if "long_bits" in facts:
        traits["long"] = f"{facts['long_bits']} bits"
        traits["byte order"] = f"{facts['byte_order']}-endian"
    traits |= {name: value for name, value in cell.axes.items() if name not in AXES}
    traits |= {"os": cell.get_text(OS), "arch": cell[ARCH], "the compiler": compiler.split()[0]}
    if "char_signed" in facts:
        traits["char"] = "signed" if facts["char_signed"] else "unsigned"
    for axis in (CUDA, *sorted(AXES.values(), key=lambda axis: axis.name)):
        if axis not in (OS, BITS, COMPILER, ARCH):
            traits[axis.name] = cell.axes.get(axis.name, UNSET)
    if "fast_math" in facts:
        traits["fast math"] = "on" if facts["fast_math"] else "off"
    return traits


def finer(cell: Cell, facts: Mapping[str, Fact]) -> Traits:
    """What is offered only where none of the plain traits fits."""
    traits = {"compiler": cell.get_text(COMPILER)}
    traits |= {name: f"{facts[key]} bits" for key, name in _SIZES.items() if key in facts}
    names = {"compiler": "the compiler", "c_runtime": "the C runtime", "python": "Python"}
    traits |= {name: str(facts[key]) for key, name in names.items() if key in facts}
    if isinstance(features := facts.get("cpu_features"), list):
        for name in ("sse2", "avx", "avx2", "fma", "avx512f", "neon"):
            traits[name.upper()] = "assumed by the build" if name in features else "not assumed"
    return traits


def without_types(traits: Traits) -> Traits:
    """For a failure that no data type explains, such as a link error or a missing file."""
    width = {"the target": traits["pointers"].replace(" bits", "-bit")} if "os" in traits else {}
    return width | {name: value for name, value in traits.items() if name not in _OF_VALUES}
