"""What the driver does with a call of a compiler."""

import os
import sys

from manycell.driver import line_tables, linking, matrix_flags, tags
from manycell.driver.command_line import CommandLine
from manycell.driver.log import log_compilation
from manycell.driver.orders import Additions, DriverOrders, MatrixFlags, RealTool
from manycell.driver.spawning import become_tool, run_tool


def run_compiler(orders: DriverOrders, role: str, arguments: list[str]) -> int:
    """Run the compiler of a role with the cell's changes, and return its exit code."""
    tool = orders.tools[role]
    line = CommandLine(arguments)
    flags = find_matrix_flags(orders)
    if flags:
        sources = matrix_flags.list_sources(line)
        exempt = matrix_flags.list_exempt_sources(flags, sources)
        if exempt and exempt != sources and line.makes_code:
            driver = sys.orig_argv[: -len(arguments)]
            # clang would warn of the options for the link.
            return compile_apart(line, exempt, driver, ["-Wno-unused-command-line-argument"])
        arguments = matrix_flags.add_matrix_flags(flags, role, arguments, line, orders.work)
        line = CommandLine(arguments)

    if not line.links:
        return _run_with_cell_changes(orders, tool, arguments, line)
    refused_flags = orders.adapter.refused_flags if orders.adapter else ()
    for flag, message in refused_flags:
        if line.has_flag(flag):
            print(f"error: {message}", file=sys.stderr)
            return 1
    outputs = linking.watch_outputs(line)
    code = _run_with_cell_changes(orders, tool, arguments, line)
    if code == 0:
        linking.log_outputs(orders, outputs)
        if orders.adapter:
            linking.adapt_outputs(orders.adapter, outputs, line)
    return code


def find_matrix_flags(orders: DriverOrders) -> MatrixFlags | None:
    """Return the flags that the cell's settings and axes name, if there are any."""
    for additions in orders.additions:
        if additions.matrix_flags:
            return additions.matrix_flags
    return None


def _run_with_cell_changes(
    orders: DriverOrders, tool: RealTool, arguments: list[str], line: CommandLine
) -> int:
    """Log the sources, add the cell's flags, and run the real compiler.

    The compiler replaces this process, unless it links: a link's output needs more work.
    """
    is_on_project = line.makes_code and not line.is_probe
    if is_on_project and orders.work and line.sources:
        log_compilation(line, orders.work)
    _log_link_or_assembly(orders, line)

    compiler = _complete_compiler(orders, tool, line)
    words = [
        *linking.list_first_words(orders, line),
        *_list_added_objects(orders, line),
        *_adapt_build_arguments(orders, arguments, line),
        *list_common_flags(orders),
        *linking.list_last_words(orders, line),
    ]
    if tool.refuses_linker_files:
        words = linking.unwrap_linker_files(words)
    start_tool = run_tool if line.links else become_tool
    if not is_on_project:
        return start_tool([*compiler, *words])

    if line.sources and any(additions.silences_warnings for additions in orders.additions):
        words.append("-w")
    for additions in orders.additions:
        if additions.delegate:
            return call_delegate(additions, compiler, CommandLine(words), orders.work)
    return start_tool([*compiler, *words])


def _log_link_or_assembly(orders: DriverOrders, line: CommandLine) -> None:
    writes_assembly = "-S" in line.words and not line.makes_code
    if not orders.link_log or line.is_probe_link or not (line.links or writes_assembly):
        return
    from manycell.driver import link_log

    if writes_assembly:
        link_log.log_assembly(orders.link_log, line)
    else:
        link_log.log_link(orders.link_log, line, orders.work)


def list_common_flags(orders: DriverOrders) -> list[str]:
    """Return the instruments' flags for every call of a compiler."""
    flags: list[str] = []
    for additions in orders.additions:
        flags += additions.flags
    return flags


def _list_added_objects(orders: DriverOrders, line: CommandLine) -> list[str]:
    words: list[str] = []
    if line.links_usual_binary(orders.bits, orders.triple) and not line.is_probe:
        for additions in orders.additions:
            for file in additions.objects:
                words += ["-Xlinker", file]
    return words


def _complete_compiler(orders: DriverOrders, tool: RealTool, line: CommandLine) -> list[str]:
    """Return the real compiler and the default options, which the build's own may override."""
    compiler = list(tool.command)
    if line_tables.wants_line_flags(line):
        compiler += orders.line_flags
    if line.makes_code and tags.needs_tag(orders, line):
        compiler += tool.tag_flags
    if tool.needs_lld_for_lto and any(word.startswith("-flto") for word in line.words):
        compiler += ["-fuse-ld=lld", "-Qunused-arguments"]
    return compiler


def _adapt_build_arguments(
    orders: DriverOrders, arguments: list[str], line: CommandLine
) -> list[str]:
    """Return the build's arguments without strip options, and with `-l` respelt for Windows."""
    words = line.words
    if orders.line_flags:
        words = line_tables.drop_strip_options(words)
    if line.links and orders.adapter and orders.adapter.wine_script:
        words = linking.respell_libraries(words, line)
    # Unless something has changed, pass on each @FILE as it is, and not its expanded content.
    return arguments if words == line.words else words


def call_delegate(additions: Additions, compiler: list[str], line: CommandLine, work: str) -> int:
    """Hand the command to an instrument's own `run_compiler`, and return its exit code."""
    from importlib import import_module

    delegate = import_module(additions.delegate)
    code: int = delegate.run_compiler(compiler, line, work, additions.delegate_option)
    return code


def compile_apart(
    line: CommandLine, sources: list[str], compiler: list[str], flags: list[str]
) -> int:
    """Compile some of a command's sources one by one, with more flags, and then run the rest."""
    import tempfile

    words = list(line.words)
    with tempfile.TemporaryDirectory() as folder:
        for number, source in enumerate(sources):
            command = [*compiler, *line.isolate_source(source), *flags, "-c"]
            if line.links:
                object_file = os.path.join(folder, f"{number}.o")
                command += ["-o", object_file]
                words[words.index(source)] = object_file
            else:
                words.remove(source)
            code = run_tool(command)
            if code != 0:
                return code
        if sources and not CommandLine(words).inputs:
            return 0
        return run_tool([*compiler, *words])
