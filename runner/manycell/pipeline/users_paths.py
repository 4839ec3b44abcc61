"""What leaves a cell speaks of the user's files, and not of their copies."""

from functools import partial

from msgspec.structs import replace

from manycell.diagnosis.symptoms import Failed
from manycell.model import events
from manycell.model.failures import Failure, Kind
from manycell.model.results import BAD, Stage, Test
from manycell.system.process.output import make_printable
from manycell.workspace.folders import CellFolders
from manycell.workspace.left_out import MissingFileFinder

# What such a failure's output calls missing is not what has caused it.
_OF_OTHER_CAUSES = (Kind.SANITIZER, Kind.DEVICE_FAULT)


class UsersPaths:
    def __init__(self, folders: CellFolders) -> None:
        self._show = folders.translate_to_users_paths
        self._finder = MissingFileFinder(folders)

    def translate(self, event: events.Event) -> events.Event:
        """Return the event with the user's paths, and with any file that the copy lacked."""
        show = self._show
        match event:
            case events.TestsRecorded():
                benchmarks = [replace(each, id=show(each.id)) for each in event.benchmarks]
                tests = list(map(self._translate_test, event.tests))
                return replace(event, tests=tests, benchmarks=benchmarks)
            case events.StageEnded():
                return replace(event, stage=self._translate_stage(event.stage), log=show(event.log))
            case events.WarningIssued():
                return replace(event, message=make_printable(show(event.message)))
        return event

    def _translate_test(self, test: Test) -> Test:
        show = self._show
        if test.outcome in BAD:
            test = self._name_missing_file(test, test.details, test.output)
        return replace(
            test,
            id=show(test.id),
            message=show(test.message),
            details=show(test.details),
            output=show(test.output),
            location=show(test.location),
        )

    def _translate_stage(self, stage: Stage) -> Stage:
        show = self._show
        # Before the build there is no copy yet.
        if stage.status == "failed" and stage.message and stage.name != "provision":
            stage = self._name_missing_file(stage, stage.output)
        message, output, location = map(show, (stage.message, stage.output, stage.location))
        return replace(stage, message=message, output=output, location=location)

    def _name_missing_file(self, record: Failed, *more_texts: str) -> Failed:
        if record.failure.kind in _OF_OTHER_CAUSES:
            return record
        find = partial(self._finder.find, is_of_test=isinstance(record, Test))
        in_message = find(record.message)
        missing = in_message or find("\n".join(more_texts))
        if not missing:
            return record
        # Deep in a test's output, the complaint may not be why it failed.
        is_the_cause = in_message or isinstance(record, Stage)
        failure = Failure(Kind.LEFT_OUT, missing.name) if is_the_cause else record.failure
        first_line, newline, rest = record.message.partition("\n")
        message = f"{first_line} ({missing.describe()}){newline}{rest}"
        return replace(record, message=message, failure=failure)
