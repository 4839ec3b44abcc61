"""Small pieces of IR that several steps of the translation read or write."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from manycell.instruments.llvm_ir import NAME, split_operands

DEVICE_SUFFIX = ".device"
"""The ending of each symbol of device code. The host's code may have one of the same name."""
DYNAMIC_SHARED = "@manycell_dynamic_shared"
"""The variable that every `extern __shared__` array stands for."""
MOST_DYNAMIC_SHARED = 228 << 10
PARAMETERS = "%manycell.parameters"
"""The one parameter of a kernel, which points to all that the source gives it."""
FUNCTION_START = re.compile(
    rf"(?P<start>(?:define|declare) [^@]*)(?P<name>{NAME})\((?P<parameters>.*)\)(?P<end>[^)]*)"
)
"""The first line of a function, or its declaration."""
BY_VALUE = re.compile(r" byval\((?P<type>.*)\) align (?P<alignment>\d+) ")
"""The attributes of a parameter or an argument that is a pointer to a copy of a struct."""

# Matches `@table = internal constant ` or `@s = external addrspace(3) global `.
_VARIABLE_START = re.compile(
    rf"(?P<name>{NAME}) = (?P<qualifiers>(?:[a-z_]+(?:\(\d+\))? )*?(?:global|constant) )"
)
_GLOBAL_NAME = re.compile(r'@(?:"[^"]*"|[\w.$-]+)')
_PLAIN_TYPE = re.compile(rf"{NAME}|\w+")
_TYPE_PUNCTUATION = re.compile(r'"[^"]*"|[][{}<>]')
_ESCAPE = re.compile(r"\\([0-9A-F]{2}|\\)")


class GlobalVariable(NamedTuple):
    """The parts of the line that defines or declares a global variable."""

    name: str
    qualifiers: str
    """Such as "internal addrspace(3) global "."""
    type: str
    value: str
    """The initial value, or nothing in a declaration."""
    attributes: list[str]
    """What follows the initial value, such as "comdat" and "align 4"."""

    @property
    def is_defined(self) -> bool:
        """Whether this module defines it."""
        return not self.qualifiers.startswith(("external ", "extern_weak "))


def parse_global_variable(line: str) -> GlobalVariable | None:
    """Return the parts of a global variable's line, or None for any other line."""
    start = _VARIABLE_START.match(line)
    if not start:
        return None
    rest = line[start.end() :]
    typed_value, *attributes = split_operands(rest)
    type_ = take_type(rest)
    value = typed_value.removeprefix(type_).strip()
    return GlobalVariable(start["name"], start["qualifiers"], type_, value, attributes)


def take_type(text: str) -> str:
    """Return the type with which a text starts, such as "[4 x i32]" or "%struct.Pair"."""
    plain = _PLAIN_TYPE.match(text)
    if plain:
        return plain[0]
    depth = 0
    for mark in _TYPE_PUNCTUATION.finditer(text):
        if mark[0] in "[{<":
            depth += 1
        elif mark[0] in "]}>":
            depth -= 1
        if depth == 0:
            return text[: mark.end()]
    raise ValueError(f"no type at the start of {text!r}")


def spell_size(type_: str) -> str:
    """Return a constant of type i64 with the number of bytes that a type takes."""
    if re.fullmatch(r"i\d+", type_):
        return str((int(type_[1:]) + 7) // 8)
    return f"ptrtoint (ptr getelementptr ({type_}, ptr null, i32 1) to i64)"


def define_array(name: str, element_type: str, elements: list[str]) -> str:
    """Return the line for a constant array."""
    values = ", ".join(f"{element_type} {element}" for element in elements)
    return f"{name} = private constant [{len(elements)} x {element_type}] [{values}]"


def define_text(name: str, text: str) -> str:
    """Return the line for a constant C string."""
    content = text.encode() + b"\0"
    escaped = "".join(f"\\{byte:02X}" for byte in content)
    return f'{name} = private constant [{len(content)} x i8] c"{escaped}"'


def unescape(text: str) -> str:
    """Return what stands between the quotation marks of a name or a string in the IR."""
    content = _ESCAPE.sub(lambda code: code[1] if code[1] == "\\" else chr(int(code[1], 16)), text)
    return content.encode("latin-1").decode(errors="replace")


def get_source_name(name: str) -> str:
    """Return the symbol by which the host's code knows a name such as `@counter.device`."""
    return unescape(name[1:].strip('"')).removesuffix(DEVICE_SUFFIX)


def rewrite_functions(lines: list[str], rewrite: Callable[[list[str]], list[str]]) -> list[str]:
    """Return a module in which `rewrite` has changed each function's lines, but for the last."""
    rewritten: list[str] = []
    start = 0
    for line in lines:
        if line.startswith("define "):
            start = len(rewritten)
        elif line == "}":
            rewritten[start:] = rewrite(rewritten[start:])
        rewritten.append(line)
    return rewritten


def list_references(lines: list[str]) -> dict[str, set[str]]:
    """Return the global names that each function or variable mentions, by its own."""
    references: dict[str, set[str]] = {}
    mentioned: set[str] = set()
    for line in lines:
        if line.startswith(("define ", "@")):
            start = FUNCTION_START.fullmatch(line)
            name = start["name"] if start else line.partition(" ")[0]
            mentioned = references.setdefault(name, set())
        if line.startswith((" ", "@")):
            mentioned.update(_GLOBAL_NAME.findall(line))
    return references


def find_reachable(name: str, references: Mapping[str, set[str]]) -> set[str]:
    """Return a name, and all to which a chain of references leads from it."""
    reachable = {name}
    unvisited = [name]
    while unvisited:
        new_names = references.get(unvisited.pop(), set()) - reachable
        reachable |= new_names
        unvisited += new_names
    return reachable
