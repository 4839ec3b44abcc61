"""Giving each kernel one parameter, so that the runtime can call any of them."""

import re
from typing import NamedTuple

from manycell.instruments.gpu_emulation.translation.spelling import (
    BY_VALUE,
    FUNCTION_START,
    PARAMETERS,
    define_array,
    spell_size,
    take_type,
)
from manycell.instruments.llvm_ir import NAME, split_operands

# Matches `!8 = !{ptr @add, !"kernel", i32 1}` and `!9 = !{ptr @add, !"maxntidx", i32 256}`.
_ANNOTATION = re.compile(
    rf'!\d+ = !\{{ptr (?P<name>{NAME}), !"(?P<key>\w+)", i32 (?P<value>\d+)\}}'
)
_PARAMETER_NAME = re.compile(rf"{NAME}$")
# Takes no room, and gives the next field the PARAMETER_ALIGNMENT of device/abi.h.
_SPACER = "[0 x <64 x i8>]"
_COPY = "@llvm.memcpy.p0.p0.i64"


class Kernel(NamedTuple):
    """A __global__ function."""

    name: str
    sizes_name: str
    """The name of the array with the size of each parameter."""
    parameter_count: int
    most_threads: int
    """The limit from __launch_bounds__, or 0."""


def convert_kernels(lines: list[str]) -> tuple[list[str], list[Kernel]]:
    """Return a module whose kernels load their parameters from memory, and those kernels."""
    annotations = {}
    for annotation in filter(None, map(_ANNOTATION.fullmatch, lines)):
        annotations[annotation["name"], annotation["key"]] = int(annotation["value"])

    converted = []
    size_arrays = []
    kernels: list[Kernel] = []
    prologue: list[str] = []
    for line in lines:
        start = FUNCTION_START.fullmatch(line) if line.startswith("define ") else None
        if not start or (start["name"], "kernel") not in annotations:
            # The line after a kernel's first is the label of its first block.
            converted += [line, *prologue]
            prologue = []
            continue
        name = start["name"]
        parameters = list(filter(None, split_operands(start["parameters"])))
        types = list(map(_find_type_in_memory, parameters))
        most_threads = annotations.get((name, "maxntidx"), 0)
        kernel = Kernel(name, f"@manycell.sizes.{len(kernels)}", len(parameters), most_threads)
        kernels.append(kernel)
        size_arrays.append(define_array(kernel.sizes_name, "i64", list(map(spell_size, types))))
        converted.append(f"{start['start']}{name}(ptr {PARAMETERS}){start['end']}")
        prologue = _load_parameters(parameters, types)

    if not any(line.startswith(f"declare void {_COPY}(") for line in lines):
        converted.append(f"declare void {_COPY}(ptr, ptr, i64, i1)")
    return [*converted, *size_arrays], kernels


def _find_type_in_memory(parameter: str) -> str:
    struct = BY_VALUE.search(parameter)
    return struct["type"] if struct else take_type(parameter)


def _load_parameters(parameters: list[str], types: list[str]) -> list[str]:
    """Return instructions that define each parameter's name. A thread may change its own copy."""
    layout = "{ " + ", ".join(f"{_SPACER}, {type_}" for type_ in types) + " }"
    instructions = []
    for number, (parameter, type_) in enumerate(zip(parameters, types, strict=True)):
        name = _PARAMETER_NAME.findall(parameter)[0]
        place = f"{PARAMETERS}.{number}"
        field = 2 * number + 1
        instructions.append(
            f"  {place} = getelementptr {layout}, ptr {PARAMETERS}, i32 0, i32 {field}"
        )
        struct = BY_VALUE.search(parameter)
        if struct:
            instructions += [
                f"  {name} = alloca {type_}, align {struct['alignment']}",
                f"  call void {_COPY}(ptr {name}, ptr {place}, i64 {spell_size(type_)}, i1 false)",
            ]
        else:
            instructions.append(f"  {name} = load {type_}, ptr {place}, align 1")
    return instructions
