"""Telling the code that the driver has compiled from any other.

`bypass` needs a build's environment, which SCons clears, and knows only gcc and clang. So the
driver also tags its own objects, with a text among the recorded options or the local symbols.
Unlike an entry in a log, a tag also comes back from ccache. Where a cell is no more than its
compiler, that compiler's own mark serves as the tag, and the objects stay as they are.
"""

from manycell.driver.command_line import FORTRAN_ENDINGS, CommandLine
from manycell.driver.orders import DriverOrders

TAG = "manycell_tag"
HELPER_TAG = f"{TAG}_of_helper"
"""The tag of the compilers that cells share, as for generators. A search for TAG finds it too."""
SCRIPT_NAME = ".tag.ld"
SCRIPT = "SECTIONS { .GCC.command.line 0 : { *(.GCC.command.line) } }\n"
"""The linker script that gives the tag's section a place."""

_OTHER_SOURCE_ENDINGS = (".i", ".ii", *FORTRAN_ENDINGS)
_LANGUAGES = ("c", "c++", "f77", "f77-cpp-input", "f95", "f95-cpp-input")
_DEFINE_SYMBOL = "-Wa,--defsym,"
_WITHOUT_MARK = {"-fno-ident", "-Qn"}


def list_tag_flags(family: str, binary_format: str, tag: str) -> tuple[str, ...]:
    """Return the flags with which a compiler puts a tag into an object. Mach-O gets none."""
    by_format: dict[str, tuple[str, ...]]
    if family == "clang":
        by_format = {
            # With gcc's flag, clang would record its whole command line.
            "ELF": ("-Xclang", "-record-command-line", "-Xclang", tag),
            # The tag follows clang's mark, which is in the debug information or nowhere.
            "PE": ("-Xclang", "-dwarf-debug-flags", "-Xclang", tag),
        }
    else:
        by_format = {
            # The second flag only has the tag recorded, since no function has such a name.
            "ELF": ("-frecord-gcc-switches", f"-finstrument-functions-exclude-function-list={tag}"),
            "PE": (f"{_DEFINE_SYMBOL}{tag}=0",),
        }
    return by_format.get(binary_format, ())


def needs_tag(orders: DriverOrders, line: CommandLine) -> bool:
    """Return whether a command compiles code that could not be told from foreign code."""
    if orders.link_log and orders.link_log.own_mark and _WITHOUT_MARK.isdisjoint(line.words):
        return False
    if line.sources or any(name.endswith(_OTHER_SOURCE_ENDINGS) for name in line.inputs):
        return True
    return any(name in _LANGUAGES for name in line.list_values("-x"))


def list_strip_options(orders: DriverOrders, arguments: list[str]) -> list[str]:
    """Return the options with which `strip` keeps a tag that is a local symbol."""
    is_symbol = any(flag.startswith(_DEFINE_SYMBOL) for flag in orders.tools["c"].tag_flags)
    drops_local_symbols = "-x" in arguments or "--discard-all" in arguments
    return [f"--keep-symbol={TAG}"] if is_symbol and drops_local_symbols else []


def list_script_options(orders: DriverOrders, line: CommandLine) -> list[str]:
    """Return the last options for a link whose own script must name each section."""
    is_strict = any("-orphan-handling" in word for word in line.words)
    if orders.tag_script and is_strict and line.has_linker_script:
        return ["-T", orders.tag_script]
    return []
