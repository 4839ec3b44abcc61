"""`manycell compare`: two versions of the same cell, measured in turns."""

from collections.abc import Sequence
from contextlib import ExitStack

import msgspec
from msgspec.structs import replace

from manycell.analysis.regressions import Comparisons
from manycell.artifacts.code_hash import hash_code
from manycell.ci import github
from manycell.commands.compare.match import Match
from manycell.commands.compare.revision import OldVersion
from manycell.commands.invocation import Invocation
from manycell.pipeline.forecast import forecast
from manycell.pipeline.options import CellOptions, split_pytest_args
from manycell.pipeline.plan import Plan, ensure_work_root
from manycell.pipeline.products import PreparedCell
from manycell.pipeline.stages import Allocation, StageContext
from manycell.pipeline.suite_context import make_suite_context
from manycell.report import comparisons
from manycell.schedulers.single import open_cell
from manycell.suites.context import SuiteContext
from manycell.suites.kinds import KINDS
from manycell.system import signals
from manycell.system.errors import ExitCode, StageError, Unavailable
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher


def main(
    call: Invocation,
    revision: str,
    selectors: Sequence[str],
    threshold: float,
    max_seconds: float,
    suites: tuple[str, ...],
    as_json: bool,
    strict: bool,
) -> ExitCode:
    matrix = call.matrix()
    result = Comparisons()
    console = call.console
    words = split_pytest_args(call.rest, matrix.folder)
    options = CellOptions(suites=suites, pytest_args=words.options, chosen=words.tests)
    plans = call.plans(matrix, selectors, options)
    with (
        signals.stop_on_signals() as stop,
        hold_lock(ensure_work_root(matrix.folder) / "locks/compare", stop),
    ):
        old_version = OldVersion(revision, matrix, plans, Launcher(stop))
        timed = [kept for plan in plans if (kept := _timed(plan, result))]
        for plan in timed:
            console.print_err(f"{plan.id}: building both versions")
            versions = old_version.make_plan(plan), plan
            try:
                with ExitStack() as held:
                    old, new = (
                        held.enter_context(open_cell(side, stop, console)) for side in versions
                    )
                    if (code := _machine_code(new[0])) and code == _machine_code(old[0]):
                        result.identical.append(plan.id)
                    for suite in plan.suites if old[0].venv and new[0].venv else ():
                        sides = [_context(suite, *old), _context(suite, *new)]
                        match = Match(sides, result, threshold / 100, max_seconds)
                        match.play(len(timed) * len(plan.suites))
            except Unavailable as error:
                result.notes.append(str(error))
            except StageError as error:
                result.problems.append(f"{error}\n{error.output}".strip())
    if as_json:
        # JSON's own escape keeps GitHub's older form of command, `##[`, out of the line.
        console.print_out(msgspec.json.encode(result).decode().replace("##[", "#\\u0023["))
    else:
        with github.suspend_workflow_commands():
            console.print_out("\n".join(comparisons.lines(result, revision)))
    return result.exit_code(strict=strict)


def _timed(plan: Plan, result: Comparisons) -> Plan | None:
    """The plan with only its benchmarks, if this host can time them."""
    suites = {name: suite for name, suite in plan.suites.items() if KINDS[suite.kind].timed}
    if (cell := forecast(plan := plan.with_suites(suites))).times and suites:
        return plan
    why = (
        next(iter(cell.notes), "it is emulated or has a sanitizer")
        if suites
        else "it has no benchmark suite"
    )
    result.notes.append(f"{plan.id} is not compared: {why}")
    return None


def _machine_code(cell: PreparedCell) -> dict[str, object]:
    """Of the libraries, if there are any. A test program names the folder that it was built in."""
    programs = {each.name for each in cell.binaries if each.kind == "executable"}
    libraries = [file for file in cell.output.files if file.name not in programs]
    return {file.name: hash_code(file) for file in libraries or cell.output.files}


def _context(suite: str, cell: PreparedCell, context: StageContext) -> SuiteContext:
    gpu = next(iter(cell.recipe.gpus), None)
    return make_suite_context(suite, cell, replace(context, allocation=Allocation(1, gpu)))
