"""Giving every binary the line numbers of its sources, so that a crash can name its line.

The driver sees to this because many Makefiles drop CFLAGS, and many release builds strip.
"""

from manycell.driver.command_line import CommandLine
from manycell.driver.orders import RealTool
from manycell.driver.spawning import read_tool_output

KEEP_DEBUG_SECTIONS = "--keep-section=.debug_*"
_LINKER_STRIP_OPTIONS = ("-s", "-S", "--strip-all", "--strip-debug")
# This replaces a dropped option, so that an -Xlinker before it still has a value. ld ignores -g.
_PLACEHOLDER = "-g"


def wants_line_flags(line: CommandLine) -> bool:
    """Return whether to add debug flags. They could alter text output, which scripts may parse."""
    return bool(line.inputs) and not line.writes_text


def drop_strip_options(words: list[str]) -> list[str]:
    """Return a compiler's words without those that make the linker strip its output."""
    return [_drop_strip_option(word) for word in words]


def _drop_strip_option(word: str) -> str:
    if word == "-s":
        return _PLACEHOLDER
    if not word.startswith("-Wl,"):
        return word
    kept = [part for part in word.split(",")[1:] if part not in _LINKER_STRIP_OPTIONS]
    return ",".join(["-Wl", *kept]) if kept else _PLACEHOLDER


def can_keep_lines(strip: RealTool, arguments: list[str]) -> bool:
    """Return whether a call of `strip` may be told to keep the debug sections."""
    for argument in arguments:
        chooses_itself = argument.startswith(("-N", "-K", "-R", "-w"))
        if chooses_itself or "-symbol" in argument or "-section" in argument:
            return False
        # Which symbols an object file has decides how it links.
        if argument.endswith((".o", ".a", ".obj")):
            return False
    return b"keep-section" in read_tool_output([*strip.command, "--help"])
