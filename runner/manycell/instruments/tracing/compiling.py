"""Compiling the project's sources with tracing. The driver hands its commands to this module."""

import json
import os
import tempfile
from typing import TextIO

from manycell.driver.command_line import CommandLine, pair_with_previous
from manycell.driver.spawning import run_tool
from manycell.instruments.tracing.rewriter import rewrite_module

SITES = "sites"
"""The folder, in the cell's, that gets a table of the traced places for each compiled source."""

# -O1 makes clang say which types may alias, and the next option keeps it from optimising.
_TO_IR = [
    *("-S", "-emit-llvm", "-gdwarf-4", "-gcolumn-info", "-O1", "-Xclang", "-disable-llvm-passes"),
    *("-fno-fast-math", "-Xclang", "-disable-lifetime-markers"),
    *("-U__OPTIMIZE__", "-U_FORTIFY_SOURCE", "-D__NO_INLINE__", "-ffp-contract=off"),
    *("-g", "-fno-lto", "-fno-sanitize=all", "-Wno-everything", "-Qunused-arguments"),
]
_FROM_IR = ["-O0", "-fno-lto", "-w", "-Qunused-arguments"]


def run_compiler(compiler: list[str], line: CommandLine, work: str, precision: str) -> int:
    """Run a command with each source replaced by its rewritten IR, and return the exit code."""
    with tempfile.TemporaryDirectory() as folder:
        ir_files = {}
        for number, source in enumerate(line.sources):
            # Without -o, the object file is named after its input.
            stem = os.path.splitext(os.path.basename(source))[0]
            ir_file = os.path.join(folder, str(number), f"{stem}.ll")
            os.mkdir(os.path.dirname(ir_file))
            code = run_tool([*compiler, *line.isolate_source(source), *_TO_IR, "-o", ir_file])
            if code != 0:
                return code
            _rewrite_file(ir_file, work, precision)
            ir_files[source] = ir_file
        return run_tool([*compiler, *_replace_sources(line, ir_files)])


def _replace_sources(line: CommandLine, ir_files: dict[str, str]) -> list[str]:
    words = []
    for previous, word in pair_with_previous(line.words):
        names_language = previous == "-x" or word.startswith("-x")
        if not (ir_files and names_language):
            words.append(ir_files.get(word, word))
    words += _FROM_IR
    # lld would refuse a version script that GNU ld takes.
    if any("version-script" in word for word in line.words):
        words.append("-Wl,--undefined-version")
    return words


def _rewrite_file(ir_file: str, work: str, precision: str) -> None:
    def is_projects_file(name: str) -> bool:
        return name.startswith(work) and "site-packages" not in name

    unit, table = _claim_unit(os.path.join(work, SITES))
    with table, open(ir_file, "r+", encoding="utf-8") as ir:
        text, sites = rewrite_module(ir.read(), unit, is_projects_file, precision)
        json.dump(sites, table)
        ir.seek(0)
        ir.write(text)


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
