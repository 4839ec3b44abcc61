"""Assigning the sanitizer reports of one pytest process to its tests.

All of them land in the suite's own folder. plugin/new_reports.py pauses the process whenever
there is a new one, so it belongs to the test that the process is in.
"""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from manycell.diagnosis.symbols import StackFrame
from manycell.instruments.base import TestedCell
from manycell.instruments.sanitizers.in_python import topics
from manycell.instruments.sanitizers.inbox import Inbox
from manycell.instruments.sanitizers.python_setup import PACKAGE
from manycell.instruments.sanitizers.reports import LEAK, SIGNAL, SanitizerReport
from manycell.instruments.sanitizers.verdict import summarise_report
from manycell.model.results import Test
from manycell.plugin.protocol import NEW_REPORT
from manycell.suites.watch import PytestFollower

LeakSite = tuple[StackFrame, ...]
"""The project's frames in the stack of an allocation."""
_UNCLEAR: LeakSite = ()


class SanitizerFollower(PytestFollower):
    """The sanitizers' part in one start of pytest."""

    arguments = ("-p", f"{PACKAGE}.pytest_plugin")

    def __init__(
        self, tested: TestedCell, inbox: Inbox, leak_checks: str, *, can_clear_up_leaks: bool
    ) -> None:
        """`leak_checks` is `topics.AROUND_SESSION`, `topics.AFTER_EACH_TEST`, or empty for never.

        `can_clear_up_leaks` says whether a slower run could give a leak its whole stack.
        """
        self.report_folder = inbox.get_folder(tested.suite)
        self.env = {topics.LEAK_CHECKS_VARIABLE: leak_checks}
        self.results: Mapping[str, Test] = {}
        self.may_have_leaked = bool(leak_checks)
        """Whether the session may have leaked.

        It stays true if pytest dies before its last check.
        """
        self.new_leaks: list[SanitizerReport] = []
        """The leaks of the whole session."""
        self.tests_with_unclear_leaks: list[str] = []
        """The tests that have leaked from a place that the stacks do not show."""
        self._suite = tested.suite
        self._warn = tested.provisioner.warn
        self._inbox = inbox
        self._can_clear_up_leaks = can_clear_up_leaks
        self._leaked_bytes = Counter[LeakSite]()

    def on_pause(self, topic: str, busy_with: str, test_id: str | None) -> bool:
        """Give new reports to the present test or collector. Return whether pytest must restart."""
        if topic != NEW_REPORT:
            self._on_leak_check(topic, test_id)
            return False
        reports = self._assign_new_reports(busy_with or self._suite)
        # A sanitizer reports each faulty line only once, so the next test needs a new process.
        has_error = any(report.kind not in (LEAK, SIGNAL) for report in reports)
        return has_error and test_id is not None

    def on_process_lost(self, busy_with: str) -> None:
        self._assign_new_reports(busy_with)

    def on_exit(self, tests: Mapping[str, Test]) -> None:
        self._assign_new_reports(self._suite)
        self.results = tests

    def _assign_new_reports(self, test_id: str) -> list[SanitizerReport]:
        reports = self._inbox.read_new(self._inbox.get_folder(self._suite))
        self._inbox.assign(test_id, reports)
        return reports

    def _on_leak_check(self, topic: str, test_id: str | None) -> None:
        """Keep a session's new leaks, assign a test's, and warn of those before any test."""
        growth = self._read_leak_growth()
        has_unclear_leak = growth.pop(_UNCLEAR, None) is not None
        leaks = list(growth.values())
        if topic == topics.LEAKS_AFTER_SESSION:
            self.new_leaks = leaks
            self.may_have_leaked = bool(leaks) or has_unclear_leak
        elif topic == topics.LEAKS_AFTER_TEST and test_id:
            self._inbox.assign(test_id, leaks)
            if has_unclear_leak and not leaks:
                self.tests_with_unclear_leaks.append(test_id)
        elif leaks:
            summary = summarise_report(leaks[0], self._inbox.blame)
            self._warn(f"before any test, {summary.message}.")

    def _read_leak_growth(self) -> dict[LeakSite, SanitizerReport]:
        """Return a report for each site that has leaked more. Each check lists all leaks again."""
        inbox = self._inbox
        folder = inbox.get_folder(self._suite)
        leaked_bytes = Counter[LeakSite]()
        examples = {}
        for report in inbox.read_new(folder, with_unclear_leaks=self._can_clear_up_leaks):
            if report.kind == LEAK:
                site = tuple(inbox.blame.list_project_frames(report))
                leaked_bytes[site] += report.leaked_bytes
                examples[site] = report
            else:
                inbox.assign(self._suite, [report])
        growth = leaked_bytes - self._leaked_bytes
        self._leaked_bytes |= leaked_bytes
        return {
            site: replace(examples[site], headline=f"{size} bytes leak")
            for site, size in growth.items()
        }
