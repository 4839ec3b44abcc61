"""What the driver does with a call of `ld` that does not come from the cell's compilers."""

import os

from manycell.artifacts import elf, magic
from manycell.driver import link_log, linking, tags
from manycell.driver.command_line import CommandLine
from manycell.driver.orders import COMPILER_ROLES, DriverOrders
from manycell.driver.spawning import become_tool, run_tool

_PARTIAL_LINK_OPTIONS = {"-r", "-i", "-Ur", "--relocatable"}


def run_linker(orders: DriverOrders, arguments: list[str]) -> int:
    """Log a link, add the instruments' objects to it, and run the real linker."""
    line = CommandLine(arguments)
    # A gcc that a build names by its path finds its linker on PATH.
    calling_compiler = os.environ.get("COLLECT_GCC")
    if orders.link_log and not calling_compiler and line.inputs and not line.is_probe_link:
        link_log.log_link(orders.link_log, line, orders.work)

    command = list(orders.tools["ld"].command)
    last_words = [*arguments, *tags.list_script_options(orders, line)]
    if not _is_cells_link(orders, line, calling_compiler):
        return become_tool([*command, *last_words])

    if _runs_constructors(line) and not line.is_probe_link:
        for additions in orders.additions:
            command += [file for file in additions.objects if _fits_link(file, line)]
    outputs = linking.watch_outputs(line)
    code = run_tool([*command, *last_words])
    if code == 0:
        linking.log_outputs(orders, outputs)
    return code


def _is_cells_link(orders: DriverOrders, line: CommandLine, calling_compiler: str | None) -> bool:
    """Return whether the driver can vouch for a link, as a fingerprint or an object's tag does."""
    from manycell.driver import bypass

    if not calling_compiler:
        # The caller may be a clang, whose code has no stamp once the environment is cleared.
        return bypass.is_stamping()
    if not orders.link_log or not _is_cells_compiler(orders, calling_compiler):
        return False
    if not orders.link_log.own_mark and not bypass.is_stamping():
        return False
    # Other objects are no fault yet, since the link may make a generator.
    return not link_log.list_untagged_inputs(orders.link_log, line, orders.work)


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
