"""The rewriter, which makes a module of LLVM's IR record each value that it computes.

This module chooses the functions to trace. function_rewriter.py decides what each instruction
records, and probes.py writes the calls of tracer.c that do so.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from manycell.instruments.tracing import probes
from manycell.instruments.tracing.function_rewriter import FunctionRewriter
from manycell.instruments.tracing.sites import MAX_SITES_PER_UNIT, Site
from manycell.instruments.tracing.unit import TranslationUnit

_MAX_LINES_WITH_TEMPLATES = 120_000
"""In a module of more lines, C++ from outside the project is left as it is, to save time."""
_SITES_PER_LINE = 8
"""A generous estimate of how many sites a line of IR needs."""
_LINES_WITH_PARAMETERS = 40
"""How many lines at the start of a function are searched for its parameters."""

# Matches `#0 !dbg !9` in the first line of a function.
_ATTRIBUTES_AND_DEBUG_NODE = re.compile(r"(?P<attributes>#\d+) .*!dbg (?P<debug_node>!\d+)")
# Matches `#dbg_declare(ptr %3, !16`.
_VARIABLE_NODE = re.compile(r"#dbg_declare\(ptr \S+, (!\d+)")
# Matches the instructions that added calls would break.
_UNTOUCHABLE = re.compile(r"musttail|llvm\.coro|callbr|indirectbr")


class RewrittenModule(NamedTuple):
    """The IR that records its values, and the table of its sites."""

    text: str
    sites: list[Site]


def rewrite_module(
    text: str, unit_number: int, is_project_file: Callable[[str], bool], precision: str = ""
) -> RewrittenModule:
    """Add a call of tracer.c beside each instruction of a module's functions.

    `unit_number` tells this module from the others of the build. `precision` is one of the models
    in precision.py, or empty.
    """
    lines = text.split("\n")
    unit = TranslationUnit(lines, unit_number)
    output: list[str] = []
    function: list[str] = []
    for line in lines:
        if function and line == "}":
            if _should_trace(function, unit, is_project_file):
                function = FunctionRewriter(unit, function, precision).rewrite()
            output += function
            output.append(line)
            function = []
        elif function or line.startswith("define "):
            function.append(line)
        else:
            output.append(line)
    declarations = probes.declare_tracer(site_count=len(unit.sites))
    return RewrittenModule("\n".join(output) + declarations, unit.sites)


def _should_trace(
    function: Sequence[str], unit: TranslationUnit, is_project_file: Callable[[str], bool]
) -> bool:
    header = _ATTRIBUTES_AND_DEBUG_NODE.search(function[0])
    if not header or "naked" in unit.attribute_groups[header["attributes"]]:
        return False
    if any(_UNTOUCHABLE.search(line) for line in function):
        return False
    if _is_called_by_garbage_collector(function, unit):
        return False
    if len(unit.sites) + _SITES_PER_LINE * len(function) >= MAX_SITES_PER_UNIT:
        return False
    # A value is followed through C++'s containers only if those are traced too.
    is_template = " @_Z" in function[0] and " linkonce_odr " in function[0]
    if is_template and unit.line_count < _MAX_LINES_WITH_TEMPLATES:
        return True
    return is_project_file(unit.debug_info.get_declaration(header["debug_node"]).file)


def _is_called_by_garbage_collector(function: Sequence[str], unit: TranslationUnit) -> bool:
    """Return whether a function is a `tp_traverse`. Python calls it at other times in each run."""
    start = "".join(function[:_LINES_WITH_PARAMETERS])
    for node in _VARIABLE_NODE.findall(start):
        variable = unit.debug_info.get_variable(node, is_local=True)
        if variable and variable.type == "visitproc":
            return True
    return False
