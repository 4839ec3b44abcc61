"""Sending each access to memory through one of the checks in device/hooks.cpp.

A check returns the address at which the memory really is, and the access then uses that.
"""

import re
from collections.abc import Mapping
from enum import IntFlag
from typing import NamedTuple

from manycell.instruments.gpu_emulation.translation import escaping_locals
from manycell.instruments.gpu_emulation.translation.retargeting import Space
from manycell.instruments.gpu_emulation.translation.spelling import (
    BY_VALUE,
    DYNAMIC_SHARED,
    FUNCTION_START,
    MOST_DYNAMIC_SHARED,
    PARAMETERS,
    parse_global_variable,
    rewrite_functions,
    spell_size,
    take_type,
)
from manycell.instruments.llvm_ir import NAME, Instruction, parse_instruction, split_operands

_DECLARATIONS = [
    "declare ptr @manycell_reach(ptr, i64, i32, i32)",
    "declare ptr @manycell_reach_shared(ptr, i64, i32, i32, ptr, i64)",
    "declare ptr @manycell_reach_variable(ptr, i64, i32, i32, ptr, i64)",
    "declare ptr @manycell_reach_local(ptr, i64, i32, i32, ptr, i64)",
    escaping_locals.DECLARATION,
]
_LOCAL_HOOK = "manycell_reach_local"
# No instruction of a GPU needs more.
_LARGEST_ALIGNMENT = 16

_QUALIFIERS = re.compile(r"(?:atomic |volatile |weak )*")
# Matches a pointer among the operands: its attributes, and then a name or a constant.
_POINTER = re.compile(
    rf"(?P<start>(?:\w+ )?ptr (?:.*? )??)"
    rf"(?P<address>(?:getelementptr|inttoptr) [\w ]*\(.*\)|{NAME}|null|poison|undef)"
    r"(?P<end>(?: syncscope\(\S+\))?(?: [a-z_]+)?)"
)
_ALIGNMENT = re.compile(r"\balign (\d+)")
_LOCAL_NAME = re.compile(r'%(?:"[^"]*"|[\w.$-]+)')
_CONSTANT_BASE = re.compile(rf"getelementptr [\w ]*\(.*?, ptr ({NAME}),")
_CALLEE = re.compile(rf"({NAME})\(")
_TAKES_SITE = re.compile(
    r"(?<=@manycell_sync_threads\()[^,]*|(?<=@manycell_find_active_lanes\()[^)]*"
)


class _Access(IntFlag):
    """What an instruction does with memory. device/abi.h has the same numbers."""

    READS = 1
    WRITES = 2
    ATOMIC = 4
    VOLATILE = 8
    COMPARES = 16


class _Object(NamedTuple):
    """The variable that an address has been computed from."""

    hook: str
    """The function that checks an access to it. It is empty if none is needed."""
    name: str = ""
    size: str = ""


class _Use(NamedTuple):
    """One operand of an instruction that is an address to access."""

    position: int
    size: str
    access: _Access
    alignment: int


_UNCHECKED = _Object(hook="")


def check_accesses(lines: list[str], spaces: Mapping[str, Space]) -> list[str]:
    """Return a module whose functions check each access."""
    variables = _list_variables(lines, spaces)

    def check_function(function_lines: list[str]) -> list[str]:
        checker = _FunctionChecker(function_lines[0], variables)
        checked = function_lines[:1]
        for line in function_lines[1:]:
            checked += checker.check_line(line)
        return escaping_locals.announce_locals(checked, checker.list_escaping_locals())

    return [*rewrite_functions(lines, check_function), *_DECLARATIONS]


def _list_variables(lines: list[str], spaces: Mapping[str, Space]) -> dict[str, _Object]:
    objects = {}
    for variable in filter(None, map(parse_global_variable, lines)):
        space = spaces.get(variable.name, Space.GLOBAL)
        # The runtime must lead each access to a managed variable to the host's copy.
        if variable.is_defined and space != Space.MANAGED:
            hook = "manycell_reach_shared" if space == Space.SHARED else "manycell_reach_variable"
            objects[variable.name] = _Object(hook, variable.name, spell_size(variable.type))
    dynamic = _Object("manycell_reach_shared", DYNAMIC_SHARED, str(MOST_DYNAMIC_SHARED))
    return objects | {DYNAMIC_SHARED: dynamic}


class _FunctionChecker:
    """Rewrites the lines of one function, in their order."""

    def __init__(self, first_line: str, variables: Mapping[str, _Object]) -> None:
        self._variables = variables
        self._objects = {PARAMETERS: _UNCHECKED}
        """The object that each local name points into, if that is known."""
        self._unfollowed_names: set[str] = set()
        """The names that are used in some way other than as an address with a known object."""
        self._check_count = 0
        start = FUNCTION_START.fullmatch(first_line)
        assert start
        for parameter in split_operands(start["parameters"]):
            struct = BY_VALUE.search(parameter)
            if struct:
                self._add_local(parameter.rpartition(" ")[2], struct["type"])

    def check_line(self, line: str) -> list[str]:
        """Return the lines that take the place of one."""
        instruction = parse_instruction(line)
        if not instruction or "@llvm.lifetime." in line:
            return [line]
        if instruction.opcode in ("alloca", "getelementptr"):
            self._follow_address(instruction)
            return [line]
        location = instruction.metadata.get("dbg", "")
        if instruction.opcode == "call" and _TAKES_SITE.search(line):
            # Each place in the source has a node of its own, also after inlining.
            return [_TAKES_SITE.sub(f"i32 {location[1:] or 0}", line)]

        operands, uses = _find_uses(instruction)
        old_operands = ", ".join(operands)
        checks = []
        for use in uses:
            check, operands[use.position] = self._check_use(operands[use.position], use)
            if check:
                checks.append(f"{check}, !dbg {location}" if location else check)
        if checks:
            line = line.replace(old_operands, ", ".join(operands))
        without_result = line.removeprefix(f"  {instruction.result}")
        self._unfollowed_names.update(_LOCAL_NAME.findall(without_result))
        return [*checks, line]

    def list_escaping_locals(self) -> set[str]:
        """Return the local variables that may be reached through pointers of unknown origin."""
        objects = [self._objects[name] for name in self._unfollowed_names & self._objects.keys()]
        return {each.name for each in objects if each.hook == _LOCAL_HOOK}

    def _add_local(self, name: str, type_: str) -> None:
        self._objects[name] = _Object(_LOCAL_HOOK, name, spell_size(type_))

    def _follow_address(self, instruction: Instruction) -> None:
        operands = split_operands(instruction.body)
        if instruction.opcode == "getelementptr":
            address = operands[1].removeprefix("ptr ")
            base = self._find_object(address)
            if base:
                self._objects[instruction.result] = base
            else:
                self._unfollowed_names.add(address)
        elif operands[1].startswith("align "):
            self._add_local(instruction.result, operands[0])

    def _find_object(self, address: str) -> _Object | None:
        base = _CONSTANT_BASE.match(address)
        name = base[1] if base else address
        return self._objects.get(name) or self._variables.get(name)

    def _check_use(self, operand: str, use: _Use) -> tuple[str, str]:
        """Return the call of a check, if one is needed, and the operand that uses its result."""
        pointer = _POINTER.fullmatch(operand)
        assert pointer, operand
        address = pointer["address"]
        target = self._find_object(address)
        if target == _UNCHECKED:
            return "", operand
        alignment = min(use.alignment, _LARGEST_ALIGNMENT)
        arguments = f"ptr {address}, i64 {use.size}, i32 {use.access.value}, i32 {alignment}"
        if target:
            arguments += f", ptr {target.name}, i64 {target.size}"
        else:
            self._unfollowed_names.add(address)
        self._check_count += 1
        result = f"%manycell.address.{self._check_count}"
        check = f"  {result} = call ptr @{target.hook if target else 'manycell_reach'}({arguments})"
        return check, pointer["start"] + result + pointer["end"]


def _find_uses(instruction: Instruction) -> tuple[list[str], list[_Use]]:
    """Return the operands of an instruction, and those through which it accesses memory."""
    if instruction.opcode == "call":
        return _find_uses_of_call(instruction.body)
    if instruction.opcode not in ("load", "store", "atomicrmw", "cmpxchg"):
        return [], []
    qualifiers = _QUALIFIERS.findall(instruction.body)[0]
    operands = split_operands(instruction.body[len(qualifiers) :])
    access = {
        "load": _Access.READS,
        "store": _Access.WRITES,
        "atomicrmw": _Access.READS | _Access.WRITES | _Access.ATOMIC,
        "cmpxchg": _Access.READS | _Access.WRITES | _Access.ATOMIC | _Access.COMPARES,
    }[instruction.opcode]
    if "atomic " in qualifiers:
        access |= _Access.ATOMIC
    if "volatile " in qualifiers:
        access |= _Access.VOLATILE
    position = 1 if instruction.opcode in ("load", "store") else 0
    size = spell_size(take_type(operands[1 - position]))
    return operands, [_Use(position, size, access, _read_alignment(operands[-1]))]


def _find_uses_of_call(body: str) -> tuple[list[str], list[_Use]]:
    callee = _CALLEE.search(body)
    if not callee:
        return [], []
    arguments = split_operands(body[callee.end() :])
    uses = []
    if callee[1].startswith(("@llvm.memcpy.", "@llvm.memmove.", "@llvm.memset.")):
        size = arguments[2].removeprefix("i64 ").removeprefix("noundef ")
        # The runtime judges a write at the next check, so the source's must come first.
        if not callee[1].startswith("@llvm.memset."):
            uses.append(_Use(1, size, _Access.READS, _read_alignment(arguments[1])))
        uses.append(_Use(0, size, _Access.WRITES, _read_alignment(arguments[0])))
    for position, argument in enumerate(arguments):
        struct = BY_VALUE.search(argument)
        if struct:
            size = spell_size(struct["type"])
            uses.append(_Use(position, size, _Access.READS, _read_alignment(argument)))
    return arguments, uses


def _read_alignment(text: str) -> int:
    alignment = _ALIGNMENT.search(text)
    return int(alignment[1]) if alignment else 1
