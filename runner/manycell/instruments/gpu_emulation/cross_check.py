"""Finding the tests whose verdict depends on the order of threads, on timing, or on unset memory.

A suite that has launched a kernel runs a second time: in the opposite order, with each launch and
copy as late as CUDA allows, and with zeros in new memory. Only a test that fails in either run
needs more runs, which tell why.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from manycell.diagnosis.stacks import ProjectCode
from manycell.instruments.gpu_emulation import verdict
from manycell.instruments.gpu_emulation.files import EmulatorFiles, RuntimeSettings
from manycell.instruments.gpu_emulation.reports import (
    LACK,
    MISSING_WAIT,
    RACE,
    UNSET,
    EmulatorReport,
)
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import FAILING_OUTCOMES, PASSING_OUTCOMES, Test
from manycell.suites.watch import RunSuiteAgain

# A byte that data seldom has several times in a row.
_TELLING_FILL = 0xA7
_ORDER = "order"
# By the detail of the failure.
_MESSAGES = {
    _ORDER: "the order of threads: it {} in ascending order, and {} in descending",
    UNSET: "unset memory: it {} if that is all ones, and {} if it is zeros",
    MISSING_WAIT: "timing: it {} if launches and copies end at once, and {} if they end late",
}
_COMPARED_OUTCOMES = {*PASSING_OUTCOMES, *FAILING_OUTCOMES} - {"timeout"}

_ReportsById = dict[str, list[EmulatorReport]]


@dataclass
class Observations:
    """What one run of a suite has shown. All is by the tests' ids."""

    tests: dict[str, Test] = field(default_factory=dict)
    """The records, before the emulator has changed any."""
    reports: _ReportsById = field(default_factory=dict)
    launching_ids: set[str] = field(default_factory=set)
    judged_ids: set[str] = field(default_factory=set)
    """The tests that a report has failed or skipped."""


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
        """The last of `history` is the suite's own run, and each call of `run_again` adds one."""
        self._suite = suite
        self._files = files
        self._history = history
        self._run_again = run_again
        self._project = project
        self._seen = history[-1]
        self._usual = files.usual_settings
        self._opposite = replace(self._usual, reverses_order=True, runs_late=True, fill=0)
        self._is_one_command = suite in self._seen.launching_ids
        """Whether the emulator cannot tell the suite's tests apart."""

    def find_changes(self) -> list[Test]:
        """Return a new record for each test that the further runs have something to say about."""
        seen = self._seen
        first = {
            test_id: test
            for test_id, test in seen.tests.items()
            if test_id not in seen.judged_ids
            and test.outcome in _COMPARED_OUTCOMES
            and test.failure.kind != FailureKind.SANITIZER
        }
        if not first or not seen.launching_ids - seen.judged_ids:
            return []
        # All tests run, since one may check what a kernel of another has computed.
        purpose = (
            "in the opposite order of threads, with late launches and with zeros in new memory"
        )
        second = self._run(first, self._opposite, purpose, groups=[])
        # A kernel that waits for one in another stream needs that to have run first.
        given_up = [test_id for test_id in first if test_id not in second]
        if given_up:
            in_turn = replace(self._opposite, runs_late=False)
            second |= self._run_some(given_up, in_turn, "without late launches")
        changed = _list_changed(first, second)
        failing = [
            test_id
            for test_id, test in first.items()
            if _fails(test) and test_id not in changed and self._has_launched(test_id)
        ]
        reports = self._look_for_causes([*changed, *failing], self._usual)
        records = []
        for test_id in failing:
            own = self._list_own_reports(test_id, reports)
            if own:
                records.append(self._add_hints(first[test_id], own))
        if changed:
            records += self._blame_changed({key: first[key] for key in changed}, second, reports)
        return records

    def _blame_changed(
        self, first: dict[str, Test], second: dict[str, Test], reports: _ReportsById
    ) -> list[Test]:
        """Return the records of those tests whose verdict has changed because of a kernel."""
        for test_id, more in self._look_for_causes(first, self._opposite).items():
            reports.setdefault(test_id, []).extend(more)
        steady = self._list_steady(first, self._usual)
        steady &= self._list_steady({key: second[key] for key in first}, self._opposite)
        with_zeros = self._run_some(first, replace(self._usual, fill=0), "with zeros in new memory")
        late = self._run_some(first, replace(self._usual, runs_late=True), "with late launches")
        dependences = dict.fromkeys(first, _ORDER)
        dependences |= dict.fromkeys(_list_changed(first, with_zeros), UNSET)
        dependences |= dict.fromkeys(_list_changed(first, late), MISSING_WAIT)
        records = []
        for test_id in first:
            own = self._list_own_reports(test_id, reports)
            # A test that is flaky for some other reason says nothing about the kernels.
            if test_id in steady or any(report.kind == RACE for report in own):
                of_suite = [report for each in reports.values() for report in each]
                # A test without a launch may check what a kernel of another has computed.
                causes = own if self._has_launched(test_id) else own or of_suite
                dependence = dependences[test_id]
                records.append(self._blame(first[test_id], second[test_id], causes, dependence))
        return records

    def _has_launched(self, test_id: str) -> bool:
        return self._is_one_command or test_id in self._seen.launching_ids

    def _list_steady(self, tests: dict[str, Test], settings: RuntimeSettings) -> set[str]:
        again = self._run_some(tests, settings, "to see whether a verdict repeats")
        return set(again) - set(_list_changed(tests, again))

    def _run_some(
        self, test_ids: Collection[str], settings: RuntimeSettings, purpose: str
    ) -> dict[str, Test]:
        """Run the files of these tests, and all others with a launch if one of them has none."""
        launching_ids = self._seen.launching_ids
        wanted: Iterable[str] = (
            test_ids if launching_ids.issuperset(test_ids) else [*test_ids, *launching_ids]
        )
        groups = sorted({test_id.partition("::")[0] for test_id in wanted})
        return self._run(test_ids, settings, purpose, [] if self._is_one_command else groups)

    def _run(
        self, test_ids: Collection[str], settings: RuntimeSettings, purpose: str, groups: list[str]
    ) -> dict[str, Test]:
        """Return the records of these tests from another run, if they have got a verdict."""
        with self._files.use_settings(settings):
            # A test that is judged would only cost the time to start a process again.
            records = self._run_again(groups, self._seen.judged_ids, purpose)
        # A command that a kernel's fault ends early has one record, and none for its tests.
        whole = records.get(self._suite) if self._is_one_command else None
        found = {test_id: records.get(test_id, whole) for test_id in test_ids}
        return {
            test_id: test
            for test_id, test in found.items()
            if test and test.outcome not in ("skipped", "not_run")
        }

    def _look_for_causes(
        self, test_ids: Collection[str], settings: RuntimeSettings
    ) -> _ReportsById:
        """Return the races, the missing waits and the uses of unset memory in these tests."""
        if not test_ids:
            return {}
        searching = replace(
            settings,
            fill=_TELLING_FILL,
            runs_late=False,
            finds_races=True,
            finds_unset=True,
            finds_missing_waits=True,
        )
        self._run_some(test_ids, searching, "to look for races and unset memory")
        return {
            test_id: [report for report in reports if report.kind != LACK]
            for test_id, reports in self._history[-1].reports.items()
        }

    def _list_own_reports(self, test_id: str, reports: _ReportsById) -> list[EmulatorReport]:
        return reports.get(self._suite if self._is_one_command else test_id, [])

    def _blame(
        self, first: Test, second: Test, reports: list[EmulatorReport], dependence: str
    ) -> Test:
        """Return the record of a test whose verdict has changed."""
        verbs = ("fails", "passes") if _fails(first) else ("passes", "fails")
        message = "the verdict depends on " + _MESSAGES[dependence].format(*verbs)
        waits = [report for report in reports if report.kind == MISSING_WAIT]
        races = [report for report in reports if report.kind == RACE]
        # A thread that reads before another has written also reads unset memory.
        causes = races or reports
        if dependence == MISSING_WAIT:
            causes = waits or races
        elif races:
            dependence = _ORDER
        failed = first if _fails(first) else second
        if causes:
            message += f". {verdict.summarise_report(causes[0], self._project)}"
        elif failed.failure.kind == FailureKind.KERNEL_FAULT or failed.outcome == "timeout":
            message += f". {failed.message}"
        return replace(
            verdict.add_reports(failed, causes, self._project),
            id=first.id,
            outcome="failed",
            message=message,
            failure=Failure(FailureKind.KERNEL_FAULT, dependence),
        )

    def _add_hints(self, test: Test, reports: list[EmulatorReport]) -> Test:
        """Return a test that fails in any case, with what may be the reason."""
        reports = sorted(reports, key=lambda report: report.kind != RACE)
        hint = verdict.summarise_report(reports[0], self._project)
        summary, newline, rest = test.message.partition("\n")
        message = f"{summary}. The GPU emulator has also seen this: {hint}{newline}{rest}"
        return replace(verdict.add_reports(test, reports, self._project), message=message)


def _fails(test: Test) -> bool:
    return test.outcome in FAILING_OUTCOMES


def _list_changed(before: Mapping[str, Test], after: Mapping[str, Test]) -> list[str]:
    return [test_id for test_id, test in after.items() if _fails(test) != _fails(before[test_id])]
