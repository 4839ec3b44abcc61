"""The nox sessions. A noxfile gets them all by calling `register()`."""

import inspect
from pathlib import Path

import nox
from msgspec.structs import replace

from manycell.system.signals import exit_on_interrupt

with exit_on_interrupt():
    from manycell import cli
    from manycell.axes import Cell
    from manycell.commands.invocation import Invocation
    from manycell.config.file import find_matrix_file, load_matrix
    from manycell.host import machine
    from manycell.model.results import Run
    from manycell.model.status import does_cell_fail_run
    from manycell.system.errors import ExitCode, ManycellError


class _SharedRun:
    """The one `manycell run` that serves all sessions of a nox invocation.

    However many cells nox selects, they run together and share a report.
    """

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = replace(
            invocation,
            run_command=("nox", "-s", "matrix", "--"),
            on_results=self._note_failed_cells,
        )
        self._exit_code: int | None = None
        self._failed_cell_ids: set[str] = set()

    def run_once(self, session: nox.Session) -> int:
        """Run the selected cells, unless an earlier session has, and return the run's exit code."""
        if self._exit_code is None:
            arguments = ["run", *_list_selected_cell_ids(session), *session.posargs]
            self._exit_code = cli.invoke(arguments, self._invocation)
        return self._exit_code

    def has_failed_only_elsewhere(self, cell_id: str) -> bool:
        """Return whether the run has failed because of other cells, and not because of this one."""
        if self._exit_code != ExitCode.FAILED or not self._failed_cell_ids:
            return False
        return cell_id not in self._failed_cell_ids

    def _note_failed_cells(self, run: Run) -> None:
        self._failed_cell_ids = {result.id for result in run.cells if does_cell_fail_run(result)}


def register(matrix: str | Path | None = None) -> None:
    """Add the sessions `matrix` and `manycell`, and one session for each cell.

    `matrix` is the matrix file, relative to the calling noxfile. By default it is the matrix.yaml
    beside the noxfile.
    """
    frame = inspect.currentframe()
    assert frame and frame.f_back
    noxfile = Path(frame.f_back.f_code.co_filename).absolute()
    config = noxfile.parent / matrix if matrix else None
    invocation = replace(cli.DEFAULT_INVOCATION, config=config)
    shared_run = _SharedRun(invocation)

    # The docstrings of the sessions are their descriptions in `nox --list`.
    @nox.session(name="matrix", venv_backend="none")
    def run_matrix(session: nox.Session) -> None:
        """Build and test every cell. Words after `--` go to `manycell run`."""
        _check_exit_code(session, shared_run.run_once(session))

    @nox.session(name="manycell", venv_backend="none", default=False)
    def run_any_command(session: nox.Session) -> None:
        """Any manycell command, as in `nox -s manycell -- doctor`."""
        arguments = session.posargs or ["--help"]
        _check_exit_code(session, cli.invoke(arguments, invocation))

    try:
        matrix_file = find_matrix_file(config, noxfile.parent)
        cells = load_matrix(matrix_file, machine.detect_host()).cells
    except ManycellError:
        # The session `matrix` reports the mistake, and the noxfile's other sessions still work.
        return
    parameters = [nox.param(cell.id, id=cell.id, tags=_list_tags(cell)) for cell in cells]

    @nox.session(name="cell", venv_backend="none", default=False)
    @nox.parametrize("name", parameters)
    def run_cell(session: nox.Session, name: str) -> None:
        """Build and test this cell."""
        exit_code = shared_run.run_once(session)
        if not shared_run.has_failed_only_elsewhere(name):
            _check_exit_code(session, exit_code)


def _list_tags(cell: Cell) -> list[str]:
    """Return the tags by which `nox -t` selects a cell, such as "32" and "bits=32"."""
    tags = []
    for axis, value in cell.axes.items():
        tags += [value, f"{axis}={value}"]
    return tags


def _check_exit_code(session: nox.Session, exit_code: int) -> None:
    """Fail the session if manycell has failed, and stop nox if manycell was interrupted."""
    if exit_code == ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if exit_code != ExitCode.OK:
        session.error(f"manycell exited with {exit_code}")


def _list_selected_cell_ids(session: nox.Session) -> list[str]:
    """Return the ids of the cells whose sessions nox will run. An empty list means all cells."""
    # nox has no public way to ask which other sessions will run.
    runners = [session._runner]
    for runner, is_selected in session._runner.manifest.list_all_sessions():
        if is_selected:
            runners.append(runner)

    cell_ids = []
    for runner in runners:
        if runner.name == "matrix":
            return []
        if runner.name == "cell":
            cell_ids.append(runner.friendly_name.removeprefix("cell(").removesuffix(")"))
    return cell_ids
