"""The nox sessions. A noxfile gets them all by calling `register()`."""

import inspect
from collections.abc import Sequence
from pathlib import Path

import nox
from msgspec.structs import replace

from manycell import cli
from manycell.axes import Cell
from manycell.config import file
from manycell.host import machine
from manycell.model.results import Run
from manycell.model.status import fails_run
from manycell.system.errors import ManycellError


def register(matrix: str | Path | None = None) -> None:
    """Add `matrix`, `manycell` and one session for each cell.

    `matrix` is relative to the calling noxfile; by default it is the matrix.yaml beside it.
    """
    caller = inspect.currentframe()
    assert caller and caller.f_back
    folder = Path(caller.f_back.f_code.co_filename).absolute().parent
    config = folder / matrix if matrix else None
    call = replace(cli.TERMINAL, config=config)
    codes = list[int]()
    runs = list[Run]()

    def run_once(session: nox.Session) -> int:
        """However many cells one nox invocation selects, they run together and share a report."""
        if not codes:
            own = replace(call, run_command=("nox", "-s", "matrix", "--"), on_results=runs.append)
            codes.append(cli.invoke(["run", *_selected_cells(session), *session.posargs], own))
        return codes[0]

    @nox.session(name="matrix", venv_backend="none")
    def whole_matrix(session: nox.Session) -> None:
        """Build and test every cell. Words after `--` go to `manycell run`."""
        _finish(session, run_once(session))

    @nox.session(name="manycell", venv_backend="none", default=False)
    def any_command(session: nox.Session) -> None:
        """Any manycell command, as in `nox -s manycell -- doctor`."""
        _finish(session, cli.invoke(session.posargs or ["--help"], call))

    try:
        cells = file.load_matrix(file.find_matrix_file(config, folder), machine.detect_host()).cells
    except ManycellError:
        # `matrix` reports the mistake, and the noxfile's other sessions still work.
        return

    @nox.session(name="cell", venv_backend="none", default=False)
    @nox.parametrize("name", [nox.param(cell.id, id=cell.id, tags=_tags(cell)) for cell in cells])
    def one_cell(session: nox.Session, name: str) -> None:
        """Build and test this cell."""
        code = run_once(session)
        failed = [cell.id for run in runs for cell in run.cells if fails_run(cell)]
        _finish(session, 0 if code == 1 and failed and name not in failed else code)


def _tags(cell: Cell) -> list[str]:
    return [tag for axis, value in cell.axes.items() for tag in (value, f"{axis}={value}")]


def _finish(session: nox.Session, code: int) -> None:
    if code == 130:
        raise KeyboardInterrupt
    if code:
        session.error(f"manycell exited with {code}")


def _selected_cells(session: nox.Session) -> Sequence[str]:
    # nox has no public way to ask which other sessions will run.
    manifest = session._runner.manifest
    chosen = [session._runner, *(other for other, queued in manifest.list_all_sessions() if queued)]
    if any(runner.name == "matrix" for runner in chosen):
        return []
    return [runner.friendly_name[len("cell(") : -1] for runner in chosen if runner.name == "cell"]
