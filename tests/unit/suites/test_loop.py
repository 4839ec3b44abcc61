"""The loop that all kinds of suite share, on a harness whose tests do as they are told."""

from types import SimpleNamespace

from manycell.config.settings import SuiteSettings
from manycell.model import results
from manycell.suites import loop
from manycell.suites.context import CrashTools
from manycell.suites.harness import Harness
from manycell.suites.selection import Selection


class ScriptedHarness(Harness):
    """Each test has a list of outcomes, one for each time that it runs."""

    def __init__(self, outcomes, globs=(), **settings):
        self.outcomes = outcomes
        self.reported = []
        suite = SuiteSettings(**settings)
        context = SimpleNamespace(
            name="s",
            suite=suite,
            testbed=None,
            watches=(),
            crash_tools=CrashTools(reruns_tests=False),
            selection=Selection(suite, globs, str),
            report=self.reported.extend,
        )
        super().__init__(context)

    def list_tests(self):
        return list(self.outcomes)

    def run_tests(self, test_ids):
        records = self.run_again(test_ids)
        self.reported += records.values()
        return records

    def run_again(self, test_ids):
        records = {}
        for test_id in test_ids:
            if self.outcomes[test_id]:
                outcome = self.outcomes[test_id].pop(0)
                records[test_id] = results.Test("s", test_id, outcome, 1, f"it has {outcome}")
        return records

    def list_reported(self, test_id):
        return [test.outcome for test in self.reported if test.id == test_id]


def test_a_test_is_not_run_until_it_has_a_result():
    harness = ScriptedHarness({"a": ["passed"], "b": ["failed"]})
    assert loop.run_tests(harness) == results.Conclusion()
    assert harness.list_reported("a") == ["not_run", "passed"]
    assert harness.list_reported("b") == ["not_run", "failed"]


def test_a_listed_test_without_a_result_fails_the_suite():
    harness = ScriptedHarness({"a": ["passed"], "lost": []})
    assert loop.run_tests(harness) == results.Conclusion("failed", "1 test of 's' did not run")


def test_an_unwanted_test_has_no_record_and_a_skipped_one_does_not_run():
    outcomes = {"a1": ["passed"], "a2": ["failed"], "b": ["failed"]}
    harness = ScriptedHarness(outcomes, globs=["a*"], skip=("a2",))
    assert loop.run_tests(harness) == results.Conclusion()
    assert harness.list_reported("a2") == ["not_run", "skipped"]
    assert harness.list_reported("b") == []
    assert outcomes == {"a1": [], "a2": ["failed"], "b": ["failed"]}


def test_a_suite_whose_tests_all_skip_is_partial():
    conclusion = loop.run_tests(ScriptedHarness({"a": ["skipped"], "b": ["skipped"]}))
    reason = "every test of 's' skipped itself (it has skipped); give the tests what they need, or turn the suite off for this cell"
    assert conclusion == results.Conclusion("partial", reason)


def test_a_late_pass_is_flaky_and_keeps_the_first_failure():
    harness = ScriptedHarness({"a": ["crashed", "failed", "passed"]}, retries=2)
    loop.run_tests(harness)
    last = harness.reported[-1]
    assert (last.outcome, last.message) == ("flaky", "passed on attempt 3, after: it has crashed")


def test_only_failed_tests_run_again_and_no_more_often_than_allowed():
    outcomes = {"good": ["passed", "failed"], "bad": ["failed", "failed", "passed"]}
    harness = ScriptedHarness(outcomes, retries=1)
    loop.run_tests(harness)
    assert outcomes == {"good": ["failed"], "bad": ["passed"]}
    assert harness.list_reported("bad")[-1] == "failed"


def test_a_fixture_that_has_run_again_passes_the_instruments_again():
    class WithFixture(ScriptedHarness):
        def run_again(self, test_ids):
            return super().run_again({"fixture", *test_ids})

    harness = WithFixture({"fixture": ["passed", "passed"], "a": ["failed", "passed"]}, retries=1)
    loop.run_tests(harness)
    assert harness.list_reported("fixture") == ["not_run", "passed", "passed"]


def test_a_test_that_fails_only_in_anothers_retry_counts():
    def make_records(**outcomes):
        return {name: results.Test("s", name, outcome, 0, "") for name, outcome in outcomes.items()}

    before = make_records(a="failed", set_up="passed", clean_up="passed")
    again = make_records(a="passed", set_up="passed", clean_up="failed")
    changed = loop.merge_retry(before, ["a"], again, 2)
    assert {name: test.outcome for name, test in changed.items()} == {
        "a": "flaky",
        "clean_up": "failed",
    }
