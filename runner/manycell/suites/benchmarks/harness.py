"""The harness of a benchmark suite with a `command`."""

from msgspec.structs import replace

from manycell.model.results import FAILING_OUTCOMES, Benchmark, Conclusion, Test
from manycell.suites.benchmarks import catch2, google
from manycell.suites.benchmarks.framework import Effort, Framework, UnitResults
from manycell.suites.benchmarks.program import BenchmarkProgram
from manycell.suites.benchmarks.results_file import ResultsFile
from manycell.suites.context import SuiteContext
from manycell.suites.count_records import CountRecorder
from manycell.suites.harness import Harness, Results
from manycell.system.errors import Unavailable


def recognise_framework(context: SuiteContext) -> Framework:
    """Return the framework of a suite's program, by the symbols in its file."""
    program = BenchmarkProgram(context)
    file = program.find_file()
    content = file.read_bytes() if file else b""
    if any(mark in content for mark in google.MARKS):
        return google.GoogleBenchmark(program)
    if any(mark in content for mark in catch2.MARKS):
        return catch2.Catch2(program, content)
    return ResultsFile(program)


def select_wanted_results(results: UnitResults, context: SuiteContext) -> UnitResults:
    """Return a unit's results without those that `--test` and `skip` leave out.

    A failure always stays, since it may have kept a wanted benchmark from running.
    """
    selection = context.selection
    tests = [
        test
        for test in results.tests
        if selection.wants(test.id) or test.outcome in FAILING_OUTCOMES
    ]
    benchmarks = [
        benchmark
        for benchmark in results.benchmarks
        if selection.wants(benchmark.id) and not selection.skips(benchmark.id)
    ]
    return replace(results, tests=tests, benchmarks=benchmarks)


class BenchmarkHarness(Harness):
    """Runs each unit with real clocks for its outcomes and times, and then counts it if need be."""

    env: dict[str, str]

    def __init__(self, context: SuiteContext) -> None:
        super().__init__(context)
        self._framework = recognise_framework(context)
        self.env = self._framework.program.env
        self._units: list[str] = []
        self._unit_by_test_id: dict[str, str] = {}
        self._counts = CountRecorder(context)

    def list_tests(self) -> list[str]:
        self._units = self._framework.list_units()
        if not self._units:
            self.fail_for_no_tests("Its program has no benchmark, or its arguments select none")
        return self._units if self._framework.lists_benchmarks else []

    def run_tests(self, test_ids: list[str]) -> Results:
        context = self.context
        units = test_ids
        if not self._framework.lists_benchmarks:
            units = list(filter(self._framework.may_want, self._units))
        if units and context.measuring.await_quiet:
            with self.testbed.launcher.wait_stopwatch:
                context.measuring.await_quiet()

        results: Results = {}
        for unit in units:
            reason = self.explain_skip(unit)
            if reason:
                tests = [Test(context.name, unit, "skipped", 0, reason)]
            else:
                tests = self._measure_unit(unit)
            context.report(tests)
            results |= {test.id: test for test in tests}
        return results

    def run_again(self, test_ids: list[str]) -> Results:
        results: Results = {}
        for unit in dict.fromkeys(self._unit_by_test_id[test_id] for test_id in test_ids):
            results |= {test.id: test for test in self._measure_unit(unit)}
            if unit in test_ids:
                # A group has a record of its own only where it has failed.
                results.setdefault(unit, Test(self.context.name, unit, "passed", 0, ""))
        return results

    def run_for_stack(self, test: Test, env: dict[str, str]) -> str:
        results = self._framework.run_unit(self._unit_by_test_id[test.id], self._effort, env)
        return "".join(again.output for again in results.tests if again.id == test.id)

    def conclude(self, results: Results) -> Conclusion:
        if not results and not self.context.test_globs:
            advice = "Select test cases that have a BENCHMARK"
            message = f"the benchmark suite '{self.context.name}' measured nothing. {advice}"
            return Conclusion("failed", message)
        return self._counts.find_shortfall() or super().conclude(results)

    @property
    def _effort(self) -> Effort:
        return Effort.FULL if self.context.measuring.can_time else Effort.CHECK

    def _measure_unit(self, unit: str) -> list[Test]:
        """Run a unit, report its figures, and return its tests' records."""
        context = self.context
        self.announce_test(unit)
        results = select_wanted_results(self._framework.run_unit(unit, self._effort), context)
        self._unit_by_test_id |= {test.id: unit for test in results.tests}
        benchmarks = results.benchmarks
        if context.measuring.can_time:
            context.report([], benchmarks)
        else:
            # Any of the figures may come from a clock.
            benchmarks = [Benchmark(each.id, suite=each.suite) for each in benchmarks]

        if benchmarks and context.measuring.prepare_counter:
            try:
                counts = self._framework.count_unit(unit)
            except Unavailable as error:
                self._counts.note_uncounted([each.id for each in benchmarks], str(error))
            else:
                for benchmark in benchmarks:
                    self._counts.report_count(benchmark, counts.get(benchmark.id))
        return results.tests
