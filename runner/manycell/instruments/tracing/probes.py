"""The calls of tracer.c that are added to a function, and the sites that they belong to."""

from collections.abc import Sequence
from typing import NamedTuple

from manycell.instruments.llvm_ir import Operand
from manycell.instruments.tracing.debug_info import SourcePosition
from manycell.instruments.tracing.sites import Role, Site, Variable, make_site_id
from manycell.instruments.tracing.unit import TranslationUnit

# These flags are passed above the 32 bits of a site's id. tracer.c says what they mean.
_IS_OUTPUT = 1 << 32
_IS_LANDMARK = 1 << 33

_FRAME = "%manycell.frame"
"""A byte on the stack. Its address tells one call of a function from the others."""
_COUNTS = "@manycell.counts"
"""An array that has, for each site, how often it has run."""
_NO_LIMIT = "-1"


class Probe(NamedTuple):
    """A request to record a value. The fields without a description are those of its `Site`."""

    role: Role
    value: Operand | None = None
    address: str = ""
    """The address of the memory that is read or written, such as "%3"."""
    inputs: Sequence[str] = ()
    """The names and the constants that the value is made from."""
    argument_sites: tuple[int, ...] = ()
    """For a call and its result, the indexes of the sites that record what it is given."""
    is_output: bool = False
    """Whether the value leaves the native code."""
    name: str = ""
    variable: Variable | None = None
    alias_type: str = ""
    post_dominators: str = "0"
    signed: bool | None = None


def declare_tracer(site_count: int) -> str:
    """Return the lines that a module with probes needs outside its functions."""
    return f"""
declare hidden void @manycell_record(i64, ptr, ptr, i64, ptr)
declare hidden void @manycell_record_bytes(i64, ptr, ptr, ptr, i64, i64)
{_COUNTS} = internal global [{site_count + 1} x i32] zeroinitializer
"""


class ProbeWriter:
    """The new text of one function. Each probe that is added to it adds a site to the unit."""

    def __init__(self, unit: TranslationUnit, function: str, position: SourcePosition) -> None:
        self.lines: list[str] = []
        self.position = position
        """The place in the source that the next probe belongs to."""
        self.block = 0
        """The number of the basic block that is being written."""
        self._unit = unit
        self._function = function
        self._entry = len(unit.sites)
        self._defining_sites: dict[str, int] = {}
        """For each name such as "%3", the index of the site that records it first."""
        self._temporary_count = 0

    def declare_frame(self) -> None:
        """Add the line that all probes of the function depend on."""
        self.lines.append(f"  {_FRAME} = alloca i8")

    def add_probe(self, probe: Probe) -> int:
        """Add a call that records a value, and return the index of its site."""
        index = self._add_site(probe, probe.value.type if probe.value else "")
        number = self._convert_to_i64(probe.value) if probe.value else "0"
        address = probe.address or "null"
        site_arguments = self._format_site_arguments(index, probe)
        self.lines.append(
            f"  call void @manycell_record({site_arguments}, i64 {number}, ptr {address})"
        )
        return index

    def add_defining_probe(self, probe: Probe) -> None:
        """Add a probe for a name that has just been defined, so that its uses can refer to it."""
        assert probe.value
        self._defining_sites[probe.value.text] = self.add_probe(probe)

    def add_bytes_probe(
        self, probe: Probe, size_factors: Sequence[Operand], *, is_string: bool
    ) -> int:
        """Add a call that records the bytes at the probe's address, and return their site's index.

        The call records two events, so a `length` site is added before the `bytes` site.
        """
        size = self._multiply(size_factors) if size_factors else _NO_LIMIT
        factor_names = [factor.text for factor in size_factors]
        length = Probe("length", inputs=factor_names, name=probe.name, is_output=probe.is_output)
        length_index = self._add_site(length, "i64")
        bytes_index = self._add_site(probe, "i64")
        site_arguments = self._format_site_arguments(length_index, length)
        buffer_arguments = f"ptr {probe.address}, i64 {size}, i64 {int(is_string)}"
        self.lines.append(
            f"  call void @manycell_record_bytes({site_arguments}, {buffer_arguments})"
        )
        return bytes_index

    def resize_integer(self, value: Operand, bits: int) -> Operand:
        """Return an integer that is cut to a width, or filled up to it with zeros."""
        own_bits = int(value.type.removeprefix("i"))
        if own_bits == bits:
            return value
        opcode = "zext" if own_bits < bits else "trunc"
        instruction = f"{opcode} {value.type} {value.text} to i{bits}"
        return Operand(f"i{bits}", self._add_temporary(instruction))

    def _add_site(self, probe: Probe, value_type: str) -> int:
        site = Site(
            role=probe.role,
            file=self.position.file,
            line=self.position.line,
            column=self.position.column,
            function=self._function,
            block=self.block,
            entry=self._entry,
            type=value_type,
            name=probe.name,
            operands=probe.argument_sites + self._find_defining_sites(probe.inputs),
            pointers=self._find_defining_sites([probe.address]),
            variable=probe.variable,
            alias_type=probe.alias_type,
            post_dominators=probe.post_dominators,
            has_constant=any(not name.startswith("%") for name in probe.inputs),
            signed=probe.signed,
        )
        self._unit.sites.append(site)
        return len(self._unit.sites) - 1

    def _find_defining_sites(self, names: Sequence[str]) -> tuple[int, ...]:
        return tuple(self._defining_sites[name] for name in names if name in self._defining_sites)

    def _format_site_arguments(self, index: int, probe: Probe) -> str:
        """Return the three arguments that both functions of tracer.c begin with."""
        id_and_flags = make_site_id(self._unit.number, index)
        if probe.is_output:
            id_and_flags |= _IS_OUTPUT
        if probe.role == "call":
            id_and_flags |= _IS_LANDMARK
        count = f"getelementptr (i32, ptr {_COUNTS}, i32 {index})"
        return f"i64 {id_and_flags}, ptr {count}, ptr {_FRAME}"

    def _multiply(self, factors: Sequence[Operand]) -> str:
        product = "1"
        for factor in factors:
            number = self._convert_to_i64(factor)
            product = self._add_temporary(f"mul i64 {product}, {number}")
        return product

    def _convert_to_i64(self, value: Operand) -> str:
        """Return a value as the 64 bits of an event. Any floating-point number becomes a double."""
        if value.type == "ptr":
            return self._add_temporary(f"ptrtoint ptr {value.text} to i64")
        if value.type.startswith("i"):
            return self.resize_integer(value, 64).text
        double = self._convert_to_double(value)
        return self._add_temporary(f"bitcast double {double} to i64")

    def _convert_to_double(self, value: Operand) -> str:
        if value.type == "double":
            return value.text
        opcode = "fpext" if value.type == "float" else "fptrunc"
        return self._add_temporary(f"{opcode} {value.type} {value.text} to double")

    def _add_temporary(self, instruction: str) -> str:
        """Add an instruction, and return the name of its result."""
        self._temporary_count += 1
        name = f"%manycell.{self._temporary_count}"
        self.lines.append(f"  {name} = {instruction}")
        return name
