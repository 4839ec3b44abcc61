"""Marking each `return` that leaves a function before its end.

A thread that has ended is excused from later barriers, and `if (i >= n) return;` relies on that.
A thread that only goes round a barrier, and so comes to the kernel's end, shows a fault. After
optimisation the two look alike, so the first is marked while the IR still has the source's shape.
"""

import re

from manycell.instruments.llvm_ir import LABEL

_MARK = "  call void @manycell_note_early_return()"
_DECLARATION = "declare void @manycell_note_early_return() nounwind memory(inaccessiblemem: write)"
_JUMP = re.compile(r"  br label %([\w.]+)")
# Where a destructor must run first, clang notes where to go next. 1 stands for the function's end.
_RETURN_AFTER_CLEANUP = "  store i32 1, ptr %cleanup.dest.slot"


def mark_early_returns(lines: list[str]) -> list[str]:
    """Return a module with a call before each early `return` of a function without a result."""
    marked: list[str] = []
    function_start = 0
    for line in lines:
        if line.startswith("define "):
            function_start = len(marked)
        elif line == "}":
            marked[function_start:] = _mark_function(marked[function_start:])
        marked.append(line)
    return [*marked, _DECLARATION]


def _mark_function(lines: list[str]) -> list[str]:
    labels = {}
    last_label = ""
    for number, line in enumerate(lines):
        label = LABEL.match(line)
        if label:
            labels[number] = label[1]
        if line.startswith("  ret void"):
            last_label = list(labels.values())[-1]
    if not last_label:
        return lines

    marked = []
    own_label = ""
    for number, line in enumerate(lines):
        own_label = labels.get(number, own_label)
        jump = _JUMP.match(line)
        # An empty line lies between two blocks.
        next_label = labels.get(number + 2, "")
        if line.startswith(_RETURN_AFTER_CLEANUP):
            marked.append(_MARK)
        elif jump and jump[1] == last_label and next_label != last_label:
            has_work = number - 1 not in labels
            is_jump_over_else = next_label.startswith("if.else") and last_label.startswith("if.end")
            is_end_of_loop = own_label.startswith("for.cond.cleanup")
            if not is_end_of_loop and not (is_jump_over_else and has_work):
                marked.append(_MARK)
        marked.append(line)
    return marked
