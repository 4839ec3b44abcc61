"""Giving each report of the emulator to the test that has caused it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from manycell.diagnosis.stacks import ProjectCode
from manycell.diagnosis.symbols import StackFrame, symbolize
from manycell.instruments.base import TestedCell
from manycell.instruments.gpu_emulation import verdict
from manycell.instruments.gpu_emulation.cross_check import CrossCheck, Observations
from manycell.instruments.gpu_emulation.files import EmulatorFiles
from manycell.instruments.gpu_emulation.reports import (
    DELIBERATE_KINDS,
    FAULT_RETURNED_MARK,
    LACK,
    LAUNCH_MARK,
    RACE,
    UNSET,
    EmulatorReport,
    parse_reports,
)
from manycell.instruments.report_folders import ReportFolders
from manycell.model.failures import FailureKind
from manycell.model.results import FAILING_OUTCOMES, Test
from manycell.plugin.protocol import NEW_REPORT
from manycell.suites.watch import PytestFollower, RunSuiteAgain, Watch, hash_test_id
from manycell.system.words import abbreviate_list

# The runtime prints this too, which tells a test of a command's own tool.
_PRINTED_LACK = re.compile(r"manycell: (the GPU emulator lacks .*)")
# A warning of LLVM's library for OpenMP.
_TOO_FEW_THREADS = "Cannot form a team with"


class EmulatorWatch(Watch):
    """The hooks that collect one suite's reports, and fail or skip the tests that caused them."""

    def __init__(
        self, tested: TestedCell, files: EmulatorFiles, history: list[Observations]
    ) -> None:
        """`history` gets what this run of the suite shows, and then what each cross-check does."""
        folders = tested.build.folders
        self._suite = tested.suite
        self._files = files
        self._history = history
        self._seen = Observations()
        history.append(self._seen)
        self._project = ProjectCode(folders)
        root = folders.tmp / f"gpu-emulator-{hash_test_id(self._suite)}"
        self._folders = ReportFolders(root, files.reports_link)
        self._work = folders.work.resolve()
        self._addr2line = files.addr2line
        self._symbolize = cache(self._find_calls)
        self._started_ids: list[str] = []
        self._marks: dict[str, set[str]] = defaultdict(set)
        self._is_pytest = False
        self._cross_checked: dict[str, Test] = {}
        """The records that the cross-check has changed, which are final."""
        self._lacks: dict[str, str] = {}
        """What has ended a test early, by its id."""
        self._lacks_by_crash: dict[str, str] = {}
        """The same, by the message of the crash that the test seemed to have."""

    @contextmanager
    def watch_suite(self) -> Iterator[None]:
        try:
            # Whatever is reported outside any test goes to a record with the suite's name.
            self.before_test(self._suite)
            yield
        finally:
            self._files.reports_link.unlink(missing_ok=True)

    def before_test(self, test_id: str) -> None:
        self._started_ids.append(test_id)
        self._folders.point_link_at(test_id)

    def get_before_test_script(self) -> str:
        return self._folders.make_pointing_script()

    def follow_pytest(self) -> PytestFollower:
        self._is_pytest = True
        return _Follower(self, self._suite, self._folders.get_folder(self._suite))

    def assign_new_reports(self, folder: Path, test_id: str) -> list[EmulatorReport]:
        """Give what is new in a folder to a test, and return the reports among it."""
        reports = []
        for file in sorted(folder.glob("*")):
            if file.name == LAUNCH_MARK:
                self._seen.launching_ids.add(test_id)
                file.unlink()
            elif file.name == FAULT_RETURNED_MARK:
                self._marks[test_id].add(file.name)
            else:
                reports += parse_reports(self._folders.read_new_text(file), self._symbolize)
        if reports:
            self._seen.reports.setdefault(test_id, []).extend(reports)
        return reports

    def _find_calls(self, binary: Path, offset: int) -> list[StackFrame]:
        is_cells_own = binary.is_relative_to(self._work) and binary.is_file()
        frames = symbolize(binary, offset, self._addr2line) if is_cells_own else []
        # The function that clang writes for a launch has the line of the kernel itself.
        return [frame for frame in frames if "__device_stub__" not in frame.function]

    def after_test(self, test: Test) -> Test:
        if test.outcome == "not_run" or test is self._cross_checked.get(test.id):
            return test
        self.assign_new_reports(self._folders.get_folder(test.id), test.id)
        self._seen.tests[test.id] = test
        reports = self._seen.reports.get(test.id, [])
        faults = [report for report in reports if self._is_fault(report, test)]
        if faults:
            # A race may only follow from the fault that has ended the kernel.
            faults.sort(key=lambda report: report.kind == RACE)
            self._seen.judged_ids.add(test.id)
            return verdict.fail_test(test, faults, self._project)
        lack = self._find_lack(test, reports)
        if not lack or test.failure.kind == FailureKind.SANITIZER:
            return test
        self._seen.judged_ids.add(test.id)
        self._lacks[test.id] = lack
        return verdict.judge_unfinished_test(test, lack)

    def _is_fault(self, report: EmulatorReport, test: Test) -> bool:
        if report.kind in DELIBERATE_KINDS:
            # On a GPU too, such a fault fails a pytest test, since its process cannot go on.
            is_noticed = FAULT_RETURNED_MARK in self._marks[test.id] and not self._is_pytest
            return test.outcome in FAILING_OUTCOMES or not is_noticed
        return report.kind not in (LACK, UNSET)

    def _find_lack(self, test: Test, reports: list[EmulatorReport]) -> str | None:
        """Return what a test needs and the emulator lacks, if there is such a thing."""
        for report in reports:
            if report.kind == LACK:
                if test.outcome == "crashed":
                    self._lacks_by_crash[test.message] = report.message
                return report.message
        if test.outcome not in FAILING_OUTCOMES:
            return None
        output = f"{test.output}\n{test.details}"
        printed = _PRINTED_LACK.search(output)
        if printed:
            return printed[1]
        if self._files.usual_settings.finds_races and _TOO_FEW_THREADS in output:
            return "the GPU emulator lacks a second thread for OpenMP under tsan"
        # The other tests of a shared fixture that has ended a process quote that crash.
        quoted = [lack for crash, lack in self._lacks_by_crash.items() if crash in test.message]
        return quoted[-1] if quoted and test.outcome == "error" else None

    def list_more_tests(self, recorded_ids: Collection[str]) -> list[Test]:
        """Return records for the reports that no test has, such as those of a whole command."""
        for folder in self._folders.list_other_folders([*self._started_ids, *recorded_ids]):
            self.assign_new_reports(folder, self._suite)
        unrecorded = []
        for test_id in dict.fromkeys([*self._started_ids, *self._seen.reports]):
            test = Test(self._suite, test_id, "passed", 0, "")
            if test_id in recorded_ids:
                continue
            if self.after_test(test) is not test:
                unrecorded.append(test)
            else:
                del self._seen.tests[test_id]
        return unrecorded

    def cross_check(self, run_again: RunSuiteAgain) -> list[Test]:
        check = CrossCheck(self._suite, self._files, self._history, run_again, self._project)
        self._cross_checked = {test.id: test for test in check.find_changes()}
        return list(self._cross_checked.values())

    def find_shortfall(self) -> str | None:
        if not self._lacks:
            return None
        start = "the GPU emulator lacks "
        features = [lack.removeprefix(start) for lack in dict.fromkeys(self._lacks.values())]
        return f"gpu tests skipped: {start}{abbreviate_list(features)}"


class _Follower(PytestFollower):
    """Assigns the reports of one pytest process, which all land in the suite's own folder."""

    report_folder: Path

    def __init__(self, watch: EmulatorWatch, suite: str, folder: Path) -> None:
        self.report_folder = folder
        self._watch = watch
        self._suite = suite

    def on_pause(self, topic: str, busy_with: str, test_id: str | None) -> bool:
        if topic != NEW_REPORT:
            return False
        reports = self._watch.assign_new_reports(self.report_folder, busy_with or self._suite)
        # A fault stays with its process, and a line is reported only once in it.
        return bool(reports) and test_id is not None

    def on_process_lost(self, busy_with: str) -> None:
        self._watch.assign_new_reports(self.report_folder, busy_with)
