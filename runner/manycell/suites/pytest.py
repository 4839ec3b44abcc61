"""The suites that pytest runs: start pytest again and again, until every test has a result."""

from collections.abc import Sequence
from pathlib import Path

from manycell.axes.gpu import EMULATED, GPU
from manycell.host import machine
from manycell.model.results import Benchmark, Conclusion, Test
from manycell.plugin.protocol import Orders
from manycell.suites.context import SuiteContext
from manycell.suites.count_records import CountRecorder
from manycell.suites.counting import (
    InstructionCount,
    InstructionCounter,
    read_counter_log,
)
from manycell.suites.harness import Harness, Results, list_failed
from manycell.suites.selection import SKIPPED
from manycell.suites.supervisor import caches, settings_files
from manycell.suites.supervisor.attempt import Attempt, write_orders
from manycell.suites.supervisor.crashes import Crash
from manycell.suites.supervisor.setup import PLUGIN_PACKAGE, WHEEL_PTH
from manycell.suites.testbed import HIGH_MALLOC
from manycell.system import trees
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import make_empty_folder
from manycell.system.process.output import make_printable
from manycell.system.words import format_count

_FILTER_OPTIONS = ("-k", "-m", "--deselect", "--lf", "--last-failed", "--ignore")


class PytestHarness(Harness):
    """Runs pytest under supervision. The plugin lists and selects the tests, inside pytest."""

    def __init__(self, context: SuiteContext) -> None:
        super().__init__(context)
        assert context.testbed.venv
        self._venv = context.testbed.venv
        self._is_benchmark = context.suite.kind == "benchmark"
        self._is_serial = self._is_benchmark or bool(context.watches)
        self._high_addresses = context.testbed.high_addresses and not self._is_benchmark
        self._crash_helper = context.crash_tools.build_helper()
        self._attempts: list[Attempt] = []
        self._first_pass: list[Attempt] = []
        """The attempts that it took to give each test its first result."""
        self._first_results: Results = {}
        self._undone: list[str] = []
        self._rerunnable: set[str] = set()
        self._broken: dict[str, Crash] = {}
        """The collectors and shared fixtures that crashed or hung a process, and how."""
        self._counter: InstructionCounter | None = None
        """The counter under which pytest starts, for as long as it does."""
        self._counts = CountRecorder(context)

    def run_tests(self, test_ids: list[str]) -> Results:
        context = self.context
        for path in context.suite.path:
            if not self._expand_path(path):
                raise StageError(f"there is no {path}. Correct the `path` of '{context.name}'")
        caches.forget_earlier_runs(context)
        counter = self._prepare_counter()
        # Under QEMU anyway, one start gives both the outcomes and the counts.
        if counter and counter.is_usual_runtime:
            self._counter = counter
        self._first_results, self._undone = self._run_with_restarts(None, reports=True)
        self._first_pass = list(self._attempts)
        self._report_undone()
        if counter:
            self._count_benchmarks(counter)

        for attempt in self._first_pass:
            self._rerunnable.update(attempt.collected or ())
        # A teardown failure may come from a fixture of another test. A rerun without that test
        # would pass and hide the failure.
        for attempt in self._first_pass:
            self._rerunnable -= attempt.failed_in_teardown
        for watch in context.watches:
            context.report(watch.look_closer(self._rerunnable, self._run_for_watch))
        return dict(self._first_results)

    def can_run_again(self, test_id: str) -> bool:
        return test_id in self._rerunnable

    def run_again(self, test_ids: list[str]) -> Results:
        # A broken fixture gets another chance. A broken collector has its own result, and does not.
        self._broken = {
            name: how for name, how in self._broken.items() if name in self._first_results
        }
        results, _ = self._run_with_restarts(test_ids, reports=False)
        return {test_id: results[test_id] for test_id in test_ids if test_id in results}

    def conclude(self, results: Results) -> Conclusion:
        context = self.context
        if self._undone:
            return self.conclude_with_undone_tests(len(self._undone), results)
        if not results:
            return self._conclude_without_tests()
        gpu_skips = sum(attempt.gpu_skips for attempt in self._first_pass)
        conclusion = context.conclude_gpu_skips() if gpu_skips else Conclusion()
        if gpu_skips >= len(results):
            return conclusion
        all_skipped = self.conclude_if_all_skipped(results.values())
        if all_skipped:
            return all_skipped
        if self._is_benchmark and self._lacks_measurements(results):
            advice = "Call the `benchmark` fixture in its tests"
            message = f"the benchmark suite '{context.name}' measured nothing. {advice}"
            return Conclusion("failed", message)
        return self._counts.find_shortfall() or conclusion

    @property
    def stops_at_failure(self) -> bool:
        return _has_reached_maxfail(self._first_pass[-1], self._first_results)

    def prepare_attended_start(self) -> tuple[list[str], dict[str, str]]:
        """Return Python's arguments and variables for a start under a debugger, unsupervised."""
        self._is_serial = True
        self._crash_helper = None
        folder = make_empty_folder(self.context.folder / "debugged")
        orders = self._make_orders(folder, only_ids=None, earlier_ids=[])
        orders.is_attended = True
        env = self._make_env() | write_orders(orders, folder, self.testbed.runtime)
        return ["-m", "pytest", *self._list_arguments(None)], env

    def _prepare_counter(self) -> InstructionCounter | None:
        """Return the counter, if the suite is to be counted and can be."""
        prepare_counter = self.context.measuring.prepare_counter
        if not prepare_counter:
            return None
        try:
            counter = prepare_counter()
            counter.wrap_command(self._venv.make_command())
        except Unavailable as error:
            self._counts.note_uncounted(["the benchmarks"], str(error))
            return None
        return counter

    def _count_benchmarks(self, counter: InstructionCounter) -> None:
        """Report the counts, for which a native cell's benchmarks run once more."""
        benchmarks: dict[str, Benchmark] = {}
        for attempt in self._first_pass:
            benchmarks |= attempt.benchmarks
        results: Results = {}
        if benchmarks and not self._counter:
            self._counter = counter
            trouble_so_far = self.trouble
            self.testbed.launcher.log.add_line("the benchmarks once more, to count instructions")
            results, _ = self._run_with_restarts(list(benchmarks), reports=False)
            # What goes wrong only under the counter is no failure of the suite.
            self.trouble = trouble_so_far
        self._counter = None

        samples_by_id: dict[str, list[int]] = {}
        for attempt in self._attempts:
            samples_by_id |= {name: each for name, each in attempt.instructions.items() if each}
        profiles = read_counter_log(self._counter_log).profiles
        for test_id, benchmark in benchmarks.items():
            if test_id in samples_by_id:
                samples = samples_by_id[test_id]
                of_sample = [each for each in profiles if each.instructions == samples[-1]]
                count = InstructionCount(samples, of_sample[-1] if of_sample else None)
                self._counts.report_count(benchmark, count)
            else:
                reason = results[test_id].message if test_id in results else ""
                first_line = reason.partition("\n")[0] or "Python gave no count"
                self._counts.note_uncounted(
                    [benchmark.id], f"under the counter's QEMU, {first_line}"
                )

    @property
    def _counter_log(self) -> Path:
        return self.context.folder / "counter.log"

    def _run_for_watch(self, test_ids: list[str], purpose: str) -> None:
        self.testbed.launcher.log.add_line(
            f"{format_count(len(test_ids), 'test')} once more, for {purpose}"
        )
        self._run_with_restarts(test_ids, reports=False)

    def _run_with_restarts(
        self, only_ids: list[str] | None, *, reports: bool
    ) -> tuple[Results, list[str]]:
        """Run these tests, or all, and return the results and the ids that are left without one.

        pytest is restarted after a crash or a hang, but only if it gave a new result, so the loop
        ends.
        """
        results: Results = {}
        remaining = only_ids
        while True:
            attempt = self._start_pytest(remaining, reports)
            if remaining is None:
                remaining = attempt.collected
            if attempt.ids_vary and not self._is_serial:
                self._is_serial = True
                self.testbed.launcher.log.add_line(
                    "the workers collect different tests; using none"
                )
                continue
            has_got_further = not attempt.results.keys() <= results.keys()
            results = attempt.results | results
            if remaining is not None:
                remaining = [test_id for test_id in remaining if test_id not in results]
            is_done = remaining == [] or _has_reached_maxfail(attempt, results)
            if is_done or not (attempt.was_disturbed and has_got_further):
                return results, remaining or []

    def _start_pytest(self, only_ids: list[str] | None, reports: bool) -> Attempt:
        """Run pytest once, to its end or until it has to be ended."""
        folder = make_empty_folder(self.context.folder / str(len(self._attempts) + 1))
        attempt = Attempt(
            self.context, folder, self._broken, announces=only_ids is None, reports=reports
        )
        self._attempts.append(attempt)
        # Only a restart maps changed test ids to the earlier ones. A retry must not: a pass with
        # other parameters would say nothing about those that have failed.
        earlier_ids = self._attempts[0].collected if reports else None
        orders = self._make_orders(folder, only_ids, earlier_ids or [])
        arguments = ["-m", "pytest", *self._list_arguments(only_ids)]
        command = self._venv.make_command(*arguments)
        env = self._make_env()
        if self._counter:
            command, variables = self._venv.make_direct_start(*arguments)
            command = self._counter.wrap_command(command)
            env |= variables | self._counter.make_variables(
                self._counter.python_clock,
                self._counter_log,
                wants_profiles=self.context.measuring.wants_profiles,
            )
        attempt.run([*self.testbed.prefix, *command], env, orders)
        self._broken = attempt.broken
        self.trouble = self.trouble or attempt.trouble
        return attempt

    def _make_orders(
        self, folder: Path, only_ids: list[str] | None, earlier_ids: list[str]
    ) -> Orders:
        context = self.context
        folders = self.testbed.folders
        spell = self.testbed.runtime.spell_path
        lockstep = context.pytest.lockstep
        is_timed = context.measuring.can_time and not self._counter
        return Orders(
            journal_folder=spell(folder),
            project=spell(folders.project),
            copy=spell(folders.copy),
            work=spell(folders.work),
            users_spellings=dict(folders.users_spellings),
            axes=context.cell.axes,
            crash_helper=spell(self._crash_helper) if self._crash_helper else None,
            only_ids=only_ids,
            earlier_ids=earlier_ids,
            chosen=list(context.pytest.chosen),
            test_globs=list(context.test_globs),
            skip_globs=list(context.suite.skip),
            skip_reason=SKIPPED,
            gpu_globs=list(context.suite.gpu),
            broken={name: crash.message for name, crash in self._broken.items()},
            no_gpu=context.resources.no_gpu,
            waits_for_gpu=not context.resources.no_gpu and context.cell[GPU] != EMULATED,
            timeout=context.timeout,
            has_retries=context.suite.retries > 0,
            is_serial=self._is_serial,
            measures=self._is_benchmark and is_timed and not lockstep,
            counts=self._counter is not None,
            awaits_turn=context.measuring.await_quiet is not None,
            high_addresses=self._high_addresses,
            lockstep_port=lockstep.port if lockstep else 0,
            lockstep_token=lockstep.token if lockstep else "",
        )

    def _make_env(self) -> dict[str, str]:
        env = self._venv.activate(self.testbed.env) | {"PYTHONUNBUFFERED": "1", "PY_COLORS": "0"}
        if self._high_addresses and self._venv.python.traits.low_heap:
            env |= HIGH_MALLOC
        if (self._venv.site_packages / WHEEL_PTH).exists():
            # Tests inside the package are imported from the wheel, which has the same files.
            env["PY_IGNORE_IMPORTMISMATCH"] = "1"
        return env

    def _list_arguments(self, only_ids: Sequence[str] | None) -> list[str]:
        context = self.context
        cache = self.testbed.runtime.spell_path(caches.get_pytest_cache(context))
        arguments = ["-p", f"{PLUGIN_PACKAGE}.hooks", "--continue-on-collection-errors"]
        arguments += ["-o", f"cache_dir={cache}"]
        workers = context.suite.workers
        if workers == "auto":
            workers = max(context.resources.cores, min(2, machine.count_cores()))
        if workers and not self._is_serial and (only_ids is None or len(only_ids) > 1):
            arguments.append(f"-n{workers}")
        paths = [path for given in context.suite.path for path in self._expand_path(given)]
        arguments += settings_files.list_confining_options(context, paths)
        arguments += [*paths, *context.suite.args, *context.pytest.arguments]
        # The plugin has all output in a file, where it outlives a crash.
        return [*arguments, "--capture=no"]

    def _expand_path(self, given: str) -> list[str]:
        """Return pytest's arguments for one entry of `path`, which may be a glob or a test's id."""
        folders = self.testbed.folders
        pattern, separator, rest = folders.translate_to_copied_paths(given).partition("::")
        arguments = []
        for name in trees.expand_glob(pattern, folders.project):
            spelt = (
                self.testbed.runtime.spell_path(Path(name)) if Path(name).is_absolute() else name
            )
            arguments.append(spelt + separator + rest)
        return arguments

    def _report_undone(self) -> None:
        """Give each test that was collected and got no result the reason for that."""
        last = self._attempts[-1]
        if last.trouble:
            reason = last.trouble.message
        elif _has_reached_maxfail(last, self._first_results):
            reason = "pytest stopped at the failure that --maxfail or -x allows"
        else:
            reason = "the session ended before it"
        vanished = "pytest did not collect it again; its id or its module changes between starts"
        present = set(self._undone if last.collected is None else last.collected)
        records = []
        for test_id in self._undone:
            message = reason if test_id in present else vanished
            records.append(Test(self.context.name, make_printable(test_id), "not_run", 0, message))
        self.context.report(records)

    def _conclude_without_tests(self) -> Conclusion:
        """Return a pass if the command line has left all tests out, and otherwise a failure."""
        context = self.context
        has_filter = any(word.startswith(_FILTER_OPTIONS) for word in context.pytest.arguments)
        is_narrowed = has_filter or context.pytest.chosen or context.test_globs
        if is_narrowed and self._first_pass[-1].deselected:
            return Conclusion()
        return Conclusion(
            "failed", f"the suite '{context.name}' collected no test. Check its `path`"
        )

    def _lacks_measurements(self, results: Results) -> bool:
        """Return whether nothing was timed, with no failure or filter to account for that."""
        context = self.context
        if any(attempt.has_measured for attempt in self._first_pass) or list_failed(results):
            return False
        is_narrowed = context.pytest.chosen or context.test_globs or context.pytest.arguments
        return not (is_narrowed and self._first_pass[0].deselected)


def _has_reached_maxfail(attempt: Attempt, results: Results) -> bool:
    return 0 < attempt.maxfail <= len(list_failed(results))
