"""The rules for a cell's status and a run's exit code.

Both follow from the results alone, so stored or merged results get the same as a live run.
"""

from collections import Counter

from msgspec.structs import replace

from manycell.model.results import FAILING_OUTCOMES, PASSING_OUTCOMES, CellResult, CellStatus, Run
from manycell.system.errors import ExitCode
from manycell.system.words import format_count

EXECUTE_STAGE_NAME = "execute"
"""The name of the skipped stage that says why a built cell's programs were not started."""

_EARLY_END = "the run ended before this cell did; run it again"
_OUTCOME_VERBS = {
    "failed": "failed",
    "error": "had an error",
    "crashed": "crashed",
    "timeout": "timed out",
}


def update_cell_status(result: CellResult) -> CellResult:
    """Return a cell's result with the status and the reason that its stages and tests give."""
    # Only a merge can tell that a cell is missing.
    if result.status == "missing":
        return result
    status, reason = _compute_status(result)
    return replace(result, status=status, reason=reason)


def _compute_status(result: CellResult) -> tuple[CellStatus, str | None]:
    """Return a cell's status and, unless it has passed, the reason."""
    failures = _describe_failures(result)
    if failures:
        if not result.finished:
            failures.append(describe_early_end(result))
        return "failed", "; ".join(failures)
    if not result.finished:
        return "interrupted", _EARLY_END

    shortfall_by_stage = {
        stage.name: stage.message
        for stage in result.stages
        if stage.status in ("skipped", "partial")
    }
    distinct_shortfalls = dict.fromkeys(shortfall_by_stage.values())
    reason = "; ".join(distinct_shortfalls)
    if not is_built(result):
        return "skipped", reason
    if EXECUTE_STAGE_NAME in shortfall_by_stage:
        return "built", reason
    if shortfall_by_stage:
        return "partial", reason

    has_run_a_test = any(
        test.outcome in PASSING_OUTCOMES or test.outcome == "xfailed" for test in result.tests
    )
    if not has_run_a_test:
        return "partial", "no test ran in this cell; check `suites`, --suite, --test, -k and -m"
    return "passed", None


def describe_early_end(result: CellResult) -> str:
    """Return what a cell that has failed, and was then cut short, did not get to."""
    status_by_suite = {stage.suite: stage.status for stage in result.stages}
    suites_with_results = {test.suite for test in result.tests if test.outcome != "not_run"}
    unfinished = []
    unstarted = []
    for suite in result.suites or ():
        if status_by_suite.get(suite, "interrupted") != "interrupted":
            continue
        if suite in suites_with_results:
            unfinished.append(suite)
        else:
            unstarted.append(suite)

    phrases = []
    if unfinished:
        phrases.append(f"{_name_suites(unfinished)} did not finish")
    if unstarted:
        phrases.append(f"{_name_suites(unstarted)} did not run")
    if not phrases:
        return _EARLY_END
    return f"{' and '.join(phrases)}, since {_EARLY_END}"


def _name_suites(names: list[str]) -> str:
    noun = "suite" if len(names) == 1 else "suites"
    return f"the {noun} {', '.join(names)}"


def _describe_failures(result: CellResult) -> list[str]:
    """Return the message of each stage that has failed, and then a count of the failed tests."""
    descriptions = [stage.message for stage in result.stages if stage.has_own_failure]
    failed_tests = _describe_failed_tests(result)
    if failed_tests:
        descriptions.append(failed_tests)
    if descriptions:
        return descriptions
    # A failed stage fails its cell, even if it has no message and no failed test to show.
    return [f"{stage.name} failed" for stage in result.stages if stage.status == "failed"]


def _describe_failed_tests(result: CellResult) -> str:
    """Return a text such as "2 tests failed, 1 test crashed", or "" if no test has failed."""
    counts = Counter(test.outcome for test in result.tests if test.outcome in FAILING_OUTCOMES)
    phrases = []
    for outcome, count in counts.items():
        tests = format_count(count, "test")
        phrases.append(f"{tests} {_OUTCOME_VERBS[outcome]}")
    return ", ".join(phrases)


def is_built(result: CellResult) -> bool:
    """Return whether a cell's build has passed."""
    return any(stage.name == "build" and stage.status == "passed" for stage in result.stages)


def does_cell_fail_run(result: CellResult) -> bool:
    """Return whether a cell makes its run fail.

    `allow_failure` excuses a cell that has failed, but not one whose result is unknown.
    """
    if result.status in ("missing", "interrupted"):
        return True
    return result.status == "failed" and not result.allow_failure


def compute_exit_code(run: Run) -> ExitCode:
    """Return the code with which manycell exits after a run."""
    if run.interrupted:
        return ExitCode.INTERRUPTED
    if any(does_cell_fail_run(result) for result in run.cells):
        return ExitCode.FAILED
    if explain_incomplete_run(run):
        return ExitCode.INCOMPLETE
    return ExitCode.OK


def explain_incomplete_run(run: Run) -> str | None:
    """Return why a run has done too little to count as a success, or None if it has done enough."""
    if run.build_only:
        goal = "built"
        if not any(is_built(result) for result in run.cells):
            return "nothing was built"
    else:
        goal = "passed"
        if not any(_has_passing_test(result) for result in run.cells):
            return "no test passed"

    short_of_goal = [result for result in run.cells if result.status != goal]
    if run.strict and short_of_goal:
        cells = format_count(len(short_of_goal), "cell")
        return f"--strict, and {cells} fell short of {goal}"
    return None


def _has_passing_test(result: CellResult) -> bool:
    return any(test.outcome in PASSING_OUTCOMES for test in result.tests)
