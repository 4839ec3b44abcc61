"""Compiling some sources with more flags. The driver hands its commands to this module.

All trials of flags build in one folder, which keeps each object that they have made. A trial thus
compiles only those sources that it gives other flags than any trial before it.
"""

import hashlib
import json
import os
import shutil
from typing import NamedTuple

from manycell.driver.cl_line import ClCommandLine, spell_for_clang_cl
from manycell.driver.command_line import CommandLine
from manycell.driver.compiling import compile_apart
from manycell.driver.log import name_source
from manycell.driver.spawning import run_tool, run_tool_silently

_OBJECTS = "objects"
"""The folder, in the cell's, that keeps the objects."""
# With these, a compiler writes a second file that the kept object would lack.
_SECOND_OUTPUT_OPTIONS = ("--coverage", "-ftest-coverage", "-gsplit-dwarf", "-save-temps")


class FlagOrders(NamedTuple):
    """What this module is told about a trial, as the JSON in `Additions.delegate_option`."""

    flags: list[str]
    sources: list[str]
    """The sources that get the flags, as the driver's log names them."""
    covers_other_commands: bool
    """Whether links get them too, and so do the sources in any other language than C and C++."""


def run_compiler(compiler: list[str], line: CommandLine, work: str, option: str) -> int:
    """Run a command so that the chosen sources get the flags, and return the exit code."""
    orders = FlagOrders(*json.loads(option))
    # -Werror must not end a build over a warning that the flags bring.
    flags = [*orders.flags, "-w"]
    chosen = [source for source in line.sources if name_source(source, work) in orders.sources]
    if isinstance(line, ClCommandLine):
        added = spell_for_clang_cl(flags) if chosen else []
        return run_tool([*compiler, *added, *line.words])
    if len(line.sources) == 1 and not line.links and line.output:
        command = [*compiler, *line.words, *(flags if chosen else [])]
        return _compile_or_reuse(command, line.output, work)

    if orders.covers_other_commands and chosen == line.sources:
        return run_tool([*compiler, *line.words, *flags])
    return compile_apart(line, chosen, compiler, flags)


def _compile_or_reuse(command: list[str], object_file: str, work: str) -> int:
    """Run a command that compiles one source, unless it has compiled the same text before."""
    if object_file.startswith("/dev/") or any(word in _SECOND_OUTPUT_OPTIONS for word in command):
        return run_tool(command)
    # This also writes any list of dependencies that the command asks for.
    code, _ = run_tool_silently([*command, "-E"])
    if code != 0:
        return run_tool(command)
    with open(object_file, "rb") as preprocessed:
        digest = hashlib.file_digest(preprocessed, "sha256")
    digest.update(ascii([os.getcwd(), command]).encode())
    kept_file = os.path.join(work, _OBJECTS, digest.hexdigest())
    if os.path.exists(kept_file):
        shutil.copyfile(kept_file, object_file)
        return 0

    os.unlink(object_file)
    code = run_tool(command)
    if code == 0:
        os.makedirs(os.path.dirname(kept_file), exist_ok=True)
        # A trial that runs out of time must leave no half of an object.
        os.replace(shutil.copyfile(object_file, f"{kept_file}.{os.getpid()}"), kept_file)
    return code
