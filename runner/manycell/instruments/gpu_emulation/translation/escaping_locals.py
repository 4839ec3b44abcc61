"""Telling the runtime of each local variable whose address goes where `accesses` cannot follow.

The runtime checks each access to a stack that has no known object against these.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from manycell.instruments.gpu_emulation.translation.spelling import (
    BY_VALUE,
    FUNCTION_START,
    spell_size,
)
from manycell.instruments.llvm_ir import LABEL, NAME, parse_instruction, split_operands

DECLARATION = "declare void @manycell_add_local(ptr, i64, i64)"

# An overrun must not land in the next variable.
_NARROWEST_GAP = 64
_LIFETIME_MARK = re.compile(rf"(?P<function>@llvm\.lifetime\.[\w.]+)\(.* (?P<name>{NAME})\)")


class _PaddedVariable(NamedTuple):
    """The lines for a variable that has a gap on each side."""

    whole: str
    """The name of its memory together with the gaps."""
    definition: list[str]
    announcement: str


def announce_locals(lines: list[str], names: Collection[str]) -> list[str]:
    """Return a function that tells the runtime of these variables, and of arrays from `alloca`."""
    start = FUNCTION_START.fullmatch(lines[0])
    assert start
    body_start = 2 if LABEL.match(lines[1]) else 1
    announced = lines[:body_start]
    for parameter in split_operands(start["parameters"]):
        name = parameter.rpartition(" ")[2]
        struct = BY_VALUE.search(parameter)
        if struct and name in names:
            announced.append(_spell_announcement(name, spell_size(struct["type"]), gap=0))

    marks = [_LIFETIME_MARK.search(line) for line in lines]
    marked_names = {mark["name"] for mark in marks if mark}
    padded: dict[str, _PaddedVariable] = {}
    for number, line in enumerate(lines[body_start:], body_start):
        mark = marks[number]
        instruction = parse_instruction(line) if " = alloca " in line else None
        if mark and mark["name"] in padded:
            variable = padded[mark["name"]]
            announced.append(f"  call void {mark['function']}(i64 -1, ptr {variable.whole})")
            # Variables that do not live at the same time may have the same place.
            if ".start." in mark["function"]:
                announced.append(variable.announcement)
        elif instruction:
            name = instruction.result
            type_, *counts, alignment = split_operands(instruction.body)
            if counts:
                announced += [line, *_announce_array(name, type_, counts[0], number)]
            elif name in names:
                padded[name] = _pad_variable(name, type_, alignment, number)
                announced += padded[name].definition
                if name not in marked_names:
                    announced.append(padded[name].announcement)
            else:
                announced.append(line)
        else:
            announced.append(line)
    return announced


def _pad_variable(name: str, type_: str, alignment: str, number: int) -> _PaddedVariable:
    gap = max(_NARROWEST_GAP, int(alignment.removeprefix("align ")))
    whole = f"%manycell.padded.{number}"
    definition = [
        f"  {whole} = alloca {{ [{gap} x i8], {type_}, [{gap} x i8] }}, {alignment}",
        f"  {name} = getelementptr i8, ptr {whole}, i64 {gap}",
    ]
    return _PaddedVariable(whole, definition, _spell_announcement(name, spell_size(type_), gap))


def _announce_array(name: str, element_type: str, count: str, number: int) -> list[str]:
    end = f"%manycell.end.{number}"
    size = f"%manycell.size.{number}"
    return [
        f"  {end} = getelementptr {element_type}, ptr null, {count}",
        f"  {size} = ptrtoint ptr {end} to i64",
        _spell_announcement(name, size, gap=0),
    ]


def _spell_announcement(name: str, size: str, gap: int) -> str:
    return f"  call void @manycell_add_local(ptr {name}, i64 {size}, i64 {gap})"
