"""What the driver does with a call of a program that reads, changes or copies binaries."""

import os

from manycell.artifacts import magic
from manycell.driver import line_tables, programs, tags
from manycell.driver.orders import DriverOrders, ProgramAdapter
from manycell.driver.spawning import become_tool, run_tool

WRITERS = ("strip", "objcopy")
READERS = ("nm", "objdump", "readelf", "size", "file")
COPIERS = ("cp", "mv", "install")
_KEEP_ALL_SYMBOLS = (line_tables.KEEP_DEBUG_SECTIONS, "--wildcard", "--keep-symbol=*")


def list_adapted_roles(adapter: ProgramAdapter | None) -> list[str]:
    """Return the utilities that would misread an adapted program, or undo its adaptation."""
    if not adapter:
        return []
    roles: list[str] = []
    if adapter.launch_script:
        roles += WRITERS + READERS
    if adapter.wine_script:
        roles += COPIERS
    return roles


def run_utility(orders: DriverOrders, role: str, arguments: list[str]) -> int:
    """Run a tool such as strip, nm or cp, and return its exit code."""
    command = list(orders.tools[role].command)
    if role == "strip":
        command += _list_strip_options(orders, arguments)
        command += tags.list_strip_options(orders, arguments)
    if orders.adapter and role in list_adapted_roles(orders.adapter):
        return _run_on_unwrapped_programs(orders.adapter, command, arguments)
    return become_tool([*command, *arguments])


def _list_strip_options(orders: DriverOrders, arguments: list[str]) -> list[str]:
    if any(additions.keeps_symbols for additions in orders.additions):
        return list(_KEEP_ALL_SYMBOLS)
    if orders.line_flags and line_tables.can_keep_lines(orders.tools["strip"], arguments):
        return [line_tables.KEEP_DEBUG_SECTIONS]
    return []


def _run_on_unwrapped_programs(
    adapter: ProgramAdapter, command: list[str], arguments: list[str]
) -> int:
    """Run a tool on the program inside each launcher among its arguments."""
    launched = {}
    for argument in arguments:
        program = magic.read_launched_program(argument)
        if program:
            launched[argument] = program
    if not launched:
        return _run_and_adapt(adapter, command, arguments)

    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        copies = {}
        for number, (launcher, program) in enumerate(launched.items()):
            copies[launcher] = f"{folder}/{number}/{os.path.basename(launcher)}"
            _write_program(copies[launcher], program)
        code = _run_and_adapt(adapter, command, [copies.get(word, word) for word in arguments])
        for launcher, copy in copies.items():
            # A copy that the tool has changed has become a launcher itself.
            changed_program = magic.read_launched_program(copy)
            if changed_program:
                programs.write_launcher(adapter, os.path.realpath(launcher), changed_program)
    return code


def _write_program(file: str, program: bytes) -> None:
    os.mkdir(os.path.dirname(file))
    with open(file, "wb") as opened:
        opened.write(program)
    os.chmod(file, 0o755)


def _run_and_adapt(adapter: ProgramAdapter, command: list[str], arguments: list[str]) -> int:
    """Run a tool, and adapt each program that it has written."""
    watched = programs.WatchedFiles(_list_possible_outputs(arguments))
    code = run_tool([*command, *arguments])
    for file in watched.list_changed():
        programs.adapt_file(adapter, os.path.realpath(file))
    return code


def _list_possible_outputs(arguments: list[str]) -> list[str]:
    """Return the arguments, and the paths that copying the programs among them would give."""
    # Such a file has the headers of a program, but is never started.
    if "--only-keep-debug" in arguments:
        return []
    names = [os.path.basename(word) for word in arguments if word.endswith(".exe")]
    outputs = list(arguments)
    for folder in filter(os.path.isdir, arguments):
        outputs += [os.path.join(folder, name) for name in names]
    return outputs
