"""`manycell debug`: one test under gdb."""

import glob
import threading
from typing import NamedTuple

from msgspec.structs import replace

from manycell.commands.invocation import Invocation
from manycell.instruments.debugger import starts
from manycell.instruments.debugger.gdb import why_gdb_cannot_run
from manycell.instruments.debugger.instrument import DebugBuild
from manycell.instruments.debugger.session import GdbSession
from manycell.model.results import BAD, Test
from manycell.pipeline.options import CellOptions
from manycell.pipeline.plan import Plan, Variant, ensure_work_root
from manycell.pipeline.products import PreparedCell
from manycell.pipeline.stages import StageContext
from manycell.pipeline.suite_context import make_suite_context
from manycell.report import terminal
from manycell.schedulers.single import open_cell
from manycell.suites import kinds
from manycell.suites.context import SuiteContext
from manycell.system.errors import ExitCode, Unavailable, UsageError
from manycell.system.locks import hold_lock


class _Candidate(NamedTuple):
    run: SuiteContext
    test: Test


def main(call: Invocation, cell: str, tests: tuple[str, ...]) -> int:
    """Build a cell with symbols, find the test, and start it under gdb. Return gdb's exit code."""
    if not tests:
        raise UsageError("name the test to debug with --test GLOB.")
    plan = call.plan_of(cell, CellOptions(tests=tests))
    why_no_gdb = why_gdb_cannot_run(plan.cell.platform)
    plan = _make_debug_plan(plan, has_gdb=not why_no_gdb)
    stop = threading.Event()
    lock = ensure_work_root(plan.matrix_folder) / "locks" / f"debug-{plan.id}"
    call.console.print_err(f"Building {plan.id} with symbols")
    with hold_lock(lock, stop), open_cell(plan, stop, call.console) as (prepared, context):
        if not prepared.build.runtime:
            raise Unavailable(f"{plan.id}: {prepared.shortfall}")
        run, test = _choose_test(prepared, context)
        show = plan.folders.translate_to_users_paths
        call.console.print_err(f"{show(test.id)}: {test.outcome}")
        if why_no_gdb:
            call.console.print_out(show("\n".join(terminal.in_full(test))))
            call.console.print_err(
                f"{why_no_gdb}. `manycell explain {plan.id}` works for this cell."
            )
            return ExitCode.INCOMPLETE
        start = starts.find_start(replace(run, test_globs=(glob.escape(show(test.id)),)), test)
        return GdbSession(run.testbed, start, prepared.build.deps.libraries, list(call.rest)).run()


def _make_debug_plan(plan: Plan, *, has_gdb: bool) -> Plan:
    """Return a plan that runs each test once and alone. Without gdb, a crash gets its stack."""
    suites = {name: replace(suite, workers=0, retries=0) for name, suite in plan.suites.items()}
    instrument = DebugBuild(notes_starts=has_gdb)
    variant = Variant((instrument,), names_crashes=not has_gdb, purpose="debug")
    return replace(plan.with_suites(suites), variant=variant)


def _choose_test(prepared: PreparedCell, context: StageContext) -> _Candidate:
    """Run the matching tests, and return the first that crashes, or fails, or else the first."""
    plan = prepared.plan
    candidates = []
    for name, suite in plan.suites.items():
        if kinds.needs_python(suite) and not prepared.venv:
            continue
        run = make_suite_context(name, prepared, context)
        for test in starts.collect_results(run):
            if run.selection.wants(test.id) and test.outcome != "skipped":
                candidates.append(_Candidate(run, test))
    if not candidates:
        globs = " or ".join(plan.options.tests)
        raise UsageError(f"no test that runs in {plan.id} matches {globs}. Correct --test.")
    return min(candidates, key=_rank_candidate)


def _rank_candidate(candidate: _Candidate) -> tuple[bool, bool]:
    outcome = candidate.test.outcome
    return outcome != "crashed", outcome not in BAD
