import pytest

from manycell.model.failures import Failure, FailureKind
from manycell.suites.junit import read_junit
from manycell.system.errors import StageError

CASES = "<testcase name='a' classname='c' time='soon'/><testcase name='b'>%s</testcase>"


@pytest.mark.parametrize(
    ("junit", "ending", "outcomes"),
    [
        (None, "exit 0", {"s": "passed"}),
        (None, "exit 3", {"s": "failed"}),
        (None, "sleep 99", {"s": "timeout"}),
        ("", "exit 0", {"s": "error"}),
        (CASES % "", "exit 0", {"a": "passed", "b": "passed"}),
        (CASES % "", "exit 1", {"a": "passed", "b": "passed", "s": "failed"}),
        (CASES % "<skipped/><failure/>", "exit 1", {"a": "passed", "b": "failed"}),
        (
            "<testsuite name='g'><error message='setup'/>" + CASES % "" + "</testsuite>",
            "exit 0",
            {"a": "passed", "b": "passed", "g": "error"},
        ),
        (
            "<testsuite name='g' errors='1'>" + CASES % "" + "</testsuite>",
            "exit 0",
            {"a": "passed", "b": "passed", "g": "error"},
        ),
        (
            "<testsuite name='g' failures='1'>" + CASES % "<failure/>" + "</testsuite>",
            "exit 0",
            {"a": "passed", "b": "failed"},
        ),
        (
            "<testcase name='a' status='FAIL'/><testcase name='b' status='run' result='skipped'/>",
            "exit 0",
            {"a": "failed", "b": "skipped"},
        ),
        (
            "<x:testcase xmlns:x='urn:x' name='a'><x:failure/></x:testcase><testcase name='b'/>",
            "exit 0",
            {"a": "failed", "b": "passed"},
        ),
        (
            "<testcase name='a'/><testcase name='b'>",
            "kill -SEGV $$",
            {"a": "passed", "s": "crashed"},
        ),
        ("<testcase name='a'/><testcase name='b'>", "exit 0", {"a": "passed", "s": "error"}),
        (
            "<testcase name='s'><failure/></testcase>",
            "kill -SEGV $$",
            {"s": "failed", "s (the command)": "crashed"},
        ),
        (CASES % "<failure/>", "kill -SEGV $$", {"a": "passed", "b": "failed", "s": "crashed"}),
    ],
)
def test_the_command_has_a_record_unless_its_junit_file_explains_it(
    run_suite, junit, ending, outcomes
):
    script = "" if junit is None else f'echo "<results>{junit}</results>" > "$MANYCELL_JUNIT"\n'
    limit = 0.3 if "sleep" in ending else 60
    _, tests = run_suite(
        {"run.sh": script + ending}, kind="command", command=("sh", "run.sh"), timeout=limit
    )
    assert {name: test.outcome for name, test in tests.items()} == outcomes


def test_a_missing_program_is_a_kind_of_failure(run_suite):
    with pytest.raises(StageError) as caught:
        run_suite({"a": ""}, kind="command", command=("absent",))
    assert caught.value.failure == Failure(FailureKind.MISSING_TOOL, "absent")


@pytest.mark.parametrize("encoding", ["Shift_JIS", "EUC-JP", "UTF-16", "GB2312"])
def test_junit_is_read_in_the_encoding_that_it_declares(tmp_path, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?><testsuite><testcase name="日本"><failure/></testcase></testsuite>'
    (file := tmp_path / "junit.xml").write_bytes(text.encode(encoding))
    read = read_junit(file, "s")
    assert ([(test.id, test.outcome) for test in read.tests], read.damage) == (
        [("日本", "failed")],
        "",
    )


@pytest.mark.parametrize(
    ("second", "outcome"),
    [
        ("", "failed"),
        ("<testcase name='b'><skipped/></testcase>", "failed"),
        ("<testcase name='b'/>", "flaky"),
    ],
)
def test_only_its_own_pass_makes_a_test_flaky(run_suite, second, outcome):
    script = f"""
        [ -e again ] && b="{second}" || b="<testcase name='b'><failure/></testcase>"; touch again
        echo "<testsuite><testcase name='a'/>$b</testsuite>" > "$MANYCELL_JUNIT"
        """
    _, tests = run_suite({"run.sh": script}, kind="command", command=("sh", "run.sh"), retries=1)
    assert {name: test.outcome for name, test in tests.items()} == {"a": "passed", "b": outcome}
