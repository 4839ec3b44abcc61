"""pytest and benchmark suites: start pytest again and again, until every test has a result."""

from collections.abc import Sequence
from pathlib import Path

from manycell.host import machine
from manycell.model.results import GOOD, Conclusion, Test
from manycell.runtimes.sanitized import REPORTS
from manycell.suites import selection
from manycell.suites.base import SuiteContext, after_retry, failed
from manycell.suites.supervisor import memory, settings_files, setup, unused_plugins
from manycell.suites.supervisor.attempt import Attempt
from manycell.system import trees
from manycell.system.process.output import printable
from manycell.system.words import plural

_FILTERS = ("-k", "-m", "--deselect", "--lf", "--last-failed", "--ignore")


class Supervisor:
    def __init__(self, run: SuiteContext) -> None:
        assert run.venv
        self._run = run
        self._venv = run.venv
        self._is_benchmark = run.suite.kind == "benchmark"
        self._helper = run.crash_helper()
        self._broken: dict[str, str] = {}
        self._attempts: list[Attempt] = []
        self._serial = self._is_benchmark or bool(run.watch)
        self._leaks = "at the end" if run.watch and run.watch.checks_python_for_leaks else ""

    def run(self) -> Conclusion:
        if missing := [path for path in self._run.suite.path if not self._expand(path)]:
            advice = f"Correct the `path` of '{self._run.name}'"
            return Conclusion("failed", f"there is no {missing[0]}. {advice}")
        memory.forget(self._run)
        tests, undone = self._run_all(None, quiet=False)
        firsts = list(self._attempts)
        self._explain(undone, tests)
        collected = {name for attempt in firsts for name in attempt.collected or ()}
        # Alone, such a test would pass without the fixture that failed.
        collected -= {name for attempt in firsts for name in attempt.in_teardown}
        self._trace_leaks(firsts, collected)
        for number in range(2, self._run.suite.retries + 2):
            if not (bad := [name for name in failed(tests) if name in collected]):
                break
            self._broken = {name: how for name, how in self._broken.items() if name in tests}
            again, _ = self._run_all(bad, quiet=True)
            retried = [name for name in bad if name in again]
            tests |= {name: after_retry(tests[name], again[name], number) for name in retried}
            self._run.report([tests[name] for name in retried], [])
        return self._judge(tests, undone, firsts)

    def _trace_leaks(self, attempts: list[Attempt], collected: set[str]) -> None:
        """A check after each test is slow, so only the tests of a process that leaked get one."""
        run = self._run
        watch = self._run.watch
        for attempt in attempts if self._leaks else ():
            assert watch and attempt.reported
            own = {name: test for name, test in attempt.tests.items() if name in collected}
            # One that fails may not get as far as freeing.
            clean = {n: t for n, t in own.items() if watch.judged(t).outcome in (*GOOD, "skipped")}
            leaks = attempt.reported.new_leaks
            if (leaks == [] and not attempt.reported.has_unclear_leaks) or not clean:
                continue
            if suspects := self._check_each(list(clean), "a leak check after each"):
                with watch.with_whole_stacks():
                    self._check_each(suspects, "whole stacks for their leaks")
            run.report(list(clean.values()), [])
            if leaks and own == clean and all(watch.judged(test) is test for test in own.values()):
                watch.blame(run.name, leaks)

    def _check_each(self, names: list[str], purpose: str) -> list[str]:
        """Those that leaked from an unknown place."""
        self._run.launcher.log.note(f"{plural(len(names), 'test')} once more, for {purpose}")
        self._leaks = "each"
        first = len(self._attempts)
        self._run_all(names, quiet=True)
        self._leaks = ""
        heard = (attempt.reported for attempt in self._attempts[first:])
        return [name for reported in heard if reported for name in reported.suspects]

    def _explain(self, undone: list[str], tests: dict[str, Test]) -> None:
        last = self._attempts[-1]
        if last.conclusion:
            why = last.conclusion.message
        elif 0 < last.maxfail <= len(failed(tests)):
            why = "pytest stopped at the failure that --maxfail or -x allows"
        else:
            why = "the session ended before it"
        gone = "pytest did not collect it again; its id or its module changes between starts"
        present = set(undone if last.collected is None else last.collected)
        reasons = {printable(name): why if name in present else gone for name in undone}
        records = [Test(self._run.name, name, "not_run", 0, reasons[name]) for name in reasons]
        self._run.report(records, [])

    def _run_all(self, only: list[str] | None, *, quiet: bool) -> tuple[dict[str, Test], list[str]]:
        """Each attempt either gets further or is the last, so this cannot loop."""
        tests: dict[str, Test] = {}
        while True:
            attempt = self._attempt(only, quiet)
            if attempt.ids_vary and not self._serial:
                self._serial = True
                only = only or attempt.collected
                self._run.launcher.log.note("the workers collect different tests; using none")
                continue
            progress = not attempt.tests.keys() <= tests.keys()
            tests = attempt.tests | tests
            if only is None and attempt.collected is not None:
                only = attempt.collected
            only = only and [name for name in only if name not in tests]
            enough = 0 < attempt.maxfail <= len(failed(tests))
            if only == [] or enough or not (attempt.disturbed and progress):
                return tests, only or []

    def _attempt(self, only: list[str] | None, quiet: bool) -> Attempt:
        run = self._run
        folder = run.folder / str(len(self._attempts) + 1)
        self._attempts.append(attempt := Attempt(run, folder, announce=only is None, quiet=quiet))
        command = self._venv.command("-m", "pytest", *self._arguments(only))
        attempt.run([*run.prefix, *command], self._variables(attempt, only, quiet))
        self._broken |= attempt.broken
        return attempt

    def for_a_debugger(self) -> tuple[list[str], dict[str, str]]:
        """Python's arguments and variables, for a start that nobody supervises."""
        run = self._run
        self._attempts.append(Attempt(run, run.folder / "debugged", announce=False, quiet=True))
        self._serial = True
        self._helper = None
        env = self._variables(self._attempts[0], None, True, attended=True, reports=None, leaks="")
        return ["-m", "pytest", *self._arguments(None)], env

    def _variables(
        self, attempt: Attempt, only: list[str] | None, quiet: bool, **more: object
    ) -> dict[str, str]:
        run = self._run
        path = self._run.runtime.path
        high = run.high_addresses and not self._is_benchmark
        orders = {
            "root": path(run.folders.project),
            "copy": path(run.folders.copy),
            "users_spellings": run.folders.users_spellings,
            "work": path(run.folders.work),
            "axes": run.cell.axes,
            "helper": self._helper and path(self._helper),
            "only": only,
            # A retry with other parameters would say nothing about those that failed.
            "earlier": None if quiet else self._attempts[0].collected,
            "chosen": run.chosen,
            "tests": run.only,
            "skip": [run.suite.skip, selection.SKIPPED],
            "broken": self._broken,
            "no_gpu": run.no_gpu,
            "timeout": run.timeout,
            "retries": run.suite.retries,
            "serial": self._serial,
            "measure": self._is_benchmark and not run.untimed and not run.lockstep,
            "reports": run.watch and path(run.folders.work / REPORTS),
            "leaks": self._leaks,
            "high_addresses": high,
            "lockstep": run.lockstep,
            "waits": bool(run.await_quiet),
        }
        env = self._venv.activate(run.env) | {"PYTHONUNBUFFERED": "1", "PY_COLORS": "0"}
        env |= run.high_malloc if high and self._venv.python.traits.low_heap else {}
        if (self._venv.site_packages / "manycell.pth").exists():
            # Tests inside the package are imported from the wheel, which has the same files.
            env["PY_IGNORE_IMPORTMISMATCH"] = "1"
        return env | attempt.ordered(orders | more)

    def _expand(self, given: str) -> list[str]:
        file, colons, rest = self._run.folders.with_copied_paths(given).partition("::")
        root = self._run.folders.project
        spelt = self._run.runtime.path
        found = trees.expand_glob(file, root)
        names = [spelt(Path(name)) if Path(name).is_absolute() else name for name in sorted(found)]
        return [name + colons + rest for name in names]

    def _arguments(self, only: Sequence[str] | None) -> list[str]:
        run = self._run
        workers = self._run.suite.workers
        if workers == "auto":
            workers = max(run.cores, min(2, machine.cores()))
        parallel = workers and not self._serial and (only is None or len(only) > 1)
        paths = [path for given in run.suite.path for path in self._expand(given)]
        return [
            *("-p", f"{setup.PACKAGE}.hooks", "--continue-on-collection-errors"),
            *("-o", f"cache_dir={run.runtime.path(memory.pytest_cache(run))}"),
            *([f"-n{workers}"] if parallel else unused_plugins.options(run)),
            *settings_files.options(run, paths),
            *paths,
            *run.suite.args,
            *run.pytest_args,
            # The plugin has all output in a file, where it outlives a crash.
            "--capture=no",
        ]

    def _judge(
        self, tests: dict[str, Test], undone: list[str], firsts: list[Attempt]
    ) -> Conclusion:
        run = self._run
        name = self._run.name
        for attempt in self._attempts:
            if attempt.conclusion:
                return attempt.conclusion
        if undone:
            return Conclusion("failed", f"{plural(len(undone), 'test')} of '{name}' did not run")
        if not tests:
            narrowed = (
                run.chosen or run.only or any(word.startswith(_FILTERS) for word in run.pytest_args)
            )
            if narrowed and firsts[-1].deselected:
                return Conclusion()
            return Conclusion("failed", f"the suite '{name}' collected no test. Check its `path`")
        gpu_skips = sum(attempt.gpu_skips for attempt in firsts)
        shortfall = run.gpu_shortfall if gpu_skips else Conclusion()
        if gpu_skips >= len(tests):
            return shortfall
        if skipped := run.all_skipped(tests.values()):
            return skipped
        measured = any(attempt.benchmarks for attempt in firsts)
        excused = failed(tests) or (
            firsts[0].deselected and (run.chosen or run.only or run.pytest_args)
        )
        if self._is_benchmark and not measured and not excused:
            advice = "Call the `benchmark` fixture in its tests"
            return Conclusion("failed", f"the benchmark suite '{name}' measured nothing. {advice}")
        return shortfall


def run_suite(run: SuiteContext) -> Conclusion:
    return Supervisor(run).run()
