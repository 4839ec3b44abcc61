"""What the driver does with a call of clang-cl or of lld-link.

clang-cl is made to link through the stub of lld-link, so only that one deals with links.
"""

import os
import sys

from manycell.driver import linking, matrix_flags, tags
from manycell.driver.cl_line import (
    ClCommandLine,
    LinkCommandLine,
    get_option_name,
    spell_for_clang_cl,
)
from manycell.driver.compiling import call_delegate, find_matrix_flags, list_common_flags
from manycell.driver.failed_calls import watch_call
from manycell.driver.log import log_compilation
from manycell.driver.orders import LINKER_ROLE, DriverOrders
from manycell.driver.spawning import become_tool, run_tool

# DWARF, unlike a PDB file, stays in the binary wherever that is copied. These are options of the
# compiler proper, since with -g clang-cl would also change how it links.
_DWARF = ("-Xclang", "-dwarf-version=4")
_ONLY_LINES = ("-Xclang", "-debug-info-kind=line-tables-only")
LINE_TABLE_OPTIONS = (*_DWARF, *_ONLY_LINES)
# cl names its OpenMP library in each object, and clang-cl does not.
_OPENMP_LIBRARY = ("-Xclang", "--dependent-lib=libomp")


def run_cl_tool(orders: DriverOrders, role: str, arguments: list[str]) -> int:
    """Run the compiler or the linker with the cell's changes, and return its exit code."""
    line = LinkCommandLine(arguments) if role == LINKER_ROLE else ClCommandLine(arguments)
    if orders.work:
        watch_call(orders.work, line)
    if isinstance(line, LinkCommandLine):
        return _run_linker(orders, arguments, line)
    return _run_compiler(orders, line)


def _run_compiler(orders: DriverOrders, line: ClCommandLine) -> int:
    tool = orders.tools["c"]
    first, last = _list_matrix_flags(orders, line)
    options = [*first, *line.options, *last]
    if tool.lacks_debug_runtime:
        options = list(map(choose_release_runtime, options))
    is_on_project = bool(line.sources) and line.makes_code and not line.is_probe
    if is_on_project and orders.work:
        log_compilation(ClCommandLine([*options, "--", *line.files]), orders.work)
    if line.sources and line.makes_code:
        options += spell_for_clang_cl(list_common_flags(orders))
        options += _list_object_options(orders, ClCommandLine([*options, "--", *line.files]))
    if line.links:
        options += ["-fuse-ld=lld", f"/clang:-B{os.path.dirname(sys.argv[0])}"]
        for word in line.linker_words:
            options += spell_for_clang_cl(["-Xlinker", word])

    files = ["--", *line.files] if line.files else []
    for additions in orders.additions if is_on_project else ():
        if additions.silences_warnings:
            options.append("-w")
        if additions.delegate:
            complete = ClCommandLine([*options, *files])
            return call_delegate(additions, list(tool.command), complete, orders.work)
    return become_tool([*tool.command, *options, *files])


def _list_matrix_flags(orders: DriverOrders, line: ClCommandLine) -> tuple[list[str], list[str]]:
    """Return the matrix's flags that go before the build's own, and those that go after them."""
    flags = find_matrix_flags(orders)
    if not flags or matrix_flags.list_exempt_sources(flags, line.sources) == line.sources:
        return [], []
    first: list[str] = []
    last: list[str] = []
    for language in sorted(set(line.languages.values())):
        sorted_flags = flags.by_language[language]
        last += sorted_flags.deciding
        if matrix_flags.wants_warnings(line, line.sources, orders.work):
            first += sorted_flags.warnings
            last += sorted_flags.silencers
    return first, last


def choose_release_runtime(word: str) -> str:
    """Return /MD for /MDd, and so on, and any other word as it is."""
    return word.removesuffix("d") if get_option_name(word) in ("MDd", "MTd", "LDd") else word


def _list_object_options(orders: DriverOrders, line: ClCommandLine) -> list[str]:
    options = list(_DWARF)
    if not line.has_option("Z7", "Zi", "ZI", "g", "clang:-g"):
        options += _ONLY_LINES
    if tags.needs_tag(orders, line):
        options += orders.tools["c"].tag_flags
    if line.has_option("openmp", "openmp:experimental", "openmp:llvm"):
        options += _OPENMP_LIBRARY
    return options


def _run_linker(orders: DriverOrders, arguments: list[str], line: LinkCommandLine) -> int:
    program, *sdk_options = orders.tools[LINKER_ROLE].command
    if not line.links:
        return become_tool([program, *arguments, *([] if line.inputs else sdk_options)])

    words = list(arguments)
    flags = find_matrix_flags(orders)
    if flags:
        words += flags.for_links.deciding
    if not line.is_probe_link:
        for additions in orders.additions:
            words += additions.objects
            words += [word for word in additions.link_last if word != "-Xlinker"]
        if orders.link_log:
            from manycell.driver import link_log

            link_log.log_link(orders.link_log, line, orders.work)

    outputs = linking.watch_outputs(line)
    # The build's own folders of libraries come before the SDK's.
    code = run_tool([program, *_keep_lines(words), *sdk_options])
    if code == 0:
        linking.log_outputs(orders, outputs)
        if orders.adapter:
            linking.adapt_outputs(orders.adapter, outputs, line)
    return code


def _keep_lines(words: list[str]) -> list[str]:
    """Return a link's words, changed so that the binary gets the objects' DWARF."""
    kinds = LinkCommandLine(words).list_values("debug")
    if kinds and kinds[-1].lower() != "none":
        return [*words, "/debug:full,dwarf"]
    # These are the defaults only without /debug.
    return ["/opt:ref", "/opt:icf", *words, "/debug:dwarf"]
