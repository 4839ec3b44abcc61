"""Programs that use the BENCHMARK of Catch2, in version 2 or 3."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from manycell.model.results import Benchmark, Test
from manycell.suites.benchmarks.framework import Effort, Framework, UnitResults
from manycell.suites.benchmarks.program import BenchmarkProgram
from manycell.suites.counting import ALL_CLOCKS, InstructionCount, SpanProfile, find_spans_of_length
from manycell.suites.frameworks import quote_for_catch2

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

MARKS = (b"N5Catch", b"@Catch@@")
"""Parts of symbols, of which a program with this framework has at least one."""

_LISTING_OF_VERSION_2 = "--list-test-names-only"
_HIDDEN_BENCHMARKS = "[!benchmark],[.][benchmark]"
_SAMPLES_BY_EFFORT = {Effort.CHECK: 1, Effort.SAMPLE: 10}
_SAMPLES_FOR_COUNTING = 3
_FLAGS_WITHOUT_VALUE = (
    *("-a", "--abort", "-b", "--break", "-e", "--nothrow", "-i", "--invisibles", "-s", "--success"),
    *("-#", "--filenames-as-tags", "--allow-running-no-tests", "--benchmark-no-analysis"),
    "--skip-benchmarks",
)
_OUTPUT_OPTIONS = ("-r", "--reporter", "-o", "--out")
_FAILURES = "//Expression[@success='false'] | //Exception | //Failure | //FatalErrorCondition"
_SECONDS_PER_NANOSECOND = 1e-9


class _Result(NamedTuple):
    """One BENCHMARK, as the XML reporter has written it."""

    id: str
    mean_seconds: float | None
    """The time of one iteration, or None if the benchmark did not get to its end."""
    samples: int
    iterations: int
    """The number of iterations in each sample."""


class Catch2(Framework):
    """Each test case is a unit. A benchmark's id is "CASE::NAME", or "CASE/SECTION::NAME"."""

    def __init__(self, program: BenchmarkProgram, content: bytes) -> None:
        """`content` is that of the program's file."""
        super().__init__(program)
        self._is_version_2 = _LISTING_OF_VERSION_2.encode() in content
        self._options, self._test_specs = _split_arguments(program.arguments)

    def list_units(self) -> list[str]:
        names = self._list_cases(self._test_specs)
        if not self._test_specs:
            names += self._list_cases([_HIDDEN_BENCHMARKS])
        return list(dict.fromkeys(names))

    def _list_cases(self, test_specs: Sequence[str]) -> list[str]:
        if self._is_version_2:
            # Its exit code is the number of the cases.
            output = self.program.run([*self._options, *test_specs, _LISTING_OF_VERSION_2]).output
            return [line.strip('"') for line in output.splitlines() if line.strip()]
        self.read_listing([*self._options, *test_specs, "--list-tests", *_list_report_options()])
        return [name.text or "" for name in self._read_report().iterfind("TestCase/Name")]

    def may_want(self, unit: str) -> bool:
        return self.context.selection.may_want_part_of(unit, separators=("::", "/"))

    def run_unit(
        self, unit: str, effort: Effort, env: Mapping[str, str] | None = None
    ) -> UnitResults:
        arguments = self._list_arguments(unit, _SAMPLES_BY_EFFORT.get(effort))
        record = self.program.record_run(unit, self.program.run(arguments, env))
        report = self._read_report()
        results = _read_results(report, unit)
        finished = [result for result in results if result.mean_seconds is not None]
        seconds = record.seconds / max(len(results), 1)
        tests = [Test(record.suite, result.id, "passed", seconds, "") for result in finished]

        record = self._apply_reported_outcome(record, report)
        if record.outcome != "passed":
            unfinished_ids = [result.id for result in results if result.mean_seconds is None]
            tests += [replace(record, id=test_id) for test_id in unfinished_ids or [unit]]
        benchmarks = [
            Benchmark(
                id=result.id,
                suite=record.suite,
                median_seconds=result.mean_seconds,
                rounds=result.samples,
            )
            for result in finished
        ]
        return UnitResults(tests, benchmarks)

    def count_unit(self, unit: str) -> dict[str, InstructionCount]:
        arguments = self._list_arguments(unit, _SAMPLES_FOR_COUNTING)
        profiles = self.program.run_counted(arguments, ALL_CLOCKS)
        counts = {}
        for result in reversed(_read_results(self._read_report(), unit)):
            instructions = ALL_CLOCKS.convert_to_instructions(result.mean_seconds or 0)
            profile = _take_last_sample(profiles, instructions * result.iterations, result.samples)
            counts[result.id] = InstructionCount([instructions], profile)
        return counts

    def _list_arguments(self, unit: str, samples: int | None) -> list[str]:
        arguments = [quote_for_catch2(unit), *self._options, *_list_report_options()]
        # The analysis is slow, and adds only a confidence interval.
        arguments.append("--benchmark-no-analysis")
        if samples:
            arguments += ["--benchmark-samples", str(samples)]
        return arguments

    def _read_report(self) -> "Element":
        """Return as much of the last start's XML as can be read, since a crash may cut it short."""
        from lxml import etree

        file = self.program.results_file
        content = file.read_bytes() if file.exists() else b""
        parser = etree.XMLParser(recover=True, resolve_entities=False, huge_tree=True)
        root = etree.fromstring(content, parser) if content.strip() else None
        return etree.Element("empty") if root is None else root

    def _apply_reported_outcome(self, record: Test, report: "Element") -> Test:
        """Return a program's record with the failed check or the skip that its report has."""
        failures = report.xpath(_FAILURES)
        assert isinstance(failures, list)
        skip = report.find(".//Skip")
        if not failures and skip is not None and record.outcome in ("passed", "failed"):
            return replace(record, outcome="skipped", message=_join_text(skip))
        if record.outcome == "passed" and report.find(".//TestCase") is None:
            return replace(record, outcome="error", message="the program has not run it")
        # Version 2 exits with 0 after a benchmark has thrown an exception.
        has_failed_check = record.outcome == "failed" and failures
        failed_benchmark = report.find(".//BenchmarkResults/failed")
        has_ended = record.outcome in ("passed", "failed")
        if has_ended and not has_failed_check and failed_benchmark is not None:
            return replace(record, outcome="failed", message=failed_benchmark.get("message", ""))
        if not has_failed_check:
            return record
        first: Element = failures[0]
        file = self.context.testbed.folders.format_reported_path(first.get("filename", ""))
        location = f"{file}:{first.get('line')}"
        return replace(record, message=_describe_failure(first), location=location)


def _list_report_options() -> list[str]:
    return ["--reporter", "xml", "--out", "{benchmarks}"]


def _split_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the user's options, except those for the output, and the words that select cases."""
    options = []
    test_specs = []
    words = iter(arguments)
    for word in words:
        if not word.startswith("-"):
            test_specs.append(word)
            continue
        option = [word]
        if "=" not in word and word not in _FLAGS_WITHOUT_VALUE:
            option.append(next(words, ""))
        if word.partition("=")[0] not in _OUTPUT_OPTIONS:
            options += option
    return options, test_specs


def _read_results(report: "Element", unit: str) -> list[_Result]:
    results = []
    uses: Counter[str] = Counter()
    for element in report.iter("BenchmarkResults"):
        sections = [section.get("name", "") for section in element.iterancestors("Section")]
        benchmark_id = f"{'/'.join([unit, *reversed(sections)])}::{element.get('name')}"
        # A generator or a loop can run one BENCHMARK several times.
        uses[benchmark_id] += 1
        if uses[benchmark_id] > 1:
            benchmark_id += f" #{uses[benchmark_id]}"
        mean = element.find("mean[@value]")
        seconds = None if mean is None else float(mean.attrib["value"]) * _SECONDS_PER_NANOSECOND
        samples = int(element.get("samples", 0))
        results.append(_Result(benchmark_id, seconds, samples, int(element.get("iterations", 0))))
    return results


def _take_last_sample(
    profiles: list[SpanProfile], instructions: float, samples: int
) -> SpanProfile | None:
    """Return the last profile of about this length, and remove those from its first sample on."""
    matching = find_spans_of_length(profiles, instructions)
    if not matching:
        return None
    last = profiles[matching[-1]]
    del profiles[matching[-samples:][0] :]
    return last


def _describe_failure(element: "Element") -> str:
    """Return a failed check, such as "REQUIRE(n == 2), with 1 == 2", or an exception's text."""
    original = element.find("Original")
    if original is None:
        return _join_text(element)
    details = " ".join(_join_text(child) for child in element if child is not original)
    return f"{element.get('type')}({_join_text(original)}), with {details}"


def _join_text(element: "Element") -> str:
    return " ".join("".join(map(str, element.itertext())).split())
