"""The instructions of PTX with which threads branch, end and work together."""

from collections.abc import Callable

from manycell.instruments.gpu_emulation.translation.ptx_text import (
    PtxInstruction,
    is_float,
    name_in_cxx,
)

_ACTIVE_LANES = "manycell_find_active_lanes(0)"
_VOTES = {"ballot": "ballot", "any": "vote_any", "all": "vote_all", "uni": "vote_uni"}
_REDUCTIONS = {
    "add": "a + b",
    "and": "a & b",
    "or": "a | b",
    "xor": "a ^ b",
    "min": "choose_smaller(a, b)",
    "max": "choose_larger(a, b)",
}
_CALLS = {
    "exit": "manycell_exit_thread();",
    "trap": "manycell_trap();",
    "brkpt": "manycell_trap();",
    "nanosleep": "manycell_yield();",
}


def _take_mask_and_sources(instruction: PtxInstruction) -> list[str]:
    """Return the lanes that take part, and then the bits of the operands after the first."""
    sources = [instruction.spell_bits(operand) for operand in instruction.operands[1:]]
    mask = sources.pop() if instruction.take("sync") else _ACTIVE_LANES
    return [mask, *sources]


def _shuffle(instruction: PtxInstruction) -> str:
    mask, value, distance, limits = _take_mask_and_sources(instruction)
    mode = instruction.take("up", "down", "bfly", "idx")
    target, _, in_range = instruction.operands[0].replace(" ", "").partition("|")
    statements = [
        f"const auto got = shuffle(ShuffleMode::{mode}, {mask}, {value}, {distance}, {limits});",
        instruction.assign(target, "got.value"),
        instruction.assign(in_range or "_", "got.is_in_range"),
    ]
    return " ".join(statements)


def _vote(instruction: PtxInstruction) -> str:
    mask, vote = _take_mask_and_sources(instruction)
    function = _VOTES[instruction.take(*_VOTES)]
    return instruction.assign(instruction.operands[0], f"{function}({mask}, {vote})")


def _match(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, source, mask = instruction.operands
    instruction.take("any", "sync")
    arguments = f"{instruction.spell_bits(mask)}, {instruction.spell_value(source, type_)}"
    return instruction.assign(target, f"match_any({arguments})")


def _reduce(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, source, mask = instruction.operands
    instruction.take("sync")
    if is_float(type_):
        raise instruction.refuse()
    combine = f"[](auto a, auto b) {{ return {_REDUCTIONS[instruction.take(*_REDUCTIONS)]}; }}"
    arguments = f"{instruction.spell_bits(mask)}, {instruction.spell_value(source, type_)}"
    return instruction.assign(target, f"reduce_warp({arguments}, {combine})")


def _find_active_lanes(instruction: PtxInstruction) -> str:
    return instruction.assign(instruction.operands[0], _ACTIVE_LANES)


def _wait(instruction: PtxInstruction) -> str:
    instruction.take("cta", "aligned")
    arguments = ", ".join(map(instruction.spell_bits, instruction.operands))
    is_for_warp = instruction.take("warp")
    functions = {"sync": "wait_at_barrier", "arrive": "manycell_arrive_at_barrier"}
    function = functions[instruction.take(*functions)]
    return (
        f"meet_warp(WarpOperation::SYNC, {arguments}, 0);"
        if is_for_warp
        else f"{function}({arguments});"
    )


def _branch(instruction: PtxInstruction) -> str:
    instruction.take("uni")
    return f"goto {name_in_cxx(instruction.operands[0])};"


def _call_runtime(instruction: PtxInstruction) -> str:
    return _CALLS[instruction.opcode]


TRANSLATORS: dict[str, Callable[[PtxInstruction], str]] = {
    **dict.fromkeys(_CALLS, _call_runtime),
    "shfl": _shuffle,
    "vote": _vote,
    "match": _match,
    "redux": _reduce,
    "activemask": _find_active_lanes,
    "bar": _wait,
    "barrier": _wait,
    "bra": _branch,
}
"""The function that returns the C++ for an instruction, by its opcode."""
