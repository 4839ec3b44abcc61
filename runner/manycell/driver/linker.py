"""What the driver does with a call of `ld` that does not come from the cell's compilers."""

import os

from manycell.artifacts import elf, magic
from manycell.driver import link_log, tags
from manycell.driver.command_line import CommandLine
from manycell.driver.orders import COMPILER_ROLES, DriverOrders
from manycell.driver.spawning import become_tool

_PARTIAL_LINK_OPTIONS = {"-r", "-i", "-Ur", "--relocatable"}


def run_linker(orders: DriverOrders, arguments: list[str]) -> int:
    """Log a link, add the instruments' objects to it, and run the real linker."""
    line = CommandLine(arguments)
    # A gcc that a build names by its path finds its linker on PATH.
    calling_compiler = os.environ.get("COLLECT_GCC")
    if orders.link_log and not calling_compiler and line.inputs and not line.is_probe_link:
        link_log.log_link(orders.link_log, line, orders.work)

    objects: list[str] = []
    is_cells_link = not calling_compiler or (
        _is_cells_compiler(orders, calling_compiler) and not _would_hide_foreign_code(orders)
    )
    if is_cells_link and _runs_constructors(line) and not line.is_probe_link:
        for additions in orders.additions:
            objects += [file for file in additions.objects if _fits_link(file, line)]
    script_options = tags.list_script_options(orders, line)
    return become_tool([*orders.tools["ld"].command, *objects, *arguments, *script_options])


def _would_hide_foreign_code(orders: DriverOrders) -> bool:
    """Return whether the tag in an instrument's object would vouch for code without the flags."""
    from manycell.driver import bypass

    needs_tags = orders.link_log is not None and not orders.link_log.own_mark
    return needs_tags and not bypass.is_stamping()


def _is_cells_compiler(orders: DriverOrders, path: str) -> bool:
    commands = [tool.command for role, tool in orders.tools.items() if role in COMPILER_ROLES]
    plain = [os.path.realpath(command[0]) for command in commands if len(command) == 1]
    return os.path.realpath(path) in plain


def _runs_constructors(line: CommandLine) -> bool:
    if not _PARTIAL_LINK_OPTIONS.isdisjoint(line.words):
        return False
    if "-lc" in line.words:
        return True
    is_shared = "-shared" in line.words or "--shared" in line.words
    # With a script, the library may be firmware that has no place for more sections.
    return is_shared and not line.has_linker_script


def _fits_link(file: str, line: CommandLine) -> bool:
    """Return whether an object is in the ELF format, and for the same processor as a link's."""
    targets = {_read_target(name) for name in line.inputs if os.path.isfile(name)}
    target = _read_target(file)
    return target is not None and targets - {None} == {target}


def _read_target(file: str) -> tuple[bool, int] | None:
    start = magic.read_start(file, elf.HEADER_SIZE)
    if not elf.is_object(start):
        return None
    return elf.is_64_bit(start), elf.ElfHeader(start).machine
