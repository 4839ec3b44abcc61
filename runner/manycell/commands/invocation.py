"""The first argument of every command, and the loading of the matrix file that it names."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from manycell.config.file import MATRIX_FILE_NAMES, Matrix, find_matrix_file, load_matrix
from manycell.host import machine
from manycell.model.results import Run
from manycell.platforms.platform import REFERENCE_HOST
from manycell.system.console import Console
from manycell.system.signals import exit_on_interrupt


class Invocation(Struct, frozen=True):
    """What every command gets from the command line or a nox session, beside its own options."""

    console: Console
    config: Path | None = None
    """The matrix file that `-c` or the noxfile names, if one does."""
    trailing_args: Sequence[str] = ()
    """The words after `--`."""
    run_command: Sequence[str] = ("manycell", "run")
    """The words that start a run. The reports use them in the commands that rerun a cell."""
    on_results: Callable[[Run], None] = lambda run: None
    """A function that `manycell run` calls with its results when it has ended."""

    def load_matrix(self, *, as_in_ci: bool = False) -> Matrix:
        """Load the matrix file that was named, or else the nearest one, and print its warnings.

        With `as_in_ci`, the axes' defaults are those of one fixed kind of host and not of this
        one, so that all jobs of a pipeline see the same cells.

        Any secrets that a killed command has left in the project's work folder are deleted.
        """
        host = REFERENCE_HOST if as_in_ci else machine.detect_host()
        matrix_file = find_matrix_file(self.config, Path.cwd())
        matrix = load_matrix(matrix_file, host)
        for warning in matrix.warnings:
            self.console.warn(warning)
        _delete_leftover_secrets(matrix.folder)
        return matrix

    def load_matrix_if_present(self) -> Matrix | None:
        """Load the matrix file, or return None if none was named and none can be found."""
        if self.config or _has_matrix_file_at_or_above(Path.cwd()):
            return self.load_matrix()
        return None


def _delete_leftover_secrets(project: Path) -> None:
    # At the top, these imports would slow down `--help` and the shell's completion.
    with exit_on_interrupt():
        from manycell.pipeline.plan import get_work_root
        from manycell.pipeline.unswept import delete_unswept_folders

    delete_unswept_folders(get_work_root(project))


def _has_matrix_file_at_or_above(start: Path) -> bool:
    for folder in (start, *start.parents):
        if any((folder / name).exists() for name in MATRIX_FILE_NAMES):
            return True
    return False
