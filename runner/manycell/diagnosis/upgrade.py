"""Giving what manycell 0.1.0 stored the fields that it lacks. It kept failures only as words."""

from msgspec.structs import replace

from manycell.diagnosis.symptoms import classified, classify
from manycell.model.failures import Failure, Kind
from manycell.model.results import BAD, CellResult, Run, Stage, Test

_OWN_WORDS = {
    Kind.UNKNOWN_SM: r"cannot compile for sm_(\d+)",
    Kind.WRONG_PLATFORM: r"(\S+) is \d+-bit \w+ [\w-]+, and the cell is",
    Kind.MISSING_DEPENDENCY: r"needs (\S+), which will not be found",
    Kind.NOT_EXPORTED: r"no library exports (\w+)",
}


def upgraded(run: Run) -> Run:
    return replace(run, cells=list(map(_cell, run.cells))) if run.version == "0.1.0" else run


def _cell(cell: CellResult) -> CellResult:
    return replace(cell, stages=list(map(_stage, cell.stages)), tests=list(map(_test, cell.tests)))


def _stage(stage: Stage) -> Stage:
    if stage.status != "failed":
        return stage
    return classified(replace(stage, failure=classify(stage.message, symptoms=_OWN_WORDS)))


def _test(test: Test) -> Test:
    if test.outcome_alone:
        alone = test.message.partition("cell.agree(")[0].rstrip()
        return replace(test, failure=Failure(Kind.DISAGREEMENT), message_alone=alone)
    return classified(test) if test.outcome in BAD else test
