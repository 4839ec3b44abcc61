"""The ways in which cells can differ, in the words in which a finding names them.

A trait has a subject and a value, such as "long" and "32 bits". It comes from an axis of the cell,
or from a measured fact. Where several traits explain a failure, they are shown in the order in
which they are added here.
"""

from collections.abc import Mapping
from typing import NamedTuple

from manycell.axes import ARCH, AXES, BITS, COMPILER, CUDA, OS, Cell
from manycell.model.results import Fact

Traits = dict[str, str]
"""The value of each trait of one cell, by its subject."""

UNSET_AXIS = "the default"
"""The value of the trait for an axis that a cell does not set."""

_DATA_TYPE_SUBJECTS = (
    "pointers",
    "long",
    "byte order",
    "char",
    "fast math",
    "wchar_t",
    "long double",
)
"""The traits that change the values which code computes, and little else."""
_SUBJECT_BY_SIZE_FACT = {
    "long_bits": "long",
    "wchar_bits": "wchar_t",
    "long_double_bits": "long double",
}
_SUBJECT_BY_VERSION_FACT = {
    "compiler": "the compiler",
    "c_runtime": "the C runtime",
    "python": "Python",
}
_NOTABLE_CPU_FEATURES = ("sse2", "avx", "avx2", "fma", "avx512f", "neon")


class Statement(NamedTuple):
    """A claim about one trait of a cell, such as "long is 32 bits" or "cuda is not none"."""

    subject: str
    value: str
    negated: bool = False

    def evaluate(self, traits: Traits) -> bool | None:
        """Return whether the statement is true of a cell, or None if its trait is not known."""
        if self.subject not in traits:
            return None
        has_value = traits[self.subject] == self.value
        return not has_value if self.negated else has_value

    def __str__(self) -> str:
        verb = "are" if self.subject == "pointers" else "is"
        if self.negated:
            verb += " not"
        return f"{self.subject} {verb} {self.value}"


def describe_cell(cell: Cell, facts: Mapping[str, Fact]) -> Traits:
    """Return the main traits of a cell, the simplest first.

    Where a measured fact says the same as an axis, the fact is used.
    """
    pointer_bits = facts.get("pointer_bits", cell[BITS])
    traits = {"pointers": f"{pointer_bits} bits"}
    if "long_bits" in facts:
        traits["long"] = f"{facts['long_bits']} bits"
        traits["byte order"] = f"{facts['byte_order']}-endian"

    users_own_axes = {name: value for name, value in cell.axes.items() if name not in AXES}
    traits |= users_own_axes

    traits["os"] = cell.get_text(OS)
    traits["arch"] = cell[ARCH]
    compiler_and_version = str(facts.get("compiler", cell[COMPILER].family))
    traits["the compiler"] = compiler_and_version.split()[0]
    if "char_signed" in facts:
        traits["char"] = "signed" if facts["char_signed"] else "unsigned"
    for name in _list_remaining_axes():
        traits[name] = cell.axes.get(name, UNSET_AXIS)
    if "fast_math" in facts:
        traits["fast math"] = "on" if facts["fast_math"] else "off"
    return traits


def _list_remaining_axes() -> list[str]:
    """Return the names of the built-in axes that are traits just as they are, CUDA's first."""
    others = [axis.name for axis in AXES.values() if axis not in (OS, BITS, COMPILER, ARCH, CUDA)]
    return [CUDA.name, *sorted(others)]


def describe_cell_in_detail(cell: Cell, facts: Mapping[str, Fact]) -> Traits:
    """Return the finer traits of a cell, such as versions, for when no main trait fits."""
    traits = {"compiler": cell.get_text(COMPILER)}
    for fact_name, subject in _SUBJECT_BY_SIZE_FACT.items():
        if fact_name in facts:
            traits[subject] = f"{facts[fact_name]} bits"
    for fact_name, subject in _SUBJECT_BY_VERSION_FACT.items():
        if fact_name in facts:
            traits[subject] = str(facts[fact_name])
    assumed_features = facts.get("cpu_features")
    if isinstance(assumed_features, list):
        for feature in _NOTABLE_CPU_FEATURES:
            is_assumed = feature in assumed_features
            traits[feature.upper()] = "assumed by the build" if is_assumed else "not assumed"
    return traits


def drop_data_type_traits(traits: Traits) -> Traits:
    """Return the traits that can explain a failure such as a link error or a missing file.

    The bitness stays, as "the target is 32-bit", which does not put the blame on pointers.
    """
    remaining = {}
    if "pointers" in traits:
        remaining["the target"] = traits["pointers"].replace(" bits", "-bit")
    for subject, value in traits.items():
        if subject not in _DATA_TYPE_SUBJECTS:
            remaining[subject] = value
    return remaining
