"""The last stages: one for each suite."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from manycell.axes.registry import contribution
from manycell.host import gpus
from manycell.model import events
from manycell.model.results import BAD, Benchmark, Conclusion, Stage, Test
from manycell.model.status import NOT_EXECUTED
from manycell.model.symptoms import classify
from manycell.pipeline.pass_cache import PassCache
from manycell.pipeline.prepare import Inspected
from manycell.pipeline.stages import Share, StageContext, StageRunner, StageStopped, StageValue
from manycell.suites import kinds
from manycell.suites.base import SuiteContext
from manycell.suites.supervisor import setup
from manycell.system.errors import Unavailable


def test(inspected: Inspected, stages: StageRunner) -> None:
    recipe, plan = inspected.provisioned.recipe, inspected.provisioned.recipe.plan
    if plan.options.build_only or not (recipe.runtime and inspected.provisioned.build.runtime):
        only = plan.options.build_only and "--build-only; leave it out to run the tests"
        stage = Stage(NOT_EXECUTED, "skipped", 0, only or inspected.provisioned.shortfall)
        stages.emit(events.StageEnded(plan.id, stage))
        return
    cache = _pass_cache(inspected, stages.context(Share()))
    if plan.options.changed and (earlier := cache.recall()):
        for event in [events.Learned(plan.id, cached=True), *earlier]:
            stages.send(event)
        return
    happened: list[events.Event] = []

    def emit(event: events.Event) -> None:
        happened.append(event)
        stages.send(event)

    recording = StageRunner(plan, stages.leases, stages.store, emit)
    PassCache.forget(plan)
    usable = [] if recipe.no_gpu else gpus.usable(plan.options.device)
    can_time = bool(inspected.installed.venv) and not recipe.runtime.emulated
    for name, suite in plan.suites.items():
        lease = stages.leases.for_suite(usable, timed=can_time and kinds.KINDS[suite.kind].timed)
        with suppress(StageStopped):
            recording.run(f"test:{name}", partial(_run_suite, name), inspected, lease, suite.kind)
    cache.keep(happened)


def _pass_cache(inspected: Inspected, context: StageContext) -> PassCache:
    recipe, build, venv = (
        inspected.provisioned.recipe,
        inspected.provisioned.build,
        inspected.installed.venv,
    )
    tools = build.runtime, build.deps, build.toolkit, venv and venv.contents.instance
    surroundings = tools, build.chosen_env, recipe.no_gpu, setup.plugin_key()
    return PassCache(recipe.plan, inspected.output.files, surroundings, context.provisioner)


def _run_suite(name: str, inspected: Inspected, context: StageContext) -> StageValue:
    plan, installed, bad = inspected.provisioned.recipe.plan, inspected.installed, set[str]()
    if kinds.needs_python(plan.suites[name]) and not installed.venv:
        raise Unavailable(installed.conclusion.message or inspected.provisioned.shortfall)

    def report(tests: list[Test], benchmarks: list[Benchmark]) -> None:
        for test in tests:
            (bad.add if test.outcome in BAD else bad.discard)(test.id)
        context.emit(events.TestsRecorded(plan.id, list(map(_classified, tests)), benchmarks))

    ended = kinds.run_suite(suite_context(name, inspected, context, report))
    return StageValue(
        conclusion=Conclusion("failed") if bad and ended.status != "failed" else ended
    )


def _classified(test: Test) -> Test:
    if test.outcome not in BAD:
        return test
    return replace(test, failure=classify(test.message, otherwise=test.failure))


def suite_context(
    name: str,
    inspected: Inspected,
    context: StageContext,
    report: Callable[[list[Test], list[Benchmark]], None] = lambda tests, benchmarks: None,
) -> SuiteContext:
    recipe, build, (cores, gpu) = (
        inspected.provisioned.recipe,
        inspected.provisioned.build,
        context.share,
    )
    plan, settings, runtime = recipe.plan, recipe.plan.settings, build.runtime
    assert recipe.runtime and runtime
    seed, work = plan.options.seed, build.folders.work
    env = {"PYTHONHASHSEED": str(seed % 2**32), **build.env, "MANYCELL_SEED": str(seed)}
    env["MANYCELL_LIB_DIR"] = runtime.path(build.folders.lib)
    env["HYPOTHESIS_STORAGE_DIRECTORY"] = runtime.path(work / "hypothesis")
    env.setdefault("COVERAGE_FILE", runtime.path(work / "coverage"))
    of_toolkit = build.toolkit.libraries if build.toolkit else ()
    runtime.add_libraries(env, [build.folders.lib, *build.deps.libraries, *of_toolkit])
    return SuiteContext(
        name=name,
        suite=plan.suites[name],
        cell=plan.cell,
        folders=build.folders,
        runtime=runtime,
        provisioner=context.provisioner,
        env=env | ({"CUDA_VISIBLE_DEVICES": gpu.uuid} if gpu else {}),
        report=report,
        venv=inspected.installed.venv,
        crash_helper=partial(setup.crash_helper, build, context.provisioner),
        prefix=contribution(plan.cell).prefix,
        slowdown=recipe.runtime.slowdown,
        emulated=recipe.runtime.emulated,
        high_addresses=settings.high_addresses and build.platform.bits == 64,
        may_use_plugins=any(
            (settings.deps, settings.env, settings.pass_env, inspected.output.wheel)
        ),
        cores=cores,
        no_gpu=recipe.no_gpu,
        pytest_args=plan.options.pytest_args,
        chosen=plan.options.chosen,
    )
