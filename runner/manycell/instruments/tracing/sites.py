"""The table that the rewriter hands to the reader of a trace.

A *site* is a place in the code that records an *event* each time that it runs. An event holds
little more than a value and the id of its site. All that is known at compile time is in the site.

A site's *index* is its position in the table of its translation unit. Its *id* is unique in the
whole build.
"""

import re
from typing import Literal, NamedTuple

UNIT_SHIFT = 20
"""A site's id has its index in this many low bits, and the number of its unit above them."""
MAX_SITES_PER_UNIT = 1 << UNIT_SHIFT

BYTE_POINTER = "char *"
"""The `Variable.type` of every pointer to bytes, however it was declared."""
FIELD = "field"
"""The `Site.name` of an `address` that lies inside a struct."""
NO_COLUMN = -1
"""The `Site.column` of code that the compiler made up. Its line is that of a neighbour."""

EXIT_FUNCTIONS = re.compile(r"_?[eE]xit")
"""The names of the functions that end a process with an exit code."""
OUTPUT_FUNCTIONS = re.compile(
    r"""
    (?!.*sn?printf) .*(printf|puts|putc|write|send).*  # fprintf and fwrite, but not snprintf
    | _?Py (?!Mem|.*alloc) .*                          # PyLong_FromLong, but not PyMem_Malloc
    | _ZNSo .*                                         # the methods of std::ostream
    """,
    re.VERBOSE,
)
"""The names of the functions through which a value leaves the native code."""

Role = Literal[
    "enter",  # A function begins.
    "param",  # The value of one of its parameters.
    "return",  # The value that it returns, if any.
    "load",  # A value that is read from memory, and its address.
    "store",  # A value that is written to memory, and its address.
    "copy",  # The length of a memcpy, memmove or memset, and the address of its target.
    "address",  # The address of a field or of an element.
    "cast",  # The result of a conversion.
    "compute",  # The result of an arithmetic or a bitwise operation.
    "compare",  # The result of a comparison.
    "choice",  # The result of a `select` or a `phi`, as for `a ? b : c` or `a && b`.
    "branch",  # The condition of an `if`, a loop or a `switch`.
    "argument",  # A value that is about to be passed to a function.
    "length",  # How many bytes a library function is about to read. A `bytes` comes next.
    "bytes",  # Those bytes, or their hash if there are more than eight, and their address.
    "call",  # A call, after its arguments and before the callee's `enter`.
    "result",  # The value that a call has returned.
]
"""What the events of a site record."""

_FLOAT_BITS = {"float": 32, "double": 64}
_LONG_DOUBLE_BITS = 128


class Variable(NamedTuple):
    """A variable of the source code, as the debug information describes it."""

    name: str
    file: str
    line: int
    type: str
    """The name of its type as the source spells it, such as "size_t"."""
    bits: int
    """The width of a number. It is 0 for an array, a struct or a pointer."""
    size: int
    """Its size in bytes."""
    signed: bool | None
    """Whether an integer is signed. It is None for other types."""
    is_local: bool

    @property
    def is_number(self) -> bool:
        return self.bits > 0


class Site(NamedTuple):
    """A place in the code that records an event each time that it runs."""

    role: Role
    file: str
    line: int
    column: int
    function: str
    block: int
    """The number of its basic block within the function."""
    entry: int
    """The index of its function's `enter` site."""
    type: str = ""
    """The LLVM type of its value, such as "i32". It is empty if there is no value."""
    name: str = ""
    """The instruction, such as "add nsw", or the function that is called.

    For a parameter or an argument, this is its position, counted from "0".
    """
    operands: tuple[int, ...] = ()
    """The indexes of the sites that its value is made from."""
    pointers: tuple[int, ...] = ()
    """The indexes of the sites that the address of its memory comes from."""
    variable: Variable | None = None
    """The variable that it reads, writes or passes the address of."""
    alias_type: str = ""
    """The type that the optimiser takes its memory to have. It is empty if any type will do."""
    post_dominators: str = "0"
    """For a branch, the blocks that come after it whichever way it goes, as a bit mask in hex."""
    has_constant: bool = False
    """Whether one of its operands is a constant, and so has no site."""
    signed: bool | None = None
    """For a `return` or an `argument`, whether the function declares it as a signed integer."""

    @property
    def kind(self) -> Literal["int", "float", "pointer", ""]:
        """The kind of its value, whatever the width. It is empty if there is no value."""
        if not self.type:
            return ""
        if self.type == "ptr":
            return "pointer"
        if self.type.startswith("i"):
            return "int"
        return "float"

    @property
    def bits(self) -> int:
        """The width of its value if that is a number, and otherwise 0."""
        if self.kind == "int":
            return int(self.type.removeprefix("i"))
        if self.kind == "float":
            return _FLOAT_BITS.get(self.type, _LONG_DOUBLE_BITS)
        return 0

    @property
    def reads_memory(self) -> bool:
        """Whether its value is what it has read from memory."""
        return self.role in ("load", "bytes")

    @property
    def has_value_of_variable(self) -> bool:
        """Whether its value is all of its variable, and not a part of it or its address."""
        if self.variable is None or self.role == "argument":
            return False
        return self.variable.bits == self.bits

    @property
    def names_callee(self) -> bool:
        """For a call or its result, whether `name` is what the source calls the function.

        A call through a pointer has no name, and C++ has a mangled one.
        """
        return bool(self.name) and not self.name.startswith("_Z")


def make_site_id(unit: int, index: int) -> int:
    """Return the id of the site that has an index in a translation unit."""
    return (unit << UNIT_SHIFT) | index


def get_unit(site_id: int) -> int:
    """Return the number of the translation unit that a site is in."""
    return site_id >> UNIT_SHIFT


def get_index(site_id: int) -> int:
    """Return a site's position in the table of its translation unit."""
    return site_id % MAX_SITES_PER_UNIT
