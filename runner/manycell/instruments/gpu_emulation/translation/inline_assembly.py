"""Replacing each `asm` statement of a module by a call of a C++ function."""

import json
import re
from typing import NamedTuple

from manycell.instruments.gpu_emulation.translation.ptx_instructions import translate_ptx
from manycell.instruments.gpu_emulation.translation.ptx_text import UnknownPtx
from manycell.instruments.gpu_emulation.translation.spelling import take_type, unescape
from manycell.instruments.llvm_ir import split_operands

# Matches `%1 = call i32 asm sideeffect "mov.u32 $0, $1;", "=r,r"(i32 %0) #4, !dbg !9, !srcloc !3`.
_CALL = re.compile(
    r"(?P<start>  (?:%\S+ = )?call )(?:contract )?(?P<result>.+?) asm (?:\w+ )*"
    r'"(?P<text>[^"]*)", "(?P<constraints>[^"]*)"\((?P<arguments>.*)\)(?: #\d+)?'
    r"(?P<location>, !dbg !\d+)?.*"
)
# For each type of the IR: the type in C++, and the unsigned integer of its size.
_CXX_TYPES = {
    "i1": ("bool", "u8"),
    "i8": ("u8", "u8"),
    "i16": ("u16", "u16"),
    "i32": ("u32", "u32"),
    "i64": ("u64", "u64"),
    "float": ("float", "u32"),
    "double": ("double", "u64"),
    "ptr": ("void *", "u64"),
}


class _Statement(NamedTuple):
    """One `asm` statement, with the types that it has in the IR."""

    text: str
    constraints: str
    result_type: str
    input_types: tuple[str, ...]

    @property
    def output_types(self) -> list[str]:
        if self.result_type.startswith("{"):
            return split_operands(self.result_type[1:])
        return [] if self.result_type == "void" else [self.result_type]

    @property
    def has_plain_operands(self) -> bool:
        types = [*self.output_types, *self.input_types]
        return "*" not in self.constraints and all(type_ in _CXX_TYPES for type_ in types)


class InlineAssembly:
    """The distinct `asm` statements of one module."""

    def __init__(self) -> None:
        self._names: dict[_Statement, str] = {}

    def replace_call(self, line: str) -> str:
        """Return a line of IR, with a call of a function if it has an `asm` statement."""
        call = _CALL.fullmatch(line) if " asm " in line else None
        if not call:
            return line
        arguments = re.sub(r" elementtype\(\S+\)", "", call["arguments"])
        input_types = tuple(map(take_type, filter(None, split_operands(arguments))))
        statement = _Statement(call["text"], call["constraints"], call["result"], input_types)
        name = self._names.setdefault(statement, f"manycell_asm_{len(self._names)}")
        return f"{call['start']}{call['result']} @{name}({arguments}){call['location'] or ''}"

    def list_definitions(self) -> list[str]:
        """Return the IR of those functions. Each calls its C++, which returns through a pointer."""
        lines = []
        for statement, name in self._names.items():
            inputs = [f"{type_} %in{number}" for number, type_ in enumerate(statement.input_types)]
            passed = ["ptr %out", *inputs] if statement.has_plain_operands else ["ptr %out"]
            result = statement.result_type
            lines += [
                f"declare void @{name}_body({', '.join(passed)})",
                f"define internal {result} @{name}({', '.join(inputs)}) alwaysinline convergent {{",
                f"  %out = alloca {'i8' if result == 'void' else result}, align 8",
                f"  call void @{name}_body({', '.join(passed)})",
            ]
            if result == "void":
                lines += ["  ret void", "}"]
            else:
                lines += [f"  %result = load {result}, ptr %out", f"  ret {result} %result", "}"]
        return lines

    def render_source(self) -> str:
        """Return the C++ for all statements, or nothing if there are none."""
        if not self._names:
            return ""
        functions = [_render_function(statement, name) for statement, name in self._names.items()]
        return "\n".join(['#include "ptx.h"', "namespace manycell::ptx {", *functions, "}", ""])


def _render_function(statement: _Statement, name: str) -> str:
    """Return the C++ for one statement. The operand `$1` is the variable `operand_1` there."""
    start = f'extern "C" __attribute__((always_inline)) void {name}_body'
    if not statement.has_plain_operands:
        return f'{start}(void *) {{ manycell_lack("inline PTX with operands of this kind"); }}'
    outputs = [_CXX_TYPES[type_] for type_ in statement.output_types]
    inputs = [_CXX_TYPES[type_] for type_ in statement.input_types]
    parameters = [
        "void *out",
        *(f"{type_} in_{number}" for number, (type_, _) in enumerate(inputs)),
    ]

    lines = [f"u64 operand_{number} = 0;" for number in range(len(outputs))]
    input_constraints = statement.constraints.split(",")[len(outputs) :]
    for number, (_, bits) in enumerate(inputs):
        operand = f"operand_{len(outputs) + number}"
        lines.append(f"u64 {operand} = cast_bits<{bits}>(in_{number});")
        if input_constraints[number].isdigit():
            # This is the old value of an operand such as "+r".
            lines.append(f"operand_{input_constraints[number]} = {operand};")
    try:
        lines += ["{", *translate_ptx(unescape(statement.text)), "}"]
    except UnknownPtx as unknown:
        lines.append(f"manycell_lack({json.dumps(str(unknown), ensure_ascii=False)});")

    fields = "".join(f"{type_} field_{number}; " for number, (type_, _) in enumerate(outputs))
    lines.append(f"struct Outputs {{ {fields}}};")
    for number, (type_, bits) in enumerate(outputs):
        value = f"cast_bits<{type_}>({bits}(operand_{number}))"
        lines.append(f"static_cast<Outputs *>(out)->field_{number} = {value};")
    return "\n".join([f"{start}({', '.join(parameters)}) {{", *lines, "}"])
