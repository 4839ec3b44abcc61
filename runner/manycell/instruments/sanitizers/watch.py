"""Giving each report of a sanitizer to the test that has caused it.

All processes of a cell write their reports through one symlink. Tests run one at a time, and before
each native test the symlink is pointed at that test's folder. For pytest, see `pytest_follower`.
"""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from manycell.instruments.base import TestedCell
from manycell.instruments.sanitizers import files
from manycell.instruments.sanitizers.blame import Blame
from manycell.instruments.sanitizers.in_python import topics
from manycell.instruments.sanitizers.in_python.startup import PythonOrders
from manycell.instruments.sanitizers.inbox import Inbox
from manycell.instruments.sanitizers.pytest_follower import SanitizerFollower
from manycell.instruments.sanitizers.python_setup import PythonPlan
from manycell.instruments.sanitizers.reports import (
    LEAK,
    SanitizerReport,
    has_seen_cuda_call,
    parse_reports,
)
from manycell.instruments.sanitizers.settings import SanitizerSettings
from manycell.instruments.sanitizers.verdict import apply_reports
from manycell.model.results import PASSING_OUTCOMES, Test
from manycell.suites.watch import RunTestsAgain, Watch, hash_test_id
from manycell.system.files import write_atomic


class SanitizerWatch(Watch):
    """The hooks that collect one suite's sanitizer reports, and fail the tests that caused them."""

    def __init__(
        self, tested: TestedCell, settings: SanitizerSettings, python: PythonPlan | None
    ) -> None:
        # UBSan alone says nothing about a signal.
        self.reports_crashes = settings.active.names != ("ubsan",)
        self._tested = tested
        self._suite = tested.suite
        self._settings = settings
        self._python = python
        self._work = settings.folders.work
        folder = settings.folders.tmp / f"sanitizer-{hash_test_id(self._suite)}"
        self._inbox = Inbox(folder, settings.reports_link, Blame(settings.folders))
        self._started_ids: list[str] = []
        self._followers: list[SanitizerFollower] = []
        self._leak_checks = topics.AROUND_SESSION if python and python.usual.finds_leaks else ""
        """When the next pytest is to look for leaks."""

    @contextmanager
    def watch_suite(self) -> Iterator[None]:
        try:
            # Whatever is reported outside any test goes to a record with the suite's name.
            self.before_test(self._suite)
            words = self._settings.list_valgrind_words("program")
            command = b"".join(os.fsencode(word) + b"\0" for word in words)
            write_atomic(self._work / files.VALGRIND_COMMAND, command)
            if self._python:
                self._write_python_orders(self._python.usual)
            yield
        finally:
            files.delete_suite_files(self._work)

    def before_test(self, test_id: str) -> None:
        """Point the symlink at the folder of a test that manycell itself is about to start."""
        self._started_ids.append(test_id)
        self._inbox.point_link_at(test_id)

    def get_before_test_script(self) -> str:
        return self._inbox.make_pointing_script()

    def after_test(self, test: Test) -> Test:
        """Return a test's record, failed if the test has caused a report.

        `SuiteRecorder.report` passes every record through here, some more than once.
        """
        inbox = self._inbox
        if test.outcome != "not_run":
            inbox.assign(test.id, inbox.read_new(inbox.get_folder(test.id)))
        reports = inbox.assigned.get(test.id) or self._find_printed_reports(test)
        return apply_reports(test, reports, inbox.blame)

    def _find_printed_reports(self, test: Test) -> list[SanitizerReport]:
        """Return the reports in a test's own output.

        Beside ASan, gcc's UBSan prints them there in a program that the cell has not linked.
        """
        if "ubsan" not in self._settings.active.names or ": runtime error: " not in test.output:
            return []
        printed = [report for report in parse_reports(test.output) if report.kind != LEAK]
        return list(filter(self._inbox.blame.list_project_frames, printed))

    def list_more_tests(self, recorded_ids: Collection[str]) -> list[Test]:
        """Return records for the reports that no test has, such as one from a module's import."""
        inbox = self._inbox
        for folder in inbox.list_other_folders([*self._started_ids, *recorded_ids]):
            inbox.assign(self._suite, inbox.read_new(folder))
        unrecorded = []
        for test_id in dict.fromkeys([*self._started_ids, *inbox.assigned]):
            test = Test(self._suite, test_id, "passed", 0, "")
            if test_id not in recorded_ids and self._has_reports(test):
                unrecorded.append(test)
        return unrecorded

    def find_shortfall(self) -> str | None:
        # valgrind and compute-sanitizer leave a file for each process that they have checked.
        logs = list(self._inbox.root.glob("*/*"))
        active = self._settings.active
        if active.has_valgrind and not logs:
            advice = "let the build link with $CC"
            return f"valgrind has checked no program of '{self._suite}'; {advice}"
        gpu_logs = [log for log in logs if log.name.startswith("gpu.")]
        if active.gpu_tool and not any(has_seen_cuda_call(log.read_bytes()) for log in gpu_logs):
            advice = "leave the suite out of this cell, or check that the tool suits the driver"
            return f"compute-sanitizer has seen no CUDA call in '{self._suite}'; {advice}"
        return None

    def follow_pytest(self) -> SanitizerFollower:
        follower = SanitizerFollower(
            self._tested,
            self._inbox,
            self._leak_checks,
            can_clear_up_leaks=bool(self._python and self._python.with_whole_stacks),
        )
        self._followers.append(follower)
        return follower

    def look_closer(self, rerunnable: Collection[str], run_again: RunTestsAgain) -> list[Test]:
        """Find the tests behind the leaks that a check at a session's end has shown.

        A check after each test is slow, so only the tests of a process that has leaked get one.
        """
        sessions = [follower for follower in self._followers if follower.may_have_leaked]
        checked: list[Test] = []
        for session in sessions:
            tests = {key: test for key, test in session.results.items() if key in rerunnable}
            # Leave out failed tests, which may have stopped before they could free their memory.
            clean = {key: test for key, test in tests.items() if self._is_clean(test)}
            if not clean:
                continue
            self._check_each_test(list(clean), run_again)
            checked += clean.values()
            is_unexplained = tests == clean and not any(map(self._has_reports, tests.values()))
            if session.new_leaks and is_unexplained:
                self._inbox.assign(self._suite, session.new_leaks)
        self._leak_checks = ""
        return checked

    def _check_each_test(self, test_ids: list[str], run_again: RunTestsAgain) -> None:
        """Rerun tests with a leak check after each, and again with whole stacks where needed."""
        assert self._python
        self._leak_checks = topics.AFTER_EACH_TEST
        earlier_followers = len(self._followers)
        run_again(test_ids, "a leak check after each")
        suspects = []
        for follower in self._followers[earlier_followers:]:
            suspects += follower.tests_with_unclear_leaks
        if suspects and self._python.with_whole_stacks:
            self._write_python_orders(self._python.with_whole_stacks)
            run_again(suspects, "whole stacks for their leaks")
            self._write_python_orders(self._python.usual)

    def _is_clean(self, test: Test) -> bool:
        return self.after_test(test).outcome in (*PASSING_OUTCOMES, "skipped")

    def _has_reports(self, test: Test) -> bool:
        return self.after_test(test) is not test

    def _write_python_orders(self, orders: PythonOrders) -> None:
        write_atomic(self._work / files.PYTHON_ORDERS, json.dumps(orders._asdict()))
