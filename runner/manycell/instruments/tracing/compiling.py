"""Compiling the project's sources with tracing. The driver hands its commands to this module.

clang only turns each source into an object, with the headers that the cell's compiler would see.
All else, such as a configure step's probes and each link, is the work of the cell's compiler.
"""

import json
import os
import tempfile
from typing import NamedTuple, TextIO

from manycell.driver.command_line import CommandLine, pair_with_previous
from manycell.driver.log import append_lines
from manycell.driver.spawning import run_tool, run_tool_silently
from manycell.instruments.clang_options import run_without_refused_options
from manycell.instruments.tracing.rewriter import rewrite_module

SITES = "sites"
"""The folder, in the cell's, that gets a table of the traced places for each compiled source."""
UNTRACED_LOG = "untraced.log"
"""The file, in the cell's folder, that lists the sources which clang could not compile."""

# -O1 makes clang say which types may alias, and the next option keeps it from optimising.
_TO_IR = [
    *("-S", "-emit-llvm", "-gdwarf-4", "-gcolumn-info", "-O1", "-Xclang", "-disable-llvm-passes"),
    *("-fno-fast-math", "-Xclang", "-disable-lifetime-markers", "-fno-openmp"),
    *("-U__OPTIMIZE__", "-U_FORTIFY_SOURCE", "-D__NO_INLINE__", "-ffp-contract=off"),
    *("-g", "-fno-lto", "-fno-sanitize=all", "-Wno-everything", "-Qunused-arguments"),
]
# The cell's linker may be older than what clang assumes.
_FROM_IR = ["-c", "-O0", "-fno-lto", "-fno-addrsig", "-gz=none", "-w", "-Qunused-arguments"]
_CXX_ENDINGS = (".cc", ".cpp", ".cxx", ".c++", ".C")


class TracingOrders(NamedTuple):
    """What this module is told about a cell, as the JSON in `Additions.delegate_option`."""

    clang: list[str]
    """The command of the clang that can trace, aimed at the cell's platform."""
    c_includes: list[str]
    """The options that give it the cell's headers for C."""
    cxx_includes: list[str]
    cxx_compiler: list[str]
    """The start of the command of the cell's C++ compiler, which takes any source for C++."""
    precision: str


def run_compiler(compiler: list[str], line: CommandLine, work: str, option: str) -> int:
    """Run a command with each source replaced by a traced object, and return the exit code."""
    orders = TracingOrders(*json.loads(option))
    words = list(line.words)
    with tempfile.TemporaryDirectory() as folder:
        for number, source in enumerate(line.sources):
            object_file = os.path.join(folder, f"{number}.o")
            if not line.links:
                stem = os.path.splitext(os.path.basename(source))[0]
                object_file = line.output or f"{stem}.o"
            is_cxx = _is_cxx(source, line, compiler, orders)
            if not _compile_traced(source, object_file, line, is_cxx, work, orders):
                append_lines(os.path.join(work, UNTRACED_LOG), [ascii(os.path.abspath(source))])
            elif line.links:
                index = words.index(source)
                words[index : index + 1] = _name_object(object_file, line)
            else:
                words.remove(source)

        rest = CommandLine(words)
        # With -c and -o, a command has only one source.
        has_other_inputs = rest.sources or (rest.inputs and not line.output)
        if line.sources and not line.links and not has_other_inputs:
            return 0
        return run_tool([*compiler, *words])


def _name_object(object_file: str, line: CommandLine) -> list[str]:
    """Return the words for an object among sources, whose language the command may name."""
    languages = line.list_values("-x")
    if not languages:
        return [object_file]
    return ["-x", "none", object_file, "-x", languages[-1]]


def _is_cxx(source: str, line: CommandLine, compiler: list[str], orders: TracingOrders) -> bool:
    languages = line.list_values("-x")
    if languages and languages[-1] != "none":
        return "++" in languages[-1]
    is_called_as_cxx = compiler[: len(orders.cxx_compiler)] == orders.cxx_compiler
    return source.endswith(_CXX_ENDINGS) or (is_called_as_cxx and bool(orders.cxx_compiler))


def _compile_traced(
    source: str, object_file: str, line: CommandLine, is_cxx: bool, work: str, orders: TracingOrders
) -> bool:
    """Make a traced object from a source, and return whether clang could."""
    includes = orders.cxx_includes if is_cxx else orders.c_includes
    language = ["-x", "c++" if is_cxx else "c"]
    options = [
        word
        for previous, word in pair_with_previous(line.isolate_source(source))
        if word != source and previous != "-x" and not word.startswith("-x")
    ]
    with tempfile.TemporaryDirectory() as folder:
        ir_file = os.path.join(folder, "source.ll")
        dependencies = _list_dependency_options(line, object_file)
        to_ir = [*includes, *_TO_IR, *dependencies, *language, source, "-o", ir_file]
        code, _, options = run_without_refused_options(orders.clang, options, to_ir)
        if code != 0:
            return False

        table_file = _rewrite_file(ir_file, work, orders.precision)
        from_ir = [*_drop_dependency_options(options), *_FROM_IR, ir_file, "-o", object_file]
        code, _ = run_tool_silently([*orders.clang, *from_ir])
        if code != 0:
            os.truncate(table_file, 0)
        return code == 0


def _list_dependency_options(line: CommandLine, object_file: str) -> list[str]:
    """Return the options that name a list of dependencies after the object, and not the IR."""
    if "-MD" not in line.words and "-MMD" not in line.words:
        return []
    options = []
    if not line.list_values("-MF"):
        options += ["-MF", f"{os.path.splitext(object_file)[0]}.d"]
    if not line.list_values("-MT") and not line.list_values("-MQ"):
        options += ["-MQ", object_file]
    return options


def _drop_dependency_options(options: list[str]) -> list[str]:
    return [
        word
        for previous, word in pair_with_previous(options)
        if not word.startswith("-M") and previous not in ("-MF", "-MT", "-MQ")
    ]


def _rewrite_file(ir_file: str, work: str, precision: str) -> str:
    """Add the probes to a file of IR, and return the path of its table of sites."""

    def is_projects_file(name: str) -> bool:
        return name.startswith(work) and "site-packages" not in name

    unit, table = _claim_unit(os.path.join(work, SITES))
    with table, open(ir_file, "r+", encoding="utf-8") as ir:
        text, sites = rewrite_module(ir.read(), unit, is_projects_file, precision)
        table.write(json.dumps(sites))
        ir.seek(0)
        ir.write(text)
    return table.name


def _claim_unit(folder: str) -> tuple[int, TextIO]:
    """Return a number that no other compiler has taken, and the open file for its table."""
    os.makedirs(folder, exist_ok=True)
    unit = len(os.listdir(folder))
    while True:
        unit += 1
        try:
            return unit, open(os.path.join(folder, f"{unit}.json"), "x", encoding="utf-8")
        except FileExistsError:
            continue
