"""Tab completion of cell ids and suite names. click completes the commands and options itself."""

from pathlib import Path

import click
from click.shell_completion import shell_complete

from manycell.config.file import Matrix, find_matrix_file, load_matrix
from manycell.host import machine
from manycell.system.errors import ManycellError

SHELLS = ("bash", "zsh", "fish")


def complete_cell_id(context: click.Context, parameter: click.Parameter, prefix: str) -> list[str]:
    """Return the ids of the matrix's cells that start with what the user has typed."""
    try:
        matrix = _load_chosen_matrix(context)
    except ManycellError:
        return []
    return [cell.id for cell in matrix.cells if cell.id.startswith(prefix)]


def complete_suite_name(
    context: click.Context, parameter: click.Parameter, prefix: str
) -> list[str]:
    """Return the names of the matrix's suites that start with what the user has typed."""
    try:
        matrix = _load_chosen_matrix(context)
    except ManycellError:
        return []
    names: list[str] = []
    for cell in matrix.cells:
        for name in matrix.resolve_settings(cell).suites:
            if name.startswith(prefix) and name not in names:
                names.append(name)
    return names


def _load_chosen_matrix(context: click.Context) -> Matrix:
    """Load the matrix that `-c` names, after or before the command, or else the nearest one."""
    config = context.params.get("config") or context.find_root().params.get("config")
    matrix_file = find_matrix_file(config, Path.cwd())
    return load_matrix(matrix_file, machine.detect_host())


def print_completion_script(
    context: click.Context, parameter: click.Parameter, shell: str | None
) -> None:
    """Print the script that sets up completion in a shell and exit, if `--completion` names one."""
    if not shell:
        return
    exit_code = shell_complete(
        context.command,
        ctx_args={},
        prog_name="manycell",
        complete_var="_MANYCELL_COMPLETE",
        instruction=f"{shell}_source",
    )
    context.exit(exit_code)
