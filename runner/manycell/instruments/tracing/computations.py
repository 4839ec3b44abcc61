"""The probes for the instructions that compute a value from others: casts, sums and the like."""

import re

from manycell.instruments import llvm_ir
from manycell.instruments.llvm_ir import SCALAR_TYPE, Instruction, Operand
from manycell.instruments.tracing.probes import Probe
from manycell.instruments.tracing.sites import FIELD, Role

# These two match opcodes, such as `sext` and `fptoui`, or `udiv` and `xor`.
_CAST = re.compile(r"trunc|[sz]ext|fp(trunc|ext|to[su]i)|[su]itofp|ptrtoint|inttoptr|bitcast")
_ARITHMETIC = re.compile(r"f?(add|sub|mul)|[suf](div|rem)|shl|[al]shr|and|x?or|fneg")
# Matches `[ %7,` in `phi i32 [ %7, %5 ], [ 0, %2 ]`.
_PHI_VALUE = re.compile(r"\[ (\S+),")


def plan_probe(instruction: Instruction) -> Probe | None:
    """Return the probe for an instruction's result, or None if that is not to be recorded."""
    # For `add nsw i32 %8, %7` the operands are "i32 %8" and "%7".
    operands = llvm_ir.split_operands(llvm_ir.strip_flags(instruction.body))
    opcode = instruction.opcode
    if _CAST.fullmatch(opcode):
        return _plan_cast(instruction, operands)
    if _ARITHMETIC.fullmatch(opcode):
        return _plan_arithmetic(instruction, operands)
    if opcode in ("icmp", "fcmp"):
        return _plan_comparison(instruction, operands)
    if opcode == "getelementptr":
        return _plan_address(instruction, operands)
    if opcode == "select":
        return _plan_select(instruction, operands)
    if opcode == "phi":
        inputs = _PHI_VALUE.findall(instruction.body)
        return _make_probe("choice", instruction, _get_type(operands[0]), inputs)
    return None


def _plan_cast(instruction: Instruction, operands: list[str]) -> Probe | None:
    """Return the probe for a line such as `sext i32 %10 to i64`."""
    source, _, target_type = operands[0].rpartition(" to ")
    return _make_probe("cast", instruction, target_type, _get_values([source]))


def _plan_arithmetic(instruction: Instruction, operands: list[str]) -> Probe | None:
    """Return the probe for a line such as `add nsw i32 %8, %7`."""
    name = instruction.opcode
    # "No signed wrap" is the only sign that a sum or a product is of signed integers.
    if "nsw" in instruction.body.split():
        name += " nsw"
    return _make_probe("compute", instruction, _get_type(operands[0]), _get_values(operands), name)


def _plan_comparison(instruction: Instruction, operands: list[str]) -> Probe | None:
    """Return the probe for a line such as `icmp slt i32 %8, %7`."""
    if not re.fullmatch(SCALAR_TYPE, _get_type(operands[0])):
        return None
    condition = instruction.body.split()[0]
    name = f"{instruction.opcode} {condition}"
    return _make_probe("compare", instruction, "i1", _get_values(operands), name)


def _plan_address(instruction: Instruction, operands: list[str]) -> Probe | None:
    """Return the probe for a line such as `getelementptr %struct.point, ptr %3, i32 0, i32 1`."""
    element_type, *pointer_and_indexes = operands
    has_vector = any("<" in operand for operand in pointer_and_indexes)
    if has_vector or not pointer_and_indexes[0].startswith("ptr "):
        return None
    is_in_struct = element_type.startswith("%")
    name = FIELD if is_in_struct else instruction.opcode
    return _make_probe("address", instruction, "ptr", _get_values(pointer_and_indexes), name)


def _plan_select(instruction: Instruction, operands: list[str]) -> Probe | None:
    """Return the probe for a line such as `select i1 %4, i32 1, i32 0`."""
    if _get_type(operands[0]) != "i1":
        return None
    return _make_probe("choice", instruction, _get_type(operands[1]), _get_values(operands))


def _make_probe(
    role: Role, instruction: Instruction, result_type: str, inputs: list[str], name: str = ""
) -> Probe | None:
    """Return a probe for the result if that is a scalar. Its name is by default the opcode."""
    if not re.fullmatch(SCALAR_TYPE, result_type):
        return None
    result = Operand(result_type, instruction.result)
    return Probe(role, result, inputs=inputs, name=name or instruction.opcode)


def _get_type(operand: str) -> str:
    return operand.partition(" ")[0]


def _get_values(operands: list[str]) -> list[str]:
    return [operand.rpartition(" ")[2] for operand in operands]
