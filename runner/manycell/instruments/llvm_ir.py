"""A reader for the text of LLVM's IR.

It parses only as much as the instruments need. tracing/debug_info.py reads the metadata.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

SCALAR_TYPE = r"(?:i\d+|ptr|float|double|x86_fp80|fp128|ppc_fp128)"
"""A pattern for the types of the values that can be traced: numbers and pointers."""
NAME = r'[%@](?:"[^"]*"|[\w.$-]+)'
"""A pattern for a local or a global name, such as `%12`, `@main` or `@"a b"`."""
LABEL = re.compile(r'("[^"]*"|[\w.$-]+):')
"""The start of the line that begins a basic block, such as `12:`."""
CALLEE = re.compile(rf"(?P<prefix>.*?)(?P<name>{NAME})\(")
"""A call or a definition up to the bracket that opens its arguments, such as `i32 @puts(`."""

# Matches `inttoptr (i64 -1 to ptr)`.
_CONSTANT_EXPRESSION = r"(?:getelementptr|inttoptr|ptrtoint|trunc|add|sub|xor) [\w ]*\(.*\)"
# Matches `ptr noundef align 4 %19`: a type, any attributes, and a value.
_SCALAR_OPERAND = re.compile(
    rf"(?P<type>{SCALAR_TYPE}) (?!addrspace)(?:.*? )??(?P<text>{_CONSTANT_EXPRESSION}|{NAME}|\S+)"
)
# Matches `  %9 = add nsw i32 %8, %7, !dbg !31`.
_INSTRUCTION = re.compile(
    rf"  (?:(?P<result>{NAME}) = )?(?:(?:no)?tail )?"
    r"(?P<opcode>\w+) ?(?P<body>.*?)(?P<metadata>(?:, !\S+ !\d+)*)"
)
# Matches `!dbg !31`.
_ATTACHMENT = re.compile(r"!(\S+) (!\d+)")
# Matches a bracket or a comma. It also matches a whole quoted name, to hide those inside that.
_PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>,]')
_OPENING_BRACKETS = frozenset("([{<")
_CLOSING_BRACKETS = frozenset(")]}>")
# Matches the words before the first type, such as `nuw nsw ` in `nuw nsw i32 %8, %7`.
_LEADING_FLAGS = re.compile(r"\A(?:(?!ptr |float |double )[a-z]+ )*")
# Matches `label %12`, unless only an exception leads there.
_JUMP_TARGET = re.compile(rf"(?<!unwind )label ({NAME})")
# Matches a line break inside an instruction. A line such as `    #dbg_declare(…)` is not one.
_CONTINUATION = re.compile(r"\n(?= {4}[^#]|  \])\s*")


class Operand(NamedTuple):
    """A number or a pointer that an instruction takes or gives."""

    type: str
    text: str
    """A name such as "%3", or a constant."""


class Instruction(NamedTuple):
    """The parts of a line such as `%9 = add nsw i32 %8, %7, !dbg !31`."""

    result: str
    """The name that it defines, here "%9". It is empty if there is none."""
    opcode: str
    body: str
    """The flags and the operands, here "nsw i32 %8, %7"."""
    metadata: dict[str, str]
    """The nodes that are attached to it, here {"dbg": "!31"}."""


def parse_instruction(line: str) -> Instruction | None:
    """Return the parts of an instruction, or None for any other line."""
    match = _INSTRUCTION.fullmatch(line)
    if not match:
        return None
    metadata = dict(_ATTACHMENT.findall(match["metadata"]))
    return Instruction(match["result"] or "", match["opcode"], match["body"], metadata)


def parse_scalar(text: str) -> Operand | None:
    """Return the type and the value of an operand, or None for a vector or a struct."""
    match = _SCALAR_OPERAND.fullmatch(text)
    if not match:
        return None
    return Operand(match["type"], match["text"])


def parse_arguments(text: str) -> list[Operand | None]:
    """Return the arguments that follow an opening bracket, with None for each that is no scalar."""
    return [parse_scalar(argument) for argument in split_operands(text)]


def split_operands(text: str) -> list[str]:
    """Split a text at the commas outside any bracket, and stop at a bracket that was not opened."""
    operands = []
    start = 0
    end = len(text)
    depth = 0
    for mark in _PUNCTUATION.finditer(text):
        if mark[0] in _OPENING_BRACKETS:
            depth += 1
        elif mark[0] in _CLOSING_BRACKETS:
            depth -= 1
        if depth < 0:
            end = mark.start()
            break
        if mark[0] == "," and depth == 0:
            operands.append(text[start : mark.start()].strip())
            start = mark.end()
    operands.append(text[start:end].strip())
    return operands


def strip_flags(body: str) -> str:
    """Return the body of an instruction from its first type on."""
    return _LEADING_FLAGS.sub("", body)


def join_continued_lines(lines: Sequence[str]) -> list[str]:
    """Put each instruction on one line. clang spreads an `invoke` and a `switch` over several."""
    return _CONTINUATION.sub(" ", "\n".join(lines)).split("\n")


@dataclass
class _BasicBlock:
    label: str = ""
    targets: list[str] = field(default_factory=list)
    """The labels of the blocks that it may jump to."""
    returns: bool = False


def find_post_dominators(body: Sequence[str]) -> list[int]:
    """Return, for each basic block, the blocks that every path from it to a `ret` leads through.

    The blocks are numbered in their order, and each answer is a bit mask of those numbers. A path
    that never returns, such as one to `abort`, does not count.
    """
    blocks = _split_into_blocks(body)
    numbers = {block.label: number for number, block in enumerate(blocks)}
    all_blocks = (1 << len(blocks)) - 1
    masks = [0 if block.returns else all_blocks for block in blocks]
    # The usual fixed point: a block is followed by whatever all of its successors are or lead to.
    while True:
        previous_masks = masks.copy()
        for number in reversed(range(len(blocks))):
            successors = [numbers[label] for label in blocks[number].targets if label in numbers]
            if not successors:
                continue
            common = all_blocks
            for successor in successors:
                common &= masks[successor] | (1 << successor)
            masks[number] = common
        if masks == previous_masks:
            return masks


def _split_into_blocks(body: Sequence[str]) -> list[_BasicBlock]:
    blocks = [_BasicBlock()]
    for line in body:
        label = LABEL.match(line)
        if label:
            blocks.append(_BasicBlock(f"%{label[1]}"))
        elif line.startswith("  ret "):
            blocks[-1].returns = True
        else:
            blocks[-1].targets += _JUMP_TARGET.findall(line)
    return blocks
