"""One cell's tools, folders and environment, and the steps that make them."""

from collections.abc import Callable
from functools import cached_property

from manycell.artifacts import inspection
from manycell.axes.cell import axis_variable
from manycell.axes.python import PYTHON
from manycell.build import facts, tools
from manycell.build.job import Built, Job
from manycell.config.settings import Suite
from manycell.engine import recipe
from manycell.engine.plan import Plan
from manycell.host import machine
from manycell.model import events
from manycell.model.results import Benchmark, Test
from manycell.provision import native_deps
from manycell.provision.lock import Pins
from manycell.provision.provisioner import Supplies
from manycell.pyenv import interpreter
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Environments, Venv
from manycell.runtimes.base import Runtime
from manycell.suites.base import SuiteRun
from manycell.suites.supervisor import setup
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import empty_folder, remove, write_atomic
from manycell.system.process import environment

STALE_LOCK = "the lock is out of date: it lacks {}. Run `manycell lock`."


def pins_of(plan: Plan) -> Pins:
    return plan.lock.hosts.get(str(machine.host()), Pins()) if plan.lock else Pins()


class Workshop:
    recipe: recipe.Recipe
    job: Job
    built: Built
    wanted: Requirements
    venv: Venv | None = None

    def __init__(self, plan: Plan, supplies: Supplies, emit: events.Emit) -> None:
        self.plan, self.supplies, self._emit = plan, supplies, emit
        self._plain_env: dict[str, str] = {}

    def provision(self) -> None:
        plan, supplies = self.plan, self.supplies
        self.recipe = recipe.of(plan)
        self._make_folders()
        compilers = self.recipe.toolchain.prepare(supplies)
        toolkit = self.recipe.cuda.prepare(supplies) if self.recipe.cuda else None
        for bundle in self.recipe.system.bundles():
            supplies.get(bundle)
        prefixes = native_deps.prepare(plan.settings.native_deps, plan.cell, supplies)
        runtime = self._runtime()
        chosen = environment.matching(plan.settings.pass_env) | plan.settings.env
        self._plain_env = environment.for_cells() | dict.fromkeys(
            ("TMPDIR", "TEMP", "TMP"), str(plan.work / "tmp")
        )
        env = self._plain_env | chosen | self._about_the_cell(runtime)
        path = compilers.env.get("PATH") or env.get("PATH", "")
        env["PATH"], hidden = tools.search_path(path, compilers, toolkit, supplies)
        self.job = Job(
            plan.settings.build,
            plan.cell.platform,
            plan.root,
            plan.work,
            compilers,
            toolkit,
            runtime,
            prefixes,
            supplies,
            env,
            chosen,
            lambda: self.environments,
            hidden=hidden,
        )
        self._describe()

    def _make_folders(self) -> None:
        work = self.plan.work
        if self.plan.options.recreate_before:
            remove(work)
        empty_folder(work / "tmp")
        if not (ignore := work.parents[1] / ".gitignore").exists():
            write_atomic(ignore, "*\n")

    def _runtime(self) -> Runtime | None:
        """A tool that no registry has for this host lowers what the cell can reach."""
        recipe, runtime = self.recipe, None
        try:
            if recipe.target:
                runtime = recipe.target.prepare(self.supplies, self.plan.work)
            for bundle in recipe.for_python():
                self.supplies.get(bundle)
        except Unavailable as error:
            if recipe.builds_in_python:
                raise
            recipe.shortfall, recipe.python = str(error), None
        return runtime

    def _about_the_cell(self, runtime: Runtime | None) -> dict[str, str]:
        env = {axis_variable(name): value for name, value in self.plan.cell.axes.items()}
        if runtime and runtime.emulator:
            env["MANYCELL_EMULATOR"] = str(runtime.emulator)
        return env | {"MANYCELL_ID": self.plan.id}

    def _describe(self) -> None:
        job, target, build = self.job, self.recipe.target, self.plan.settings.build
        measured = facts.measure(job)
        facts.check(measured, self.plan.cell)
        used = {
            "compiler": f"{measured['compiler']} ({job.compilers.origin})",
            "build system": str(build.system),
        }
        if job.toolkit:
            used["cuda"] = f"{job.toolkit.version} ({job.toolkit.origin})"
        flags = [
            *job.type_flags,
            *build.cflags,
            *build.cxxflags,
            *build.fflags,
            *build.cudaflags,
            *build.ldflags,
        ]
        runtime = target.name if target and job.runtime else None
        self._emit(
            events.Learned(
                self.plan.id,
                runtime,
                machine.description(),
                flags=flags,
                facts=measured,
                tools=used,
            )
        )

    def build(self, cores: int) -> None:
        self.job.cores = cores
        if self.job.toolkit:
            self.job.toolkit.check_architectures(self.job.settings.cuda_architectures)
        self.built = self.recipe.system.build(self.job)
        inspection.gather(self.job, self.built)

    @cached_property
    def environments(self) -> Environments:
        job, source, env = self.job, self.recipe.python, self._plain_env
        if not (job.runtime and source):
            raise Unavailable(self.recipe.shortfall)
        exe = source.locate(self.supplies)
        python = interpreter.examine(exe, job.runtime, self.supplies, env, self.plan.cell[PYTHON])
        self._emit(events.Learned(self.plan.id, facts={"python": python.traits.version}))
        locked, renew = pins_of(self.plan).packages, self.plan.options.recreate_before
        return Environments(python, self.supplies, env, job.with_compilers(env), locked, renew)

    def make_venv(self) -> None:
        try:
            environments = self.environments
        except Unavailable as error:
            self.recipe.shortfall = str(error)
            raise
        self.wanted = setup.requirements(self.plan.settings.deps, self.job, self.built.wheel)
        if self.plan.lock and environments.request(self.wanted) not in environments.locked:
            self._emit(events.Noted(self.plan.id, STALE_LOCK.format("some test packages")))
        shared = setup.shared_venv(environments, self.wanted)
        self.venv = setup.own_venv(environments, shared, self.job, self.built.wheel)
        self._emit(
            events.Learned(self.plan.id, tools={"packages": " ".join(shared.contents.packages)})
        )

    def inspect(self) -> None:
        found = inspection.Inspection(
            self.job, self.built, self.venv.site_packages if self.venv else None
        )
        self._emit(events.Learned(self.plan.id, binaries=list(found.binaries.values())))
        if kinds := dict(found.problems()):
            problems = list(kinds)
            more = f"; and {len(problems) - 3} more" if len(problems) > 3 else ""
            raise StageError(
                "; ".join(problems[:3]) + more, "\n".join(problems), failure=kinds[problems[0]]
            )

    def test_env(self) -> dict[str, str]:
        job, seed = self.job, self.plan.options.seed
        assert job.runtime
        env = {"PYTHONHASHSEED": str(seed % 2**32), **job.env, "MANYCELL_SEED": str(seed)}
        env["MANYCELL_LIB_DIR"] = job.runtime.path(job.lib)
        env["HYPOTHESIS_STORAGE_DIRECTORY"] = job.runtime.path(job.work / "hypothesis")
        env.setdefault("COVERAGE_FILE", job.runtime.path(job.work / "coverage"))
        own = [job.lib, *job.prefixes.libraries, *(job.toolkit.libraries if job.toolkit else ())]
        job.runtime.add_libraries(env, own)
        return env

    def suite_run(
        self, name: str, suite: Suite, report: Callable[[list[Test], list[Benchmark]], None]
    ) -> SuiteRun:
        plan, target = self.plan, self.recipe.target
        assert target and self.job.runtime
        return SuiteRun(
            name,
            suite,
            plan.cell.axes,
            self.job,
            self.job.runtime,
            self.venv,
            self.test_env(),
            self.supplies.launcher,
            empty_folder(plan.work / "suites" / name),
            report,
            slowdown=target.slowdown,
            emulated=target.emulated,
            has_deps=bool(plan.settings.deps or self.built.wheel),
            high_addresses=plan.settings.high_addresses and self.job.platform.bits == 64,
            no_gpu=self.recipe.no_gpu,
            pytest_args=plan.options.pytest_args,
            chosen=plan.options.chosen,
        )
