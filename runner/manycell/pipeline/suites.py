"""The last stages: one for each suite."""

import os
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from manycell.axes import SANITIZER, contribution
from manycell.build.source_paths import SourcePaths
from manycell.model import events
from manycell.model.results import BAD, Benchmark, Conclusion, Stage, Test
from manycell.model.status import NOT_EXECUTED
from manycell.pipeline.pass_cache import PassCache
from manycell.pipeline.prepare import Inspected
from manycell.pipeline.stages import StageContext, StageRunner, StageStopped, StageValue
from manycell.pipeline.watching import watch_for
from manycell.pyenv import drivers
from manycell.suites import kinds
from manycell.suites.base import SuiteContext
from manycell.suites.sanitizers import SanitizerWatch
from manycell.suites.sanitizers.settings import HALTING
from manycell.suites.selection import Selection
from manycell.suites.supervisor import setup
from manycell.system.errors import Unavailable
from manycell.system.words import some


def test(cell: Inspected, stages: StageRunner) -> None:
    plan, build = cell.plan, cell.build
    if plan.options.build_only or not build.runtime:
        only = plan.options.build_only and "--build-only; leave it out to run the tests"
        stage = Stage(NOT_EXECUTED, "skipped", 0, only or cell.shortfall)
        stages.emit(events.StageEnded(plan.id, stage))
        return
    tools = build.runtime, build.deps, build.toolkit, cell.venv and cell.venv.contents
    around = tools, build.chosen_env, cell.recipe.no_gpu, build.compilers.key
    cache = PassCache(plan, cell.output, around)
    if plan.options.changed and (earlier := cache.recall()):
        for event in [events.Learned(plan.id, cached=True), *earlier]:
            stages.send(event)
    else:
        PassCache.forget(plan)
        cache.keep(_run_suites(cell, stages))


def _run_suites(cell: Inspected, stages: StageRunner) -> list[events.Event]:
    """The results go out as they come, so that a killed run keeps them. They are also returned."""
    plan, recipe, happened = cell.plan, cell.recipe, list[events.Event]()

    def send(event: events.Event) -> None:
        happened.append(event)
        stages.send(event)

    recording = StageRunner(plan, stages.leases, stages.store, send)
    usable = recipe.gpus
    can_time = bool(cell.venv and recipe.can_time)
    for name, suite in plan.suites.items():
        lease = stages.leases.for_suite(usable, timed=can_time and kinds.KINDS[suite.kind].timed)
        with suppress(StageStopped):
            recording.run(f"test:{name}", partial(_run_suite, name), cell, lease, suite.kind)
    return happened


def _run_suite(name: str, cell: Inspected, context: StageContext) -> StageValue:
    plan, bad, seen = cell.plan, set[str](), list[str]()
    selection = Selection(plan.suites[name], plan.options.tests)
    if kinds.needs_python(plan.suites[name]) and not cell.venv:
        raise Unavailable(cell.shortfall)

    run = suite_context(name, cell, context)
    watch = run.watch

    def report(tests: list[Test], benchmarks: list[Benchmark]) -> None:
        tests = list(map(selection.judged, map(watch.judged, tests) if watch else tests))
        seen.extend(test.id for test in tests)
        for test in tests:
            (bad.add if test.outcome in BAD else bad.discard)(test.id)
        if sources := cell.output.sources:
            tests = [_with_paths(test, sources) if test.outcome in BAD else test for test in tests]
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


def _with_paths(test: Test, sources: SourcePaths) -> Test:
    message, details, output = map(sources.as_original, (test.message, test.details, test.output))
    return replace(test, message=message, details=details, output=output)


def suite_context(name: str, cell: Inspected, context: StageContext) -> SuiteContext:
    plan, recipe, build, share = cell.plan, cell.recipe, cell.build, context.share
    settings, runtime = plan.settings, build.runtime
    assert recipe.runtime and runtime
    seed, work = plan.options.seed, build.folders.work
    env = {"PYTHONHASHSEED": str(seed % 2**32), **build.env, "MANYCELL_SEED": str(seed)}
    # A suite may compile too.
    env = build.compilers.added_to(env)
    # Last, so that a built program with the name of a tool does not take that tool's place.
    env["PATH"] += f"{os.pathsep}{build.folders.lib}"
    env["MANYCELL_LIB_DIR"] = runtime.path(build.folders.lib)
    env["HYPOTHESIS_STORAGE_DIRECTORY"] = runtime.path(work / "hypothesis")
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
        shown=cell.output.sources.shown if cell.output.sources else str,
        for_make=cell.output.for_make,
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
