"""Filling in the fields that the results of manycell 0.1.0 lack.

That release stored a failure only as a message, so the kind of failure is read from the message.
"""

from msgspec.structs import replace

from manycell.diagnosis.symptoms import classify_record, classify_texts
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import FAILING_OUTCOMES, CellResult, Run, Stage, Test

_OLD_MESSAGE_PATTERNS = {
    FailureKind.UNKNOWN_SM: r"cannot compile for sm_(\d+)",
    FailureKind.WRONG_PLATFORM: r"(\S+) is \d+-bit \w+ [\w-]+, and the cell is",
    FailureKind.MISSING_DEPENDENCY: r"needs (\S+), which will not be found",
    FailureKind.MISSING_TOOL: r" failed: ([\w.+-]+): (?:command )?not found",
    FailureKind.NOT_EXPORTED: r"no library exports (\w+)",
}
"""The words in which release 0.1.0 reported the failures that it had found itself."""


def upgrade_old_results(run: Run) -> Run:
    """Return stored results with the fields that their release did not write."""
    if run.version != "0.1.0":
        return run
    return replace(run, cells=[_upgrade_cell(result) for result in run.cells])


def _upgrade_cell(result: CellResult) -> CellResult:
    return replace(
        result,
        stages=[_upgrade_stage(stage) for stage in result.stages],
        tests=[_upgrade_test(test) for test in result.tests],
    )


def _upgrade_stage(stage: Stage) -> Stage:
    """Return a stage with its kind of failure, from manycell's words or another program's."""
    if stage.status != "failed":
        return stage
    failure = classify_texts(stage.message, symptoms=_OLD_MESSAGE_PATTERNS)
    stage = replace(stage, failure=failure)
    return classify_record(stage)


def _upgrade_test(test: Test) -> Test:
    """Return a test with its kind of failure and, if it was outvoted, with its own message."""
    if test.outcome_alone:
        # The text of the disagreement was appended to the test's own message.
        own_message = test.message.partition("cell.agree(")[0].rstrip()
        return replace(
            test, failure=Failure(kind=FailureKind.DISAGREEMENT), message_alone=own_message
        )
    if test.outcome in FAILING_OUTCOMES:
        return classify_record(test)
    return test
