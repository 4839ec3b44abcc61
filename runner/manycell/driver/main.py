"""Where the driver starts."""

import os
import sys

from manycell.driver.command_line import CommandLine
from manycell.driver.compiling import run_compiler
from manycell.driver.failed_calls import watch_call
from manycell.driver.orders import COMPILER_ROLES, LINKER_ROLE, DriverOrders
from manycell.driver.spawning import restore_signals


def run_driver(orders: DriverOrders) -> None:
    """Stand in for one tool, and exit with its exit code.

    The stub's arguments are the tool's role, the caller's LC_CTYPE, and the caller's arguments.
    """
    restore_signals()
    role, callers_ctype, *arguments = sys.argv[1:]
    # In the C locale Python sets this variable, and gcc would then print other quotation marks.
    if not callers_ctype:
        os.environ.pop("LC_CTYPE", None)
    else:
        os.environ["LC_CTYPE"] = callers_ctype
    # Python's orderly exit would take as long as all the rest.
    os._exit(_run_tool_of_role(orders, role, arguments))


def _run_tool_of_role(orders: DriverOrders, role: str, arguments: list[str]) -> int:
    if orders.stands_in_for_cl and role in (*COMPILER_ROLES, LINKER_ROLE):
        from manycell.driver.cl_tools import run_cl_tool

        return run_cl_tool(orders, role, arguments)
    if orders.decorates_names and role == "nm":
        from manycell.driver.cl_nm import run_nm

        return run_nm(orders, arguments)
    if orders.work and role in (*COMPILER_ROLES, "nvcc"):
        watch_call(orders.work, CommandLine(arguments))
    if role in COMPILER_ROLES:
        return run_compiler(orders, role, arguments)
    if role == "nvcc":
        from manycell.driver.nvcc import run_nvcc

        return run_nvcc(orders, arguments)
    if role == "ld":
        from manycell.driver.linker import run_linker

        return run_linker(orders, arguments)
    from manycell.driver.utilities import run_utility

    return run_utility(orders, role, arguments)
