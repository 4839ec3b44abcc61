"""What the driver does with a call of nm in a 32-bit clang-cl cell."""

import re
import sys

from manycell.driver.orders import DriverOrders
from manycell.driver.spawning import become_tool, read_tool_output

_CMAKES_QUESTION = ["--no-weak", "--defined-only", "--format=posix"]
"""With these options, CMake on Linux asks nm what to export for WINDOWS_EXPORT_ALL_SYMBOLS."""
# Matches a C function's name at 32 bits: `_name`, or `_name@8` for one that is __stdcall.
_DECORATED_NAME = re.compile(rb"^_([^\s@]+)(?:@\d+)?", re.MULTILINE)


def run_nm(orders: DriverOrders, arguments: list[str]) -> int:
    """Run nm, and return its exit code. CMake gets the names as a .def file must have them."""
    command = [*orders.tools["nm"].command, *arguments]
    if arguments[:-1] != _CMAKES_QUESTION:
        return become_tool(command)
    # CMake takes the decoration off only on Windows, and the linker would add it once more.
    sys.stdout.buffer.write(_DECORATED_NAME.sub(rb"\1", read_tool_output(command)))
    sys.stdout.flush()
    return 0
