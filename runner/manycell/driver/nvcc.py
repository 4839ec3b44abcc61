"""What the driver does with a call of nvcc.

The matrix's flags are in a variable that nvcc reads, so they arrive by whichever path a build calls
it. The driver takes them out for exempt sources, and puts them back if the build has replaced them.
"""

import os

from manycell.driver import matrix_flags
from manycell.driver.command_line import CommandLine
from manycell.driver.orders import DriverOrders, NvccFlags
from manycell.driver.spawning import become_tool

FLAGS_VARIABLE = "NVCC_APPEND_FLAGS"


def run_nvcc(orders: DriverOrders, arguments: list[str]) -> int:
    """Run the real nvcc with the matrix's flags, unless all of its sources are exempt."""
    variables = {}
    for additions in orders.additions:
        if additions.nvcc_flags:
            variables[FLAGS_VARIABLE] = _choose_flags(additions.nvcc_flags, CommandLine(arguments))
    return become_tool([*orders.tools["nvcc"].command, *arguments], variables)


def _choose_flags(flags: NvccFlags, line: CommandLine) -> str:
    padded = f" {os.environ.get(FLAGS_VARIABLE, '')} "
    before, _, after = padded.rpartition(f" {flags.text} ")
    parts = [before, after]
    sources = matrix_flags.list_sources(line)
    if not sources or matrix_flags.list_exempt_sources(flags, sources) != sources:
        parts.append(flags.text)
    return " ".join(parts).strip()
