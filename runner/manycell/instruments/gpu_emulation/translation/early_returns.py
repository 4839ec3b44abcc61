"""Marking each `return` with which a thread may leave a barrier behind.

A thread that has ended is excused from later barriers, and `if (i >= n) return;` relies on that.
A thread that only goes round a barrier, and so comes to the kernel's end, shows a fault. In the IR
the two look alike, so this looks at the word of the source that each jump stands for.
"""

import os
import re
from functools import cache

from manycell.instruments.gpu_emulation.translation.spelling import (
    FUNCTION_START,
    find_reachable,
    list_references,
    rewrite_functions,
    unescape,
)
from manycell.instruments.llvm_ir import LABEL

_MARK = "  call void @manycell_note_early_return()"
_DECLARATION = "declare void @manycell_note_early_return() nounwind memory(inaccessiblemem: write)"
_MAY_BE_BARRIER = re.compile(r"@(?:nvvm_bar(?!_warp)|manycell_asm_)")
_JUMP = re.compile(r"  (?:br label %(?P<target>[\w.]+)|ret .*?), !dbg (?P<location>!\d+)")
# Where a destructor must run first, clang notes where to go next. 1 stands for the function's end.
_RETURN_AFTER_CLEANUP = "  store i32 1, ptr %cleanup.dest.slot"
# A function ends in such a block only if a `return` is the one way out of a loop.
_BRANCHES = ("if.then", "if.else", "sw.bb", "sw.default")
_OTHER_STATEMENTS = {"", "break", "continue", "do", "else", "for", "goto", "if", "switch", "while"}
_PLACE = re.compile(r"line: (\d+), column: (\d+), scope: (!\d+)")
_FILE_OF_SCOPE = re.compile(r"\bfile: (!\d+)")
_FILE = re.compile(r'filename: "([^"]*)", directory: "([^"]*)"')


def mark_early_returns(lines: list[str]) -> list[str]:
    """Return a module with a call before each `return` of the functions that reach a barrier."""
    nodes = dict(line.split(" = ", 1) for line in lines if line.startswith("!"))
    references = list_references(lines)
    callers: dict[str, set[str]] = {}
    for caller, names in references.items():
        for name in names:
            callee = "barrier" if _MAY_BE_BARRIER.match(name) else name
            callers.setdefault(callee, set()).add(caller)
    with_barrier = find_reachable("barrier", callers)

    def mark_if_needed(function_lines: list[str]) -> list[str]:
        start = FUNCTION_START.fullmatch(function_lines[0])
        if start and start["name"] in with_barrier:
            return _mark_function(function_lines, nodes)
        return function_lines

    return [*rewrite_functions(lines, mark_if_needed), _DECLARATION]


def _mark_function(lines: list[str], nodes: dict[str, str]) -> list[str]:
    labels = []
    label = ""
    for line in lines:
        block_start = LABEL.match(line)
        label = block_start[1] if block_start else label
        labels.append(label)
    last_labels = {
        label for label, line in zip(labels, lines, strict=True) if line.startswith("  ret ")
    }

    returns = []
    for number, line in enumerate(lines):
        jump = _JUMP.match(line)
        if not jump:
            continue
        word = _read_word(jump["location"], nodes)
        # Any other word may be a macro with a `return` in it.
        may_be_macro = (
            word not in _OTHER_STATEMENTS and (jump["target"] or labels[number]) in last_labels
        )
        is_in_branch = not jump["target"] and labels[number].startswith(_BRANCHES)
        is_after_cleanup = lines[number - 1].startswith(_RETURN_AFTER_CLEANUP)
        if word == "return" or may_be_macro or is_in_branch or is_after_cleanup:
            returns.append(number)
    # Each thread that goes through a function with a result takes its last `return`.
    if not any(line.startswith("  ret void") for line in lines):
        returns = returns[:-1]

    marked = []
    for number, line in enumerate(lines):
        marked += [_MARK, line] if number in returns else [line]
    return marked


def _read_word(location: str, nodes: dict[str, str]) -> str:
    """Return the word that starts at a place in the source. If that is unreadable, "unknown"."""
    place = _PLACE.search(nodes[location])
    if not place:
        return ""
    line_number, column, scope = place.groups()
    name, folder = _FILE.findall(nodes[_FILE_OF_SCOPE.findall(nodes[scope])[0]])[0]
    try:
        line = _read_lines(os.path.join(unescape(folder), unescape(name)))[int(line_number) - 1]
    except (OSError, IndexError):
        return "unknown"
    return re.split(r"\W", line[int(column) - 1 :].decode("latin-1"))[0]


@cache
def _read_lines(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.read().splitlines()
