"""The first step: taking all that is NVIDIA's out of a module."""

import re
from dataclasses import dataclass, field
from enum import IntEnum

from manycell.instruments.gpu_emulation.translation import early_returns, kernels, subnormals
from manycell.instruments.gpu_emulation.translation.inline_assembly import InlineAssembly
from manycell.instruments.gpu_emulation.translation.spelling import (
    DEVICE_SUFFIX,
    DYNAMIC_SHARED,
    FUNCTION_START,
    GlobalVariable,
    parse_global_variable,
)
from manycell.instruments.llvm_ir import split_operands

ROOTS = "manycell.roots"
"""The array that keeps what only the host refers to from being optimised away."""

_TARGET = [
    'target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128'
    '-n8:16:32:64-S128"',
    'target triple = "x86_64-unknown-linux-gnu"',
]
_OWN_FUNCTIONS = {
    "vprintf": "manycell_vprintf",
    "malloc": "manycell_malloc",
    "free": "manycell_free",
    "__assertfail": "manycell_assertfail",
    "__usAtomicCAS": "manycell_exchange_short_if_equal",
    "__cxa_pure_virtual": "manycell_trap",
    "llvm.trap": "manycell_trap",
}
_KEPT_PREFIXES = ("llvm.", "__nv_", "manycell_", "manycell.")
_MANAGED_SECTION = ', section "manycell_managed"'

# Matches the name of a global or of a comdat. It also matches any other quoted text, to pass it by.
_SYMBOL = re.compile(r'(?P<sigil>[@$])(?:"(?P<quoted>[^"]*)"|(?P<bare>[\w.$-]+))|%[\w.$-]+|"[^"]*"')
# A barrier lets other threads write through a __restrict__ pointer, which `noalias` would deny.
_UNWANTED = re.compile(
    r'(?P<dropped> addrspace\(\d+\)| noalias\b| "target-(?:cpu|features)"="[^"]*")'
    r'|"[^"]*"|\b(?P<cast>addrspacecast)\b'
)
# Matches `%x = shl nsw i32 %a, %b`, where the second operand is no constant.
_UNDEFINED_OPERATION = re.compile(
    r"= (?P<opcode>shl|lshr|ashr|[su]div|[su]rem)(?: nsw| nuw| exact)* (?P<type>i32|i64) "
    r"(?P<first>[^\s,]+), (?P<second>%[^\s,]+)"
)
_TO_INTEGER = re.compile(
    r"= (?P<opcode>fpto[su]i) (?P<source>float|double) (?P<value>\S+) "
    r"to (?P<type>i(?:8|16|32|64))\b"
)
_CONSTANT_ELEMENT = re.compile(
    r"(?P<start>  \S+ = getelementptr (?:inbounds )?\[(?P<length>\d+) x .*, i64 0, i64 )"
    r"(?P<index>-?\d+)(?P<end>(?:, !.*)?)"
)
# Matches `= call float @llvm.nvvm.ldg.global.f.f32.p0(ptr %p, i32 4)`.
_CACHED_LOAD = re.compile(r"= call (?:contract )?(.+?) @llvm\.nvvm\.ld[gu]\.global\.[\w.]+\((.*)\)")


class Space(IntEnum):
    """Where a variable lives. device/abi.h has the same numbers."""

    GLOBAL = 0
    CONSTANT = 1
    SHARED = 2
    MANAGED = 3


@dataclass
class RetargetedModule:
    """A module for this processor, with what the later steps must know about its source."""

    text: str = ""
    assembly_source: str = ""
    """The C++ for the module's inline PTX, if it has any."""
    kernel_list: list[kernels.Kernel] = field(default_factory=list)
    spaces: dict[str, Space] = field(default_factory=dict)
    """The space of each variable that the source defines, by its name in `text`."""


def retarget_module(text: str, *, flushes_subnormals: bool) -> RetargetedModule:
    """Return the module that has the meaning of one for a GPU."""
    lines = [line for line in text.split("\n") if not line.startswith("target ")]
    if flushes_subnormals:
        lines = subnormals.flush_subnormals(lines)
    assembly = InlineAssembly()
    lines = [assembly.replace_call(line) for line in lines]
    declarations = {f"{DYNAMIC_SHARED} = external hidden global [0 x i8], align 1024"}
    lines = [_replace_instruction(line, declarations) for line in lines]
    lines = _hide_bad_indexes(lines)
    lines = _rename_symbols(lines)

    module = RetargetedModule(assembly_source=assembly.render_source())
    roots = []
    for number, line in enumerate(lines):
        variable = parse_global_variable(line)
        if variable and variable.is_defined:
            module.spaces[variable.name] = _find_space(variable)
            if "externally_initialized" in variable.qualifiers:
                roots.append(variable.name)
        lines[number] = _drop_gpu_words(line, variable)

    lines = early_returns.mark_early_returns(lines)
    lines, module.kernel_list = kernels.convert_kernels(lines)
    for kernel in module.kernel_list:
        roots += [kernel.name, kernel.sizes_name]
    listed_roots = ", ".join(f"ptr {root}" for root in roots)
    lines.append(f"@{ROOTS} = constant [{len(roots)} x ptr] [{listed_roots}]")
    lines += [*sorted(declarations), *assembly.list_definitions()]
    module.text = "\n".join([*_TARGET, *lines, ""])
    return module


def _replace_instruction(line: str, declarations: set[str]) -> str:
    """Return a line, with a call for an operation that only a GPU defines for all operands."""
    operation = _UNDEFINED_OPERATION.search(line)
    if operation:
        type_ = operation["type"]
        function = f"{type_} @manycell_{operation['opcode']}_{type_}"
        declarations.add(f"declare {function}({type_}, {type_})")
        call = f"= call {function}({type_} {operation['first']}, {type_} {operation['second']})"
        return line[: operation.start()] + call + line[operation.end() :]

    conversion = _TO_INTEGER.search(line)
    if conversion:
        type_ = conversion["type"]
        source = conversion["source"]
        function = f"{type_} @manycell_{conversion['opcode']}_{type_}_{source}"
        declarations.add(f"declare {function}({source})")
        call = f"= call {function}({source} {conversion['value']})"
        return line[: conversion.start()] + call + line[conversion.end() :]

    load = _CACHED_LOAD.search(line)
    if load:
        address, alignment = split_operands(load[2])
        plain = f"= load {load[1]}, {address}, align {alignment.removeprefix('i32 ')}"
        return line[: load.start()] + plain + line[load.end() :]
    return line


def _hide_bad_indexes(lines: list[str]) -> list[str]:
    """Keep the optimiser from removing an access at a constant index outside an array."""
    hidden = []
    for number, line in enumerate(lines):
        element = _CONSTANT_ELEMENT.fullmatch(line)
        if element and not 0 <= int(element["index"]) < int(element["length"]):
            name = f"%manycell.index.{number}"
            hidden.append(f"  {name} = call i64 @manycell_hide(i64 {element['index']})")
            hidden.append(f"{element['start']}{name}{element['end']}")
        else:
            hidden.append(line)
    return [*hidden, "declare i64 @manycell_hide(i64) nounwind willreturn memory(none)"]


def _rename_symbols(lines: list[str]) -> list[str]:
    """Return the lines with each symbol under the name that it has in the emulator."""
    dynamic_names = set()
    kept_lines = []
    for line in lines:
        variable = parse_global_variable(line)
        is_shared = variable and "addrspace(3)" in variable.qualifiers
        if variable and is_shared and not variable.is_defined and variable.type.startswith("[0 x"):
            dynamic_names.add(variable.name)
        elif line.startswith("declare") and "@llvm.nvvm." in line:
            # Only an intrinsic may ask for constant arguments.
            kept_lines.append(line.replace(" immarg", ""))
        else:
            kept_lines.append(line)

    def rename(symbol: re.Match[str]) -> str:
        name = symbol["bare"] or symbol["quoted"]
        if symbol[0] in dynamic_names:
            return DYNAMIC_SHARED
        if not name or name.isdigit():
            return symbol[0]
        new_name = _choose_name(name)
        return symbol["sigil"] + (new_name if symbol["bare"] else f'"{new_name}"')

    renamed = [_SYMBOL.sub(rename, line) for line in kept_lines]
    return _drop_repeated_declarations(renamed)


def _choose_name(name: str) -> str:
    if name in _OWN_FUNCTIONS:
        return _OWN_FUNCTIONS[name]
    if name.startswith("llvm.nvvm."):
        return name.removeprefix("llvm.").replace(".", "_")
    return name if name.startswith(_KEPT_PREFIXES) else name + DEVICE_SUFFIX


def _drop_repeated_declarations(lines: list[str]) -> list[str]:
    """Keep one declaration of each function of the runtime, for which a source has two names."""
    declared = set()
    kept_lines = []
    for line in lines:
        start = FUNCTION_START.fullmatch(line) if line.startswith("declare ") else None
        if not start or start["name"] not in declared:
            kept_lines.append(line)
        if start:
            declared.add(start["name"])
    return kept_lines


def _find_space(variable: GlobalVariable) -> Space:
    if _MANAGED_SECTION.removeprefix(", ") in variable.attributes:
        return Space.MANAGED
    if "addrspace(3)" in variable.qualifiers:
        return Space.SHARED
    return Space.CONSTANT if "addrspace(4)" in variable.qualifiers else Space.GLOBAL


def _drop_gpu_words(line: str, variable: GlobalVariable | None) -> str:
    """Return a line without address spaces, and without what else only NVIDIA's targets know."""
    if "!DICompileUnit(" in line:
        return line.replace("emissionKind: DebugDirectivesOnly", "emissionKind: LineTablesOnly")
    if variable and variable.qualifiers.startswith("extern_weak"):
        # This is an empty object such as threadIdx, whose members are registers.
        return f"{variable.name} = internal constant {variable.type} zeroinitializer"
    if variable:
        line = line.replace(_MANAGED_SECTION, "")

    def respell(word: re.Match[str]) -> str:
        if word["dropped"]:
            return ""
        return "bitcast" if word["cast"] else word[0]

    return _UNWANTED.sub(respell, line)
