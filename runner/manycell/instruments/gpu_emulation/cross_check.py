"""Finding the tests whose verdict depends on the order of threads, or on unset memory.

The tests that launch kernels run a second time, in the opposite order and with zeros in new memory.
Only a test that fails in either run needs more runs, which tell why.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from manycell.diagnosis.stacks import ProjectCode
from manycell.instruments.gpu_emulation import verdict
from manycell.instruments.gpu_emulation.files import EmulatorFiles, RuntimeSettings
from manycell.instruments.gpu_emulation.reports import LACK, RACE, UNSET, EmulatorReport
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import FAILING_OUTCOMES, PASSING_OUTCOMES, Test
from manycell.suites.watch import RunSuiteAgain

# A byte that data seldom has several times in a row.
_TELLING_FILL = 0xA7
_ORDER = (
    "the verdict depends on the order of threads: it {} in ascending order, and {} in descending"
)
_MEMORY = "the verdict depends on unset memory: it {} if that is all ones, and {} if it is zeros"
_COMPARED_OUTCOMES = {*PASSING_OUTCOMES, *FAILING_OUTCOMES} - {"timeout"}


@dataclass
class Observations:
    """What one run of a suite has shown. All is by the tests' ids."""

    tests: dict[str, Test] = field(default_factory=dict)
    """The records, before the emulator has changed any."""
    reports: dict[str, list[EmulatorReport]] = field(default_factory=dict)
    launching_ids: set[str] = field(default_factory=set)
    judged_ids: set[str] = field(default_factory=set)
    """The tests that a report has failed or skipped."""
    cross_checked: dict[str, Test] = field(default_factory=dict)
    """The records that the cross-check has changed."""


class CrossCheck:
    """The further runs of one suite."""

    def __init__(
        self,
        suite: str,
        files: EmulatorFiles,
        history: list[Observations],
        run_again: RunSuiteAgain,
        project: ProjectCode,
    ) -> None:
        """Each call of `run_again` adds to `history`."""
        self._suite = suite
        self._files = files
        self._history = history
        self._run_again = run_again
        self._project = project
        self._is_one_command = False
        self._judged_ids: set[str] = set()

    def find_changes(self, seen: Observations) -> list[Test]:
        """Return a new record for each test that the further runs have something to say about."""
        self._is_one_command = self._suite in seen.launching_ids
        # Each of these would only cost the time to start a process again.
        self._judged_ids = seen.judged_ids
        first = self._choose_tests(seen)
        usual = self._files.usual_settings
        opposite = replace(usual, reverses_order=True, fill=0)
        second = self._run(
            first, opposite, "in the opposite order of threads, and with zeros in new memory"
        )
        changed = _list_changed(first, second)
        # A test that is flaky for some other reason says nothing about the kernels.
        repeated = self._run(changed, usual, "as at first, to see that the verdict repeats")
        unsteady = _list_changed(first, repeated)
        changed = [
            test_id for test_id in changed if test_id in repeated and test_id not in unsteady
        ]
        in_order = self._run(changed, replace(usual, fill=0), "with zeros in new memory")
        by_memory = _list_changed(first, in_order)

        failing = [test_id for test_id in first if test_id in changed or _fails(first[test_id])]
        causes = self._look_for_causes(failing)
        records = []
        for test_id in failing:
            reports = causes.get(test_id, [])
            if test_id in changed:
                records.append(
                    self._blame(first[test_id], second[test_id], reports, test_id in by_memory)
                )
            elif reports:
                records.append(self._add_hints(first[test_id], reports))
        return records

    def _choose_tests(self, seen: Observations) -> dict[str, Test]:
        """Return the tests that may depend on a launch, be it that of a fixture in their file."""
        groups = set(map(_get_group, seen.launching_ids))
        return {
            test_id: test
            for test_id, test in seen.tests.items()
            if (self._is_one_command or _get_group(test_id) in groups)
            and test_id not in seen.judged_ids
            and test.outcome in _COMPARED_OUTCOMES
            and test.failure.kind != FailureKind.SANITIZER
        }

    def _run(
        self, test_ids: Collection[str], settings: RuntimeSettings, purpose: str
    ) -> dict[str, Test]:
        """Return the records of these tests from another run, if they have got a verdict."""
        if not test_ids:
            return {}
        groups = [] if self._is_one_command else list(dict.fromkeys(map(_get_group, test_ids)))
        with self._files.use_settings(settings):
            records = self._run_again(groups, self._judged_ids, purpose)
        # A command that a kernel's fault ends early has one record, and none for its tests.
        whole = records.get(self._suite) if self._is_one_command else None
        found = {test_id: records.get(test_id, whole) for test_id in test_ids}
        return {
            test_id: test
            for test_id, test in found.items()
            if test and test.outcome not in ("skipped", "not_run")
        }

    def _look_for_causes(self, test_ids: list[str]) -> dict[str, list[EmulatorReport]]:
        """Return the races and the uses of unset memory in each of these tests."""
        if not test_ids:
            return {}
        usual = self._files.usual_settings
        settings = replace(usual, finds_races=True, finds_unset=True, fill=_TELLING_FILL)
        self._run(test_ids, settings, "to look for races and unset memory")
        reports = self._history[-1].reports
        causes = {}
        for test_id in test_ids:
            # A command's reports cannot be told apart by test.
            own = reports.get(self._suite if self._is_one_command else test_id, [])
            causes[test_id] = [report for report in own if report.kind != LACK]
        return causes

    def _blame(
        self, first: Test, second: Test, reports: list[EmulatorReport], is_by_memory: bool
    ) -> Test:
        """Return the record of a test whose verdict has changed."""
        verbs = ("fails", "passes") if _fails(first) else ("passes", "fails")
        message = (_MEMORY if is_by_memory else _ORDER).format(*verbs)
        telling = [report for report in reports if report.kind == (UNSET if is_by_memory else RACE)]
        # A thread that reads before another has written also reads unset memory.
        races = [report for report in reports if report.kind == RACE]
        causes = races or telling
        if causes:
            message += f". {verdict.summarise_report(causes[0], self._project)}"
        failed = first if _fails(first) else second
        return replace(
            verdict.add_reports(failed, causes, self._project),
            id=first.id,
            outcome="failed",
            message=message,
            failure=Failure(
                FailureKind.KERNEL_FAULT, UNSET if is_by_memory and not races else "order"
            ),
        )

    def _add_hints(self, test: Test, reports: list[EmulatorReport]) -> Test:
        """Return a test that fails in any case, with what may be the reason."""
        reports = sorted(reports, key=lambda report: report.kind != RACE)
        hint = verdict.summarise_report(reports[0], self._project)
        summary, newline, rest = test.message.partition("\n")
        message = f"{summary}. The GPU emulator has also seen this: {hint}{newline}{rest}"
        return replace(verdict.add_reports(test, reports, self._project), message=message)


def _get_group(test_id: str) -> str:
    """Return the file or the program that a test is in."""
    return test_id.partition("::")[0]


def _fails(test: Test) -> bool:
    return test.outcome in FAILING_OUTCOMES


def _list_changed(before: Mapping[str, Test], after: Mapping[str, Test]) -> list[str]:
    return [test_id for test_id, test in after.items() if _fails(test) != _fails(before[test_id])]
