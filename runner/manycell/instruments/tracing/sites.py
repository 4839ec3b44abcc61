"""A site is a place in the code that writes an event each time that it runs."""

import re
from typing import NamedTuple

UNIT_SHIFT = 20
"""An event names its site by the number of the source file, and then by its place in that."""
BYTE_POINTER = "char *"
FIELD = "field"
"""The type of a variable that points at bytes; the name of an `address` inside a struct."""
EXITS = re.compile(r"_?[eE]xit")
OUTPUTS = re.compile(
    r"(?!.*sn?printf).*(printf|puts|putc|write|send).*|_?Py(?!Mem|.*alloc).*|_ZNSo.*"
)
"""The functions through which a value leaves the native code."""


class Variable(NamedTuple):
    name: str
    file: str
    line: int
    type: str
    bits: int
    """0 for an array, a struct or a pointer."""
    size: int
    """In bytes."""
    signed: bool | None
    is_local: bool


class Site(NamedTuple):
    role: str
    """enter, param, load, store, copy, address, cast, compute, compare, choice, branch, argument,
    length, bytes, call, result or return."""
    file: str
    line: int
    column: int
    """Negative where the compiler made the code up, and the line is a neighbour's."""
    function: str
    block: int
    entry: int
    """The site of its function's `enter`."""
    type: str = ""
    """LLVM's."""
    name: str = ""
    """The instruction or the function called. For a parameter or an argument, its number."""
    operands: tuple[int, ...] = ()
    """The sites that its value is made from."""
    pointers: tuple[int, ...] = ()
    """The sites that the address of its memory comes from."""
    variable: Variable | None = None
    """The one that it reads, writes or passes the address of."""
    alias: str = ""
    """The type that the optimiser takes its memory to have."""
    joins: str = "0"
    """For a branch, a bit for each block that comes after it whichever way it goes; in hex."""
    has_constant: bool = False
    signed: bool | None = None
    """For a `return`, as its function is declared."""

    @property
    def bits(self) -> int:
        """Of an integer or a floating-point number."""
        if self.type.startswith("i"):
            return int(self.type[1:])
        return {"": 0, "ptr": 0, "float": 32, "double": 64}.get(self.type, 128)

    @property
    def kind(self) -> str:
        return {"": "", "ptr": "pointer"}.get(self.type, "int" if "i" in self.type else "float")
