"""`manycell debug` runs one test of a cell under gdb."""

import glob
import threading
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.commands.invocation import Invocation
from manycell.commands.planning import plan_single_cell
from manycell.instruments.debugger import starts
from manycell.instruments.debugger.gdb import explain_unusable_gdb
from manycell.instruments.debugger.instrument import DebugBuild
from manycell.instruments.debugger.session import GdbSession
from manycell.model.results import FAILING_OUTCOMES, Test
from manycell.pipeline.options import CellOptions
from manycell.pipeline.plan import Plan, Variant, ensure_work_root
from manycell.pipeline.products import PreparedCell
from manycell.pipeline.secrets import make_masker
from manycell.pipeline.stages import StageContext
from manycell.pipeline.suite_context import make_suite_context
from manycell.report import terminal
from manycell.schedulers.single import open_cell
from manycell.suites import kinds
from manycell.suites.context import SuiteContext
from manycell.system.errors import ExitCode, Unavailable, UsageError
from manycell.system.locks import hold_lock


class DebugOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell debug`."""

    cell: str
    """A selector of exactly one cell."""
    tests: tuple[str, ...]


class _Candidate(NamedTuple):
    """A test that matches `--test` and has run once, with the context of its suite."""

    suite_context: SuiteContext
    test: Test


def main(invocation: Invocation, options: DebugOptions) -> int:
    """Build a cell with symbols, find the test, and start it under gdb. Return gdb's exit code."""
    if not options.tests:
        raise UsageError("name the test to debug with --test GLOB.")
    console = invocation.console
    matrix = invocation.load_matrix()
    plan = plan_single_cell(matrix, options.cell, CellOptions(tests=options.tests), console)
    why_no_gdb = explain_unusable_gdb(plan.cell.platform)
    plan = _make_debug_plan(plan, has_gdb=not why_no_gdb)

    stop = threading.Event()
    lock_file = ensure_work_root(plan.matrix_folder) / "locks" / f"debug-{plan.id}"
    console.print_err(f"Building {plan.id} with symbols")
    with hold_lock(lock_file, stop), open_cell(plan, stop, console) as (prepared, context):
        if not prepared.build.runtime:
            raise Unavailable(f"{plan.id}: {prepared.shortfall}")
        suite_context, test = _choose_test(prepared, context)
        users_test_id = plan.folders.translate_to_users_paths(test.id)
        masker = make_masker([plan])
        console.print_err(f"{masker.admit_test_id(users_test_id)}: {test.outcome}")

        if why_no_gdb:
            details = "\n".join(terminal.quote_in_full(test))
            console.print_out(masker.mask_text(plan.folders.translate_to_users_paths(details)))
            console.print_err(f"{why_no_gdb}. `manycell explain {plan.id}` works for this cell.")
            return ExitCode.INCOMPLETE

        single_test_context = replace(suite_context, test_globs=(glob.escape(users_test_id),))
        start = starts.find_start(single_test_context, test)
        gdb_args = list(invocation.trailing_args)
        session = GdbSession(suite_context.testbed, start, prepared.build.deps.libraries, gdb_args)
        return session.run()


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
        suite_context = make_suite_context(name, prepared, context)
        for test in starts.collect_results(suite_context):
            if suite_context.selection.wants(test.id) and test.outcome != "skipped":
                candidates.append(_Candidate(suite_context, test))
    if not candidates:
        globs = " or ".join(plan.options.tests)
        raise UsageError(f"no test that runs in {plan.id} matches {globs}. Correct --test.")
    return min(candidates, key=_rank_candidate)


def _rank_candidate(candidate: _Candidate) -> int:
    """Return a test's place in the order of choice, in which the lowest number comes first."""
    if candidate.test.outcome == "crashed":
        return 0
    if candidate.test.outcome in FAILING_OUTCOMES:
        return 1
    return 2
