"""Rewriting a cell's events so that they name the user's files, and not the cell's copies."""

from msgspec.structs import replace

from manycell.diagnosis.symptoms import StageOrTest
from manycell.model import events
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import FAILING_OUTCOMES, Stage, Test
from manycell.system.process.output import make_printable
from manycell.workspace.folders import CellFolders
from manycell.workspace.left_out import MissingFileFinder

# These failures are not caused by a missing file, even if their output mentions one.
_KINDS_WITH_OTHER_CAUSES = (
    FailureKind.SANITIZER,
    FailureKind.DEVICE_FAULT,
    FailureKind.KERNEL_FAULT,
)


class UsersPathTranslator:
    """Replaces the paths of a cell's copy with the user's paths, in the cell's events."""

    def __init__(self, folders: CellFolders) -> None:
        self._translate_text = folders.translate_to_users_paths
        self._missing_files = MissingFileFinder(folders)

    def translate(self, event: events.Event) -> events.Event:
        """Return an event with the user's paths, and with a note on any file the copy lacked."""
        match event:
            case events.TestsRecorded():
                tests = [self._translate_test(test) for test in event.tests]
                benchmarks = [
                    replace(benchmark, id=self._translate_text(benchmark.id))
                    for benchmark in event.benchmarks
                ]
                return replace(event, tests=tests, benchmarks=benchmarks)
            case events.StageEnded():
                stage = self._translate_stage(event.stage)
                return replace(event, stage=stage, log=self._translate_text(event.log))
            case events.WarningIssued():
                message = self._translate_text(event.message)
                return replace(event, message=make_printable(message))
        return event

    def _translate_test(self, test: Test) -> Test:
        if test.outcome in FAILING_OUTCOMES:
            test = self._add_missing_file_note(test, f"{test.details}\n{test.output}")
        return replace(
            test,
            id=self._translate_text(test.id),
            message=self._translate_text(test.message),
            details=self._translate_text(test.details),
            output=self._translate_text(test.output),
            location=self._translate_text(test.location),
        )

    def _translate_stage(self, stage: Stage) -> Stage:
        # While the cell is provisioned, there is no copy yet that could lack a file.
        if stage.status == "failed" and stage.message and stage.name != "provision":
            stage = self._add_missing_file_note(stage, stage.output)
        return replace(
            stage,
            message=self._translate_text(stage.message),
            output=self._translate_text(stage.output),
            location=self._translate_text(stage.location),
        )

    def _add_missing_file_note(self, record: StageOrTest, output: str) -> StageOrTest:
        """Return a failed test or stage with a note, if it misses a file that was not copied."""
        if record.failure.kind in _KINDS_WITH_OTHER_CAUSES:
            return record
        is_test = isinstance(record, Test)
        missing_in_message = self._missing_files.find(record.message, is_of_test=is_test)
        missing = missing_in_message or self._missing_files.find(output, is_of_test=is_test)
        if not missing:
            return record

        failure = record.failure
        # Deep in a test's output, the complaint may not be why the test has failed.
        if missing_in_message or not is_test:
            failure = Failure(kind=FailureKind.LEFT_OUT, subject=missing.name)
        first_line, newline, rest = record.message.partition("\n")
        message = f"{first_line} ({missing.describe()}){newline}{rest}"
        return replace(record, message=message, failure=failure)
