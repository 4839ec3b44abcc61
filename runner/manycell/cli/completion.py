"""What a shell offers at the Tab key. click completes the commands and the options itself."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from manycell.config import file
from manycell.config.file import Matrix
from manycell.host import machine
from manycell.system.errors import ManycellError

SHELLS = ("bash", "zsh", "fish")
Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _from_matrix(names: Callable[[Matrix], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
        config = context.params.get("config") or context.find_root().params.get("config")
        try:
            matrix = file.load_matrix(
                file.find_matrix_file(config, Path.cwd()), machine.detect_host()
            )
        except ManycellError:
            return []
        return [name for name in dict.fromkeys(names(matrix)) if name.startswith(start)]

    return complete


cells = _from_matrix(lambda matrix: (cell.id for cell in matrix.cells))
suites = _from_matrix(
    lambda matrix: (name for cell in matrix.cells for name in matrix.resolve_settings(cell).suites)
)


def print_script(context: click.Context, parameter: click.Parameter, shell: str | None) -> None:
    if shell:
        from click.shell_completion import shell_complete

        context.exit(
            shell_complete(context.command, {}, "manycell", "_MANYCELL_COMPLETE", f"{shell}_source")
        )
