"""The nox sessions. A noxfile gets them all by calling `register()`."""

import inspect
from collections.abc import Sequence
from pathlib import Path

import nox

from manycell import cli
from manycell.axes.cell import Cell
from manycell.cli.shared import Context
from manycell.config import file
from manycell.host import machine
from manycell.model.folder import ReportFolder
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
    runs = _OneRun(config)

    @nox.session(name="matrix", venv_backend="none")
    def whole_matrix(session: nox.Session) -> None:
        """Build and test every cell. Words after `--` go to `manycell run`."""
        _finish(session, runs.code(session))

    @nox.session(name="manycell", venv_backend="none", default=False)
    def any_command(session: nox.Session) -> None:
        """Any manycell command, as in `nox -s manycell -- doctor`."""
        _finish(session, cli.invoke(session.posargs or ["--help"], Context(config)))

    try:
        cells = file.load(file.find(config, folder), machine.host()).cells
    except ManycellError:
        # `matrix` reports the mistake, and the noxfile's other sessions still work.
        return

    @nox.session(name="cell", venv_backend="none", default=False)
    @nox.parametrize("name", [nox.param(it.id, id=it.id, tags=_tags(it)) for it in cells])
    def one_cell(session: nox.Session, name: str) -> None:
        """Build and test this cell."""
        code = runs.code(session)
        _finish(session, 0 if code == 1 and runs.spared(name) else code)


def _tags(cell: Cell) -> list[str]:
    return [tag for axis, value in cell.axes.items() for tag in (value, f"{axis}={value}")]


def _finish(session: nox.Session, code: int) -> None:
    if code == 130:
        raise KeyboardInterrupt
    if code:
        session.error(f"manycell exited with {code}")


class _OneRun:
    """However many cells one nox invocation selects, they run together and share a report."""

    def __init__(self, config: Path | None) -> None:
        self._context = Context(config, run_command=("nox", "-s", "matrix", "--"))
        self._code: int | None = None

    def code(self, session: nox.Session) -> int:
        if self._code is None:
            self._code = cli.invoke(
                ["run", *_selected_cells(session), *session.posargs], self._context
            )
        return self._code

    def spared(self, name: str) -> bool:
        """Whether the run's failure was another cell's."""
        if not self._context.reports:
            return False
        cells = ReportFolder(self._context.reports).load().cells
        return any(map(fails_run, cells)) and not any(
            fails_run(it) for it in cells if it.id == name
        )


def _selected_cells(session: nox.Session) -> Sequence[str]:
    # nox has no public way to ask which other sessions will run.
    manifest = session._runner.manifest
    chosen = [session._runner, *(it for it, queued in manifest.list_all_sessions() if queued)]
    if any(runner.name == "matrix" for runner in chosen):
        return []
    return [runner.friendly_name[len("cell(") : -1] for runner in chosen if runner.name == "cell"]
