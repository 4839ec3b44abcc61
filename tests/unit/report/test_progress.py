from manycell.model.events import ToolBuildProgressed
from manycell.model.results import Test
from manycell.report.progress import PlainProgress, SuiteProgress


def note_after(*batches):
    progress = SuiteProgress()
    for outcomes in batches:
        progress.count_tests(
            [Test("s", name, outcome, 0, "") for name, outcome in outcomes.items()]
        )
    return progress.format_note()


def test_only_the_latest_record_of_a_test_counts():
    listed = {"a": "not_run", "b": "not_run"}
    crashed = {"a": "crashed", "b": "crashed"}
    assert note_after(listed, {"a": "crashed"}) == "1 of 2 tests, 1 failed"
    assert note_after(listed, crashed, crashed, crashed) == "2 of 2 tests, 2 failed"
    assert note_after(listed, crashed, {"a": "flaky"}) == "2 of 2 tests, 1 failed"


def test_tests_that_were_not_listed_never_exceed_the_total():
    assert note_after({"a": "not_run"}, {"a": "passed", "a::1": "passed"}) == "2 of 2 tests"
    assert note_after({"a": "passed"}) == "1 test"


def test_the_build_of_a_tool_gets_a_line_for_each_quarter():
    lines = []
    progress = PlainProgress(1, lines.append)
    for done in range(1, 11):
        progress.show_event(ToolBuildProgressed("a cell", "Python", done, 10), None)
    assert lines == [f"building Python: {share}% of 10 steps" for share in (25, 50, 75, 100)]
