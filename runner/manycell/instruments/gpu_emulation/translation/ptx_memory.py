"""The instructions of PTX that access memory."""

from collections.abc import Callable

from manycell.instruments.gpu_emulation.translation.ptx_text import (
    PtxInstruction,
    list_vector_parts,
    name_type,
)

_SCOPES = ("cta", "gpu", "sys", "gl")
_RELEASING = ("release", "acq_rel", "sc")
# The last three pass by the cache of one multiprocessor, and older CUB signals with them.
_STRONG = ("volatile", "relaxed", "acquire", *_RELEASING, "cg", "cv", "wt")
_CACHE_HINTS = ("weak", "nc", "ca", "cs", "lu", "wb", "L2::64B", "L2::128B", "L2::256B")
# In these expressions `old` is the value in memory, and a and b are the operands' values.
_ATOMIC_CHANGES = {
    "add": "old + a",
    "and": "old & a",
    "or": "old | a",
    "xor": "old ^ a",
    "min": "choose_smaller(old, a)",
    "max": "choose_larger(old, a)",
    "inc": "old >= a ? 0 : old + 1",
    "dec": "old == 0 || old > a ? a : old - 1",
    "exch": "a",
    "cas": "old == a ? b : old",
}


def _take_address(instruction: PtxInstruction, operand: str) -> str:
    space = instruction.take("global", "const", "local", "shared", "shared::cta")
    return instruction.spell_address(operand, is_shared=space.startswith("shared"))


def _take_ordering(instruction: PtxInstruction) -> tuple[str, str]:
    """Return the statement to put before an access, and whether other threads are to see it."""
    instruction.take(*_SCOPES, *_CACHE_HINTS)
    ordering = instruction.take(*_STRONG)
    return "manycell_fence(); " if ordering in _RELEASING else "", "true" if ordering else "false"


def _load(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, source = instruction.operands
    instruction.take("v2", "v4")
    _, is_strong = _take_ordering(instruction)
    parts = list_vector_parts(target)
    struct = name_type(type_)
    address = _take_address(instruction, source)
    statements = [
        f"const auto loaded = load<{struct}::Bits, {len(parts)}, {is_strong}>({address});"
    ]
    for number, part in enumerate(parts):
        statements.append(instruction.assign(part, f"loaded.parts[{number}]"))
    return " ".join(statements)


def _store(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, source = instruction.operands
    instruction.take("v2", "v4")
    fence, is_strong = _take_ordering(instruction)
    bits = f"{name_type(type_)}::Bits"
    parts = [f"{bits}({instruction.spell_bits(part)})" for part in list_vector_parts(source)]
    arguments = f"{_take_address(instruction, target)}, {{{{{', '.join(parts)}}}}}"
    return f"{fence}store<{bits}, {len(parts)}, {is_strong}>({arguments});"


def _change_atomically(instruction: PtxInstruction) -> str:
    """Translate `atom`, and `red`, which has no result."""
    [type_] = instruction.types
    operands = (
        instruction.operands if instruction.opcode == "atom" else ["_", *instruction.operands]
    )
    target, place, *sources = operands
    instruction.take("noftz")
    fence, _ = _take_ordering(instruction)
    change = _ATOMIC_CHANGES[instruction.take(*_ATOMIC_CHANGES)]
    struct = name_type(type_)

    def spell(shift: int) -> str:
        values = [f"const auto old = {struct}::read(bits >> {shift});"]
        for name, source in zip("ab", sources, strict=False):
            value = instruction.spell_value(source, type_)
            if shift:
                value = f"{struct}::read({instruction.spell_bits(source)} >> {shift})"
            values.append(f"const auto {name} = {value};")
        return f"[&] {{ {' '.join(values)} return {struct}::write({change}); }}()"

    is_pair = type_.endswith("x2")
    new_bits = f"join_halves({spell(0)}, {spell(16)})" if is_pair else spell(0)
    function = f"change_atomically<{'u32' if is_pair else f'{struct}::Bits'}>"
    call = (
        f"{function}({_take_address(instruction, place)}, [&](u64 bits) {{ return {new_bits}; }})"
    )
    return fence + instruction.assign(target, call)


def _fence(instruction: PtxInstruction) -> str:
    instruction.take(*_SCOPES, *_STRONG)
    return "manycell_fence();"


def _convert_address(instruction: PtxInstruction) -> str:
    target, source = instruction.operands
    is_from_generic = instruction.take("to")
    space = instruction.take("global", "const", "local", "shared")
    address = instruction.spell_bits(source)
    is_from_shared = space == "shared" and not is_from_generic
    return instruction.assign(
        target, f"widen_shared_address({address})" if is_from_shared else address
    )


def _test_space(instruction: PtxInstruction) -> str:
    target, source = instruction.operands
    spaces = {"global": "GLOBAL", "const": "CONSTANT", "shared": "SHARED", "local": "LOCAL"}
    address = f"reinterpret_cast<void *>({instruction.spell_bits(source)})"
    space = spaces[instruction.take(*spaces)]
    return instruction.assign(target, f"manycell_find_space({address}) == Space::{space}")


def _copy(instruction: PtxInstruction) -> str:
    """Translate `cp.async`. The copy is done at once, so there is nothing to wait for."""
    instruction.take("async", "shared", "shared::cta", "global", "cg", *_CACHE_HINTS)
    if instruction.take("commit_group", "wait_group", "wait_all"):
        return ""
    target, source, size, *source_size = instruction.operands
    arguments = [
        instruction.spell_address(target, is_shared=True),
        instruction.spell_address(source, is_shared=False),
        instruction.spell_bits(size),
        instruction.spell_bits(source_size[0] if source_size else size),
    ]
    return f"copy_to_shared({', '.join(arguments)});"


def _prefetch(instruction: PtxInstruction) -> str:
    instruction.take(*instruction.modifiers)
    return ""


TRANSLATORS: dict[str, Callable[[PtxInstruction], str]] = {
    "ld": _load,
    "ldu": _load,
    "st": _store,
    "atom": _change_atomically,
    "red": _change_atomically,
    "fence": _fence,
    "membar": _fence,
    "cvta": _convert_address,
    "isspacep": _test_space,
    "cp": _copy,
    "prefetch": _prefetch,
}
"""The function that returns the C++ for an instruction, by its opcode."""
