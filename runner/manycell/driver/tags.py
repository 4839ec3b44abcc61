"""Telling the code that the driver has compiled from any other.

`bypass` needs a build's environment, which SCons clears, and knows only gcc and clang. So the
driver also tags its own ELF objects, with the section in which a compiler records its options.
Unlike an entry in a log, a tag also comes back from ccache. Where a cell is no more than its
compiler, that compiler's own mark serves as the tag, and the objects stay as they are.
"""

from manycell.driver.command_line import CommandLine
from manycell.driver.orders import DriverOrders

TAG_SECTION = b".GCC.command.line"
FLAGS_BY_FAMILY = {
    "gcc": ("-frecord-gcc-switches",),
    # With gcc's flag, clang would record its whole command line.
    "clang": ("-Xclang", "-record-command-line", "-Xclang", "manycell"),
}
_PREPROCESSED_ENDINGS = (".i", ".ii")
_WITHOUT_MARK = {"-fno-ident", "-Qn"}


def needs_tag(orders: DriverOrders, line: CommandLine) -> bool:
    """Return whether a command compiles C or C++ that could not be told from foreign code."""
    if not orders.tag_flags:
        return False
    if orders.link_log and orders.link_log.own_mark and _WITHOUT_MARK.isdisjoint(line.words):
        return False
    if line.sources or any(name.endswith(_PREPROCESSED_ENDINGS) for name in line.inputs):
        return True
    return any(name in ("c", "c++") for name in line.list_values("-x"))
