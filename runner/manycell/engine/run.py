"""One run: from plans to reports."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from manycell import __version__
from manycell.analysis.findings import analysed
from manycell.ci import github
from manycell.config.file import Matrix
from manycell.engine import changed, last_failed, publishing
from manycell.engine.plan import USUAL_SEED, Plan
from manycell.engine.recorder import Recorder
from manycell.model import events
from manycell.model.builder import RunBuilder
from manycell.model.folder import EVENTS, ReportFolder
from manycell.model.results import FORMAT, CellResult, Run
from manycell.report import files, progress
from manycell.system import signals
from manycell.system.errors import Exit

Scheduler = Callable[[Sequence[Plan], events.Emit, threading.Event, Callable[[str], None]], None]


@dataclass(frozen=True)
class Request:
    matrix: Matrix
    plans: Sequence[Plan]
    scheduler: Scheduler
    reports: Path
    command: Sequence[str]
    """What starts `manycell run` for this user and this matrix."""
    strict: bool = False
    fail_fast: bool = False


def execute(request: Request) -> Exit:
    started = time.monotonic()
    with signals.on_signals() as stop, publishing.owning(request.reports, stop) as folder:
        run = _begin(request, folder)
        display = progress.for_terminal(len(run.cells))
        recorder = Recorder(run, folder, display, stop if request.fail_fast else None)
        try:
            with github.commands_stopped():
                request.scheduler(request.plans, recorder, stop, display.say)
        finally:
            stop.set()
            recorder.close()
        seconds = round(time.monotonic() - started, 3)
        run = analysed(
            replace(recorder.record.snapshot(), interrupted=stop.by_signal, seconds=seconds)
        )
        code = publishing.publish(run, folder, request.matrix.root, request.matrix.project.history)
        (folder.path / EVENTS).unlink()
        with suppress(OSError):
            _remember(request, run)
        return code


def _begin(request: Request, folder: ReportFolder) -> Run:
    """Reports that say that nothing has run, in case nothing more is ever written."""
    options = request.plans[0].options
    seed = [] if options.seed == USUAL_SEED else ["--seed", str(options.seed)]
    cells = [
        CellResult(
            it.id,
            it.cell.axes,
            allow_failure=it.settings.allow_failure,
            rerun=[*request.command, it.id, *seed],
        )
        for it in request.plans
    ]
    run = Run(
        FORMAT,
        options.seed,
        cells,
        started=datetime.now(UTC).isoformat(timespec="milliseconds"),
        interrupted=True,
        build_only=options.build_only,
        strict=request.strict,
        selection=options.selection,
        version=__version__,
    )
    folder.clear()
    folder.save(run := RunBuilder(run).snapshot())
    files.write_junit(run, folder, [], each=False)
    return run


def _remember(request: Request, run: Run) -> None:
    last_failed.update(request.matrix.path, run)
    for plan, cell in zip(request.plans, run.cells, strict=True):
        if cell.status == "failed":
            changed.forget(plan)
        if cell.finished and not cell.cached and plan.work.exists():
            (plan.work / "seconds").write_text(str(cell.seconds))
