"""The last stages: one for each suite."""

import glob
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from manycell.model import events
from manycell.model.results import FAILING_OUTCOMES, Benchmark, Conclusion, Stage, Test
from manycell.model.status import EXECUTE_STAGE_NAME
from manycell.pipeline.failure_log import log_untold_failures
from manycell.pipeline.foreign_code import ForeignCodeGuard
from manycell.pipeline.kept_files import FileKeeper
from manycell.pipeline.pass_cache import PassCache
from manycell.pipeline.ports import PortInUse, PortWatch
from manycell.pipeline.products import PreparedCell
from manycell.pipeline.stages import StageContext, StageResult, StageRunner, StageStopped
from manycell.pipeline.suite_context import make_suite_context
from manycell.pipeline.warned_code import WarnedCodeFinder
from manycell.plugin.globs import WHOLE_ID_MARK
from manycell.suites import kinds
from manycell.suites.context import SuiteContext
from manycell.suites.limits import check_limits
from manycell.suites.loop import run_suite
from manycell.system.errors import Unavailable
from manycell.system.words import abbreviate_list
from manycell.workspace import left_out

MOST_LEFT_OUT = 1000
_INSTRUMENT_STAGE_NAME = "conclude"
_PORT_IN_USE = (
    "the suite '{}' met a port that is in use, so it runs again while no other cell tests. "
    "Give it `exclusive: true` to save the first try."
)


class SuiteRecorder:
    """Sends a suite's test records on to results.json. Every record passes through `report`."""

    def __init__(self, context: SuiteContext, emit: events.EventSink) -> None:
        self.outcomes: dict[str, str] = {}
        """The latest outcome of each test, by its id."""
        self.failed_tests: dict[str, Test] = {}
        """The latest record of each test whose latest outcome is a failure, by its id."""
        self.ports = PortWatch()
        self._own_records: dict[str, Test] = {}
        """The latest record of each test, before `skip` and `expect_fail`."""
        self._benchmarks: dict[str, Benchmark] = {}
        self._cell_id = context.cell.id
        self._watches = context.watches
        self._selection = context.selection
        self._emit = emit

    def report(self, tests: list[Test], benchmarks: Sequence[Benchmark] = ()) -> None:
        """Apply the instruments' verdicts, then `skip` and `expect_fail`, and emit the records."""
        if not tests and not benchmarks:
            return
        self.ports.search_tests(tests)
        for watch in self._watches:
            tests = list(map(watch.after_test, tests))
        self._own_records |= {test.id: test for test in tests}
        self._benchmarks |= {benchmark.id: benchmark for benchmark in benchmarks}
        tests = list(map(self._selection.apply_skip_and_expect_fail, tests))
        self.outcomes |= {test.id: test.outcome for test in tests}
        for test in tests:
            if test.outcome in FAILING_OUTCOMES:
                self.failed_tests[test.id] = test
            else:
                self.failed_tests.pop(test.id, None)
        self._emit(events.TestsRecorded(self._cell_id, tests, list(benchmarks)))

    def apply_limits(self, *, has_all_tests: bool) -> str | None:
        """Fail the benchmarks outside the suite's `limits`, and return what was not measured."""
        results = check_limits(
            self._selection, self._own_records, self._benchmarks, has_all_tests=has_all_tests
        )
        self.report(results.failed_tests)
        return results.shortfall


def run_suites(prepared: PreparedCell, stages: StageRunner) -> None:
    """Run a cell's suites, or repeat their last results where `--changed` allows that."""
    plan = prepared.plan
    if plan.options.build_only:
        _record_not_executed(plan.id, "--build-only; leave it out to run the tests", stages)
        return
    if not prepared.build.runtime:
        _record_not_executed(plan.id, prepared.shortfall, stages)
        return
    cache = PassCache(
        plan, prepared.provisioned.copy, prepared.output, _list_surroundings(prepared)
    )
    earlier_events = cache.load_valid_pass() if plan.options.changed else None
    if earlier_events:
        for event in [events.CellInfoUpdated(plan.id, cached=True), *earlier_events]:
            stages.send(event)
        return
    PassCache.delete_saved_pass(plan)
    guard = ForeignCodeGuard(prepared.provisioned)
    cache.watch_reads()
    cache.save_if_passed(_run_each_suite(prepared, stages, cache, guard))


def _record_not_executed(cell_id: str, reason: str, stages: StageRunner) -> None:
    stages.emit(events.StageEnded(cell_id, Stage(EXECUTE_STAGE_NAME, "skipped", 0, reason)))


def _list_surroundings(prepared: PreparedCell) -> list[object]:
    """Return what the tests run with, beside the project's files and binaries."""
    build = prepared.build
    return [
        build.runtime,
        build.deps,
        build.toolkit,
        build.chosen_env,
        build.compilers.key,
        build.compilers.changes_key,
        prepared.venv.contents if prepared.venv else None,
        prepared.recipe.no_gpu,
    ]


def _run_each_suite(
    prepared: PreparedCell, stages: StageRunner, cache: PassCache, guard: ForeignCodeGuard
) -> list[events.Event]:
    """Run the suites, and return their events, which `--changed` repeats in a later run."""
    plan = prepared.plan
    sent: list[events.Event] = []

    def send_and_remember(event: events.Event) -> None:
        sent.append(event)
        stages.send(event)

    remembering = StageRunner(plan, stages.leases, stages.store, send_and_remember)
    keeper = FileKeeper(plan)
    missing_data = left_out.list_missing_data(plan.folders)
    for name in plan.suites:
        with suppress(StageStopped):
            _run_suite_stage(name, prepared, remembering, keeper, guard)
        cache.note_reads()
        still_missing = set(left_out.list_missing_data(plan.folders))
        missing_data = [file for file in missing_data if file in still_missing]
    for instrument in prepared.recipe.instruments:
        shortfall = instrument.find_shortfall()
        if shortfall and not plan.options.selection:
            stage = Stage(_INSTRUMENT_STAGE_NAME, "partial", 0, shortfall)
            remembering.emit(events.StageEnded(plan.id, stage))
    if missing_data:
        remembering.emit(events.CellInfoUpdated(plan.id, left_out=missing_data[:MOST_LEFT_OUT]))
    return sent


def _run_suite_stage(
    name: str,
    prepared: PreparedCell,
    stages: StageRunner,
    keeper: FileKeeper,
    guard: ForeignCodeGuard,
) -> None:
    """Run a suite beside the other cells, and again alone if it meets a port in use."""
    plan = prepared.plan
    suite = plan.suites[name]
    gpus = prepared.recipe.gpus
    is_alone = suite.exclusive
    kind_name = kinds.name_kind(suite)

    def run_stage(stage: StageContext) -> StageResult[None]:
        if kinds.needs_python(suite) and not prepared.venv:
            raise Unavailable(prepared.shortfall)
        context = make_suite_context(name, prepared, stage)
        recorder = SuiteRecorder(context, stage.emit)
        with prepared.provisioned.copy.watch_shared_data():
            conclusion = _run_and_conclude(context, recorder, prepared, guard)
        log = stage.provisioner.launcher.log
        if not is_alone and recorder.ports.has_met_used_port(log.get_text()):
            raise PortInUse
        keeper.keep_suite_files(name, stage)
        if not (conclusion.status == "failed" and conclusion.message):
            with prepared.provisioned.copy.watch_shared_data():
                for watch in context.watches:
                    recorder.report(watch.cross_check(partial(_run_again, name, prepared, stage)))
            conclusion = Conclusion("failed") if recorder.failed_tests else conclusion
        _report_warned_files(list(recorder.failed_tests.values()), context, prepared, stage.emit)
        log_untold_failures(log, list(recorder.failed_tests.values()))
        return StageResult(None, conclusion)

    if not is_alone:
        can_run = bool(prepared.venv) or not kinds.needs_python(suite)
        is_timed = can_run and prepared.recipe.can_time and kinds.get_kind(suite).timed
        lease = stages.leases.lease_for_suite(gpus, timed=is_timed)
        try:
            stages.run(f"test:{name}", run_stage, lease, kind_name)
            return
        except PortInUse:
            stages.emit(events.SuiteReset(plan.id, name))
            stages.emit(events.WarningIssued(plan.id, _PORT_IN_USE.format(name)))
            is_alone = True
    stages.run(f"test:{name}", run_stage, stages.leases.lease_whole_machine(gpus), kind_name)


def _run_and_conclude(
    context: SuiteContext, recorder: SuiteRecorder, prepared: PreparedCell, guard: ForeignCodeGuard
) -> Conclusion:
    """Run a suite, and return how its stage has ended."""

    def restore_files() -> None:
        context.restore_files()
        guard.prepare_files()

    conclusion = run_suite(replace(context, report=recorder.report, restore_files=restore_files))
    for watch in context.watches:
        recorder.report(watch.list_more_tests(set(recorder.outcomes)))
    is_narrowed = context.test_globs or context.pytest.chosen or context.pytest.arguments
    unmeasured_limits = recorder.apply_limits(has_all_tests=not is_narrowed)
    guard_conclusion = guard.conclude()
    if guard_conclusion and guard_conclusion.status == "failed":
        return guard_conclusion
    if conclusion.status == "failed":
        return conclusion
    _warn_of_unused_globs(context, list(recorder.outcomes))
    if recorder.failed_tests:
        return Conclusion("failed")
    if conclusion.status != "passed":
        return conclusion

    shortfalls = [watch.find_shortfall() for watch in context.watches if recorder.outcomes]
    for shortfall in [*shortfalls, unmeasured_limits]:
        if shortfall:
            return Conclusion("partial", shortfall)
    if prepared.recipe.device_shortfall:
        return Conclusion("partial", f"gpu tests skipped: {prepared.recipe.device_shortfall}")
    return guard_conclusion or conclusion


def _run_again(
    name: str,
    prepared: PreparedCell,
    stage: StageContext,
    groups: Sequence[str],
    skipped_ids: Collection[str],
    purpose: str,
) -> dict[str, Test]:
    """Run a suite once more for an instrument, and return what its watches make of the records."""
    stage.provisioner.launcher.log.add_line(f"the suite once more, {purpose}")
    context = make_suite_context(name, prepared, stage)
    records = {}

    def keep_records(tests: list[Test], benchmarks: Sequence[Benchmark] = ()) -> None:
        for watch in context.watches:
            tests = list(map(watch.after_test, tests))
        records.update({test.id: test for test in tests})

    skipped_globs = [glob.escape(test_id) + WHOLE_ID_MARK for test_id in skipped_ids]
    run_suite(
        replace(
            context,
            suite=replace(context.suite, skip=(*context.suite.skip, *skipped_globs)),
            test_globs=context.test_globs or list(map(glob.escape, groups)),
            crash_tools=replace(context.crash_tools, reruns_tests=False),
            report=keep_records,
        )
    )
    for watch in context.watches:
        keep_records(watch.list_more_tests(set(records)))
    return records


def _report_warned_files(
    failed_tests: list[Test], context: SuiteContext, prepared: PreparedCell, emit: events.EventSink
) -> None:
    """Record the failed tests again, with the files that they reach and a compiler warned about."""
    folders = prepared.build.folders
    finder = WarnedCodeFinder(prepared.output.warned_files, prepared.binaries, folders)
    tests = []
    for test in failed_tests:
        command = context.commands.get(test.id, context.suite.command or ())
        files = finder.find_reached_files(test, command)
        if files:
            tests.append(replace(test, warned_files=files))
    if tests:
        emit(events.TestsRecorded(context.cell.id, tests, []))


def _warn_of_unused_globs(context: SuiteContext, test_ids: list[str]) -> None:
    if context.pytest.chosen or context.pytest.arguments:
        return
    unused = context.selection.list_unused_globs(test_ids)
    if unused:
        advice = "Correct `skip`, `gpu` or `expect_fail`."
        context.testbed.provisioner.warn(
            f"no test of '{context.name}' matches {abbreviate_list(unused)}. {advice}"
        )
