"""Doing what nvcc's `-ftz=true` asks: a float that is too small to be normal counts as zero.

The processor's own mode for that would flush doubles too, which a GPU never does.
"""

import re

from manycell.instruments.gpu_emulation.translation.spelling import rewrite_functions
from manycell.instruments.llvm_ir import split_operands

_FLUSH = "float @manycell_flush_to_zero"
# Matches `  %3 = fadd contract float %1, %2, !dbg !9`, and a call of the maths library.
_OPERATION = re.compile(
    r"  (?P<result>%\S+) = (?P<start>(?P<opcode>f(?:add|sub|mul|div|cmp|pext|ptrunc)) "
    r"(?:[a-z]+ )*?(?P<type>float|double) |call .*@__nv_\w+\()(?P<rest>.*)"
)
# These functions only move bits, or have a name that forbids flushing.
_EXACT_FUNCTION = re.compile(
    r"@__nv_\w*(?:_as_|ieee|copysign|nextafter|isnan|isinf|finite|signbit)"
)
_GIVES_FLOAT = re.compile(
    r"(?:fadd|fsub|fmul|fdiv) [a-z ]*float |fptrunc .* to float|call [a-z ]*float @"
)


def flush_subnormals(lines: list[str]) -> list[str]:
    """Return a module whose arithmetic on floats flushes its operands and its results."""
    return [*rewrite_functions(lines, _flush_in_function), f"declare {_FLUSH}(float)"]


def _flush_in_function(lines: list[str]) -> list[str]:
    flushed = []
    exact_products: dict[str, str] = {}
    for number, line in enumerate(lines):
        operation = _OPERATION.fullmatch(line)
        if not operation or _EXACT_FUNCTION.search(line):
            flushed.append(line)
            continue
        operands = split_operands(operation["rest"])
        ending = operation["rest"].removeprefix(", ".join(operands))
        for position, operand in enumerate(operands):
            value = _find_float(operand, operation["type"])
            if not value:
                continue
            new_value = f"%manycell.operand.{number}.{position}"
            # A product that is fused with a sum is not flushed in between.
            if operation["opcode"] in ("fadd", "fsub") and value in exact_products:
                new_value = exact_products[value]
            else:
                flushed.append(f"  {new_value} = call {_FLUSH}(float {value})")
            operands[position] = operand.replace(value, new_value)

        computation = operation["start"] + ", ".join(operands) + ending
        result = operation["result"]
        if not _GIVES_FLOAT.match(computation):
            flushed.append(f"  {result} = {computation}")
            continue
        exact = f"%manycell.exact.{number}"
        flushed += [f"  {exact} = {computation}", f"  {result} = call {_FLUSH}(float {exact})"]
        if operation["opcode"] == "fmul":
            exact_products[result] = exact
    return flushed


def _find_float(operand: str, instructions_type: str | None) -> str:
    """Return the value of an operand that is a float, or nothing."""
    if operand.startswith("float "):
        return operand.rpartition(" ")[2]
    is_metadata = operand.startswith("!")
    return operand.partition(" ")[0] if instructions_type == "float" and not is_metadata else ""
