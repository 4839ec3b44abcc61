"""The log of what a cell's compilers have compiled. Each line is a Python tuple."""

import os

from manycell.driver.command_line import CommandLine

LOG_NAME = "compiled.log"
"""The log's name in the cell's folder."""


def name_source(source: str, work: str) -> str:
    """Return the name that the log has for a source: its path from the cell's folder."""
    return os.path.relpath(source, work)


def log_compilation(line: CommandLine, work: str) -> None:
    """Add each source of a command to the log, with the words that the build has given."""
    entries = [ascii((name_source(source, work), line.words)) for source in line.sources]
    append_lines(os.path.join(work, LOG_NAME), entries)


def append_lines(path: str, lines: list[str]) -> None:
    """Add lines to one of the driver's logs."""
    try:
        # One unbuffered write, since compilers run side by side.
        with open(path, "ab", buffering=0) as log:
            log.write("".join(f"{line}\n" for line in lines).encode())
    except OSError:
        # A test may compile as a user who cannot write here.
        return


def read_compilations(work: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Return the arguments of each source's last compilation, sorted by the source's name."""
    import ast

    try:
        with open(os.path.join(work, LOG_NAME), encoding="ascii") as log:
            entries = [ast.literal_eval(entry) for entry in log]
    except FileNotFoundError:
        return {}
    return dict(sorted(dict(entries).items()))
