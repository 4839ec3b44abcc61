"""The last stages: one for each suite."""

import os
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from manycell.axes import SANITIZER, contribution
from manycell.model import events
from manycell.model.results import BAD, Benchmark, Conclusion, Stage, Test
from manycell.model.status import NOT_EXECUTED
from manycell.pipeline import kept_files, ports
from manycell.pipeline.pass_cache import PassCache
from manycell.pipeline.prepare import Inspected
from manycell.pipeline.stages import Lease, StageContext, StageRunner, StageStopped, StageValue
from manycell.pipeline.watching import watch_for
from manycell.pyenv import drivers
from manycell.suites import kinds
from manycell.suites.base import SuiteContext
from manycell.suites.sanitizers import SanitizerWatch
from manycell.suites.sanitizers.settings import HALTING
from manycell.suites.supervisor import setup
from manycell.system.errors import Unavailable
from manycell.system.files import empty_folder
from manycell.system.process import environment
from manycell.system.words import some
from manycell.workspace import home, left_out

MOST_LEFT_OUT = 1000
_PORT_IN_USE = (
    "the suite '{}' met a port that is in use, so it runs again while no other cell tests. "
    "Give it `exclusive: true` to save the first try."
)


def test(cell: Inspected, stages: StageRunner) -> None:
    plan = cell.plan
    build = cell.build
    if plan.options.build_only or not build.runtime:
        only = plan.options.build_only and "--build-only; leave it out to run the tests"
        stage = Stage(NOT_EXECUTED, "skipped", 0, only or cell.shortfall)
        stages.emit(events.StageEnded(plan.id, stage))
        return
    tools = build.runtime, build.deps, build.toolkit, cell.venv and cell.venv.contents
    around = tools, build.chosen_env, cell.recipe.no_gpu, build.compilers.key
    cache = PassCache(plan, cell.copy, cell.output, around)
    if plan.options.changed and (earlier := cache.recall()):
        for event in [events.Learned(plan.id, cached=True), *earlier]:
            stages.send(event)
    else:
        PassCache.forget(plan)
        cache.watch_reads()
        cache.keep(_run_suites(cell, stages, cache))


def _run_suites(cell: Inspected, stages: StageRunner, cache: PassCache) -> list[events.Event]:
    """The results go out as they come, so that a killed run keeps them. They are also returned."""
    plan = cell.plan
    happened = list[events.Event]()

    def send(event: events.Event) -> None:
        happened.append(event)
        stages.send(event)

    recording = StageRunner(plan, stages.leases, stages.store, send)
    keeper = kept_files.FileKeeper(plan)
    unmade = left_out.list_unmade_data(plan.folders)
    for name in plan.suites:
        with suppress(StageStopped):
            _run_suite_stage(name, cell, recording, keeper)
        cache.note_reads()
        still_unmade = set(left_out.list_unmade_data(plan.folders))
        unmade = [file for file in unmade if file in still_unmade]
    if unmade:
        recording.emit(events.Learned(plan.id, left_out=unmade[:MOST_LEFT_OUT]))
    return happened


def _run_suite_stage(
    name: str, cell: Inspected, stages: StageRunner, keeper: kept_files.FileKeeper
) -> None:
    """Run a suite beside the other cells, and again alone if it meets a port in use."""
    suite = cell.plan.suites[name]
    gpus = cell.recipe.gpus

    def run(lease: Lease, *, is_alone: bool) -> None:
        def step(cell: Inspected, context: StageContext) -> StageValue:
            watch = ports.PortWatch()
            with cell.copy.watching_shared_data():
                ended = _run_suite(name, cell, context, watch)
            if not is_alone and watch.has_met_used_port(context.provisioner.launcher.log.text()):
                raise ports.PortInUse
            keeper.keep(name, context)
            return ended

        stages.run(f"test:{name}", step, cell, lease, suite.kind)

    if not suite.exclusive:
        is_timed = bool(cell.venv) and cell.recipe.can_time and kinds.KINDS[suite.kind].timed
        try:
            return run(stages.leases.for_suite(gpus, timed=is_timed), is_alone=False)
        except ports.PortInUse:
            stages.emit(events.SuiteReset(cell.plan.id, name))
            stages.emit(events.Noted(cell.plan.id, _PORT_IN_USE.format(name)))
    return run(stages.leases.alone(gpus), is_alone=True)


def _run_suite(
    name: str, cell: Inspected, context: StageContext, ports_watch: ports.PortWatch
) -> StageValue:
    plan = cell.plan
    bad = set[str]()
    seen = list[str]()
    if kinds.needs_python(plan.suites[name]) and not cell.venv:
        raise Unavailable(cell.shortfall)

    run = suite_context(name, cell, context)
    watch = run.watch
    selection = run.selection

    def report(tests: list[Test], benchmarks: list[Benchmark]) -> None:
        ports_watch.look_at(tests)
        tests = list(map(selection.judged, map(watch.judged, tests) if watch else tests))
        seen.extend(test.id for test in tests)
        for test in tests:
            (bad.add if test.outcome in BAD else bad.discard)(test.id)
        context.emit(events.TestsRecorded(plan.id, tests, benchmarks))

    ended = kinds.run_suite(replace(run, report=report))
    if watch:
        report(watch.unclaimed(name, set(seen)), [])
        ended = _unless_unchecked(ended, watch, name) if seen else ended
    is_whole = ended.status != "failed" and not (plan.options.chosen or plan.options.pytest_args)
    if is_whole and (unused := selection.unused(seen)):
        context.provisioner.warn(
            f"no test of '{name}' matches {some(unused)}. Correct `skip` or `expect_fail`."
        )
    if ended.status == "passed" and (why := cell.recipe.device_shortfall):
        ended = Conclusion("partial", f"gpu tests skipped: {why}")
    has_failed_tests = bad and ended.status != "failed"
    return StageValue(conclusion=Conclusion("failed") if has_failed_tests else ended)


def _unless_unchecked(ended: Conclusion, watch: SanitizerWatch, name: str) -> Conclusion:
    if (
        ended.status == "passed"
        and (tool := watch.settings.tools.program)
        and not watch.has_seen_files
    ):
        reason = f"{tool.name} has checked no program of '{name}'; let the build link with $CC"
        return Conclusion("partial", reason)
    return ended


def _start_afresh(cell: Inspected) -> None:
    """Take away all that earlier suites and runs have left."""
    build = cell.build
    assert build.runtime
    if cell.copy.reset_for_tests():
        cell.restore_venv()
    empty_folder(build.folders.tmp)
    home.make_home(build.folders.home, build.env)
    build.runtime.reset_home()


def _list_home_variables(cell: Inspected) -> dict[str, str]:
    """Tests have a home of their own, unless `pass_env` or `env` gives them one."""
    build = cell.build
    if not build.chosen_env.keys().isdisjoint(environment.HOME_VARIABLES):
        return {}
    return home.list_home_variables(build.folders.home, build.env)


def suite_context(name: str, cell: Inspected, context: StageContext) -> SuiteContext:
    plan = cell.plan
    recipe = cell.recipe
    build = cell.build
    share = context.share
    settings = plan.settings
    runtime = build.runtime
    assert recipe.runtime and runtime
    seed = plan.options.seed
    work = build.folders.work
    env = {"PYTHONHASHSEED": str(seed % 2**32), **build.env, "MANYCELL_SEED": str(seed)}
    env |= _list_home_variables(cell)
    # A suite may compile too.
    env = build.compilers.added_to(env)
    # Last, so that a built program with the name of a tool does not take that tool's place.
    env["PATH"] += f"{os.pathsep}{build.folders.lib}"
    env["MANYCELL_LIB_DIR"] = runtime.path(build.folders.lib)
    env["HYPOTHESIS_STORAGE_DIRECTORY"] = runtime.path(build.folders.tmp / "hypothesis")
    env.setdefault("COVERAGE_FILE", runtime.path(work / "coverage"))
    of_toolkit = build.toolkit.libraries if build.toolkit else ()
    runtime.add_libraries(env, [build.folders.lib, *build.deps.libraries, *of_toolkit])
    if watch := watch_for(cell, env):
        env |= watch.settings.variables("program")
    # For a program that the suite itself compiles with UBSan.
    env.setdefault("UBSAN_OPTIONS", HALTING)
    if build.driver_python and cell.venv and not kinds.needs_python(plan.suites[name]):
        env = drivers.switched(env, cell.venv, work)
    return SuiteContext(
        name=name,
        suite=plan.suites[name],
        cell=plan.cell,
        folders=build.folders,
        runtime=runtime,
        provisioner=context.provisioner,
        env=env | ({"CUDA_VISIBLE_DEVICES": share.gpu.uuid} if share.gpu else {}),
        venv=cell.venv,
        start_afresh=partial(_start_afresh, cell),
        make_variables=cell.output.make_variables,
        for_meson=cell.output.for_meson,
        crash_helper=partial(setup.crash_helper, build, context.provisioner),
        names_crashes=not plan.variant or plan.variant.names_crashes,
        addr2line=build.compilers.plain.tools.get("addr2line"),
        prefix=[*contribution(plan.cell).prefix, *(watch.settings.gpu_prefix if watch else ())],
        slowdown=recipe.runtime.slowdown * plan.cell[SANITIZER].slowdown,
        untimed=not recipe.can_time,
        watch=watch,
        high_addresses=settings.high_addresses and build.platform.bits == 64,
        has_deps=bool(settings.deps or cell.output.wheel),
        cores=share.cores,
        await_quiet=share.await_quiet,
        no_gpu=recipe.no_gpu,
        pytest_args=plan.options.pytest_args,
        chosen=plan.options.chosen,
        only=plan.options.tests,
    )
