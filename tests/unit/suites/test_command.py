import pytest

from manycell.system.errors import StageError
from manycell.system.failures import Failure, Kind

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
    assert caught.value.failure == Failure(Kind.MISSING_TOOL, "absent")
