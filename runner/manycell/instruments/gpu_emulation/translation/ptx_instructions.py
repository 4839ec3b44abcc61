"""Translating the PTX of one `asm` statement into C++, on top of device/ptx.h."""

from collections.abc import Callable

from manycell.instruments.gpu_emulation.translation import ptx_arithmetic, ptx_memory, ptx_threads
from manycell.instruments.gpu_emulation.translation.ptx_text import (
    PtxInstruction,
    UnknownPtx,
    list_declared_registers,
    name_in_cxx,
    read_statements,
)

_TRANSLATORS: dict[str, Callable[[PtxInstruction], str]] = {
    **ptx_arithmetic.TRANSLATORS,
    **ptx_memory.TRANSLATORS,
    **ptx_threads.TRANSLATORS,
}


def translate_ptx(text: str) -> list[str]:
    """Return the statements of C++ that do what some PTX does, or raise UnknownPtx."""
    lines = []
    registers: set[str] = set()
    labels = set()
    targets = set()
    for statement in read_statements(text):
        name = statement["name"] or ""
        if statement["brace"]:
            lines.append(statement["brace"])
        elif statement["label"]:
            labels.add(statement["label"])
            lines.append(f"{name_in_cxx(statement['label'])}:;")
        elif name.startswith(".reg"):
            declared = list_declared_registers(statement["operands"])
            registers.update(declared)
            lines += [f"u64 {name_in_cxx(register)};" for register in declared]
        elif name:
            instruction = PtxInstruction(name, statement["operands"], registers)
            if instruction.opcode == "bra":
                targets.add(instruction.operands[0])
            guard = instruction.spell_bits(statement["guard"] or "1")
            lines.append(f"if ({guard}) {{ {_translate_instruction(instruction)} }}")
    if lines.count("{") != lines.count("}") or not targets <= labels:
        raise UnknownPtx("inline PTX that reaches over several `asm` statements")
    return lines


def _translate_instruction(instruction: PtxInstruction) -> str:
    if instruction.opcode not in _TRANSLATORS:
        raise instruction.refuse()
    try:
        code = _TRANSLATORS[instruction.opcode](instruction)
    except (LookupError, ValueError):
        # It has other operands, types or modifiers than any form that is known here.
        raise instruction.refuse() from None
    # To pass over a modifier would give a wrong result.
    if instruction.modifiers:
        raise instruction.refuse()
    return code
