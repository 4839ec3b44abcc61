"""Where the driver starts."""

import os
import sys

from manycell.driver.compiling import run_compiler
from manycell.driver.failed_calls import watch_call
from manycell.driver.orders import COMPILER_ROLES, DriverOrders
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
    if orders.work and role in (*COMPILER_ROLES, "nvcc"):
        watch_call(orders.work, arguments)
    if role in COMPILER_ROLES:
        code = run_compiler(orders, role, arguments)
    elif role == "nvcc":
        from manycell.driver.nvcc import run_nvcc

        code = run_nvcc(orders, arguments)
    elif role == "ld":
        from manycell.driver.linker import run_linker

        code = run_linker(orders, arguments)
    else:
        from manycell.driver.utilities import run_utility

        code = run_utility(orders, role, arguments)
    # Python's orderly exit would take as long as all of the above.
    os._exit(code)
