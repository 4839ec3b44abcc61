"""What the functions of one module of LLVM's IR have in common while they are rewritten."""

import re
from collections.abc import Sequence

from manycell.instruments.llvm_ir import NAME
from manycell.instruments.tracing.debug_info import DebugInfo
from manycell.instruments.tracing.formats import Width
from manycell.instruments.tracing.sites import Site, Variable

# Matches `attributes #0 = { nounwind uwtable }`.
_ATTRIBUTE_GROUP = re.compile(r"^attributes (#\d+) = \{ (.*) \}", re.MULTILINE)
# Matches `@.str = private unnamed_addr constant [3 x i8] c"%d\00"`.
_STRING_CONSTANT = re.compile(rf'^({NAME}) = .*constant \[\d+ x i8\] c"(.*?)"', re.MULTILINE)
# Matches `@counter = internal global i32 0, align 4, !dbg !0`.
_GLOBAL_VARIABLE = re.compile(rf"^({NAME}) = .*!dbg (!\d+)", re.MULTILINE)
# Matches `declare !dbg !40 ptr @PyLong_FromLong(i64 noundef) #1`.
_DECLARATION = re.compile(rf"^declare !dbg (?P<node>!\d+) .*?(?P<name>{NAME})\(", re.MULTILINE)
# Matches the part of the target's data layout that makes pointers 32 bits wide.
_NARROW_POINTERS = re.compile(r"^target datalayout = .*-p:32:", re.MULTILINE)
_WINDOWS_TARGET = re.compile(r"^target triple = .*windows", re.MULTILINE)


class TranslationUnit:
    """The module of one source file: all that it has outside its functions, and its sites."""

    def __init__(self, lines: Sequence[str], number: int) -> None:
        self.number = number
        self.line_count = len(lines)
        self.debug_info = DebugInfo(lines)
        self.sites: list[Site] = []
        """The sites of the functions that have been rewritten so far."""
        starts = ("@", "attributes", "declare", "target")
        top_level = "\n".join(line for line in lines if line.startswith(starts))
        self.attribute_groups: dict[str, str] = dict(_ATTRIBUTE_GROUP.findall(top_level))
        """The attributes that a name such as "#0" stands for."""
        self.strings: dict[str, str] = dict(_STRING_CONSTANT.findall(top_level))
        """The text of each string constant, by a name such as "@.str"."""
        self._global_nodes: dict[str, str] = dict(_GLOBAL_VARIABLE.findall(top_level))
        self._declaration_nodes = {
            match["name"]: match["node"] for match in _DECLARATION.finditer(top_level)
        }
        pointer_bits = 32 if _NARROW_POINTERS.search(top_level) else 64
        self.bits_by_width: dict[Width, int] = {
            "int": 32,
            "long": 32 if _WINDOWS_TARGET.search(top_level) else pointer_bits,
            "long long": 64,
            "pointer": pointer_bits,
        }
        """How wide each of the integer types that a format can name is on the target."""

    def list_parameter_signs(self, function: str) -> list[bool | None]:
        """Return whether each parameter of a function from elsewhere is declared as signed."""
        node = self._declaration_nodes.get(f"@{function}", "")
        return self.debug_info.list_signs_in_signature(node)[1:]

    def find_global_variable(self, name: str) -> Variable | None:
        """Return the variable that a name such as "@counter" is the address of."""
        if name not in self._global_nodes:
            return None
        return self.debug_info.get_variable(self._global_nodes[name], is_local=False)
