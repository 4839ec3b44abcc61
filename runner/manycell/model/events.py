"""The messages in which a running cell reports its progress and its results.

A cell returns no value. It sends events, from a local thread or from a worker of a cluster, and
`builder.RunBuilder` adds them up to the cell's result. A usual cell sends:

    StageStarted, CellInfoUpdated, StageEnded      for each stage before the suites
    StageStarted, TestsRecorded..., StageEnded     for each suite
    CellEnded

The events that change the result are also stored as JSON: in events.jsonl, from which the results
of a killed run are recovered, and in the cache of cells that have passed. An event's "type" in
those files is its `tag`, or else the name of its class. So a stored event that is renamed needs
its old name as its tag.
"""

from collections.abc import Callable

from msgspec import Struct

from manycell.model.results import Benchmark, Binary, CompilerWarning, Fact, Stage, Test


class _Event(Struct, frozen=True, tag=True, omit_defaults=True):
    """The base class of the events."""

    cell: str
    """The id of the cell that the event is about."""


class StageStarted(_Event, frozen=True):
    """A stage has begun its work. This is only for the progress display, and is not stored."""

    stage_name: str
    """The name of the stage."""


class DownloadProgressed(_Event, frozen=True):
    """A download has advanced. This is only for the progress display, and is not stored."""

    name: str
    """What is being downloaded."""
    done_bytes: int
    """The number of bytes that have arrived."""
    total_bytes: int
    """The number of bytes in all, or 0 if no size is known."""


class ToolBuildProgressed(_Event, frozen=True):
    """The build of a tool has advanced. This is only for the progress display too."""

    name: str
    """What is being built."""
    done_steps: int
    total_steps: int


class WarningIssued(_Event, frozen=True):
    """A warning for the user. It is not stored, and equal messages are shown only once."""

    message: str


class CellInfoUpdated(_Event, frozen=True, tag="Learned"):
    """A stage has found out more about the cell.

    Each field sets the field of that name in `CellResult`, where it is described. None leaves the
    field as it is. `facts` and `tools` are added to those that the cell already has.
    """

    runtime: str | None = None
    machine: str | None = None
    worker: str | None = None
    cached: bool | None = None
    asserts: bool | None = None
    flags: list[str] | None = None
    binaries: list[Binary] | None = None
    warnings: list[CompilerWarning] | None = None
    more_warnings: bool | None = None
    left_out: list[str] | None = None
    facts: dict[str, Fact] = {}
    tools: dict[str, str] = {}


class TestsRecorded(_Event, frozen=True, tag="Tested"):
    """A suite has new results of tests, which become the cell's `tests` and `benchmarks`.

    A record replaces any earlier one with the same suite and id. So a test can be sent as
    "not_run" when it is listed, as "failed" when it has run, and as "flaky" after a retry. If the
    run is killed, the last record counts.
    """

    tests: list[Test]
    benchmarks: list[Benchmark] = []


class FileKept(_Event, frozen=True):
    """A suite has left an output file that its setting `keep` chooses for the reports."""

    name: str
    """The file's path, as `CellResult.files` lists it."""
    content: bytes = b""
    """The file's bytes. The recorder writes them to a file, and leaves them out of events.jsonl."""


class SuiteReset(_Event, frozen=True):
    """A suite starts again, and the tests and benchmarks that it has recorded do not count."""

    suite: str
    """The name of the suite."""


class StageEnded(_Event, frozen=True):
    """A stage has ended, whether it has passed or not."""

    stage: Stage
    """The record that is added to the cell's `stages`."""
    log: str = ""
    """The text of the stage's log. The recorder moves it to a file, which `stage.log` names."""


class CellEnded(_Event, frozen=True):
    """The cell has nothing more to run. A cell without this event counts as interrupted."""


class CellReset(_Event, frozen=True):
    """The cell starts again from nothing, on another worker or with private copies of its data."""


Event = (
    StageStarted
    | DownloadProgressed
    | ToolBuildProgressed
    | WarningIssued
    | CellInfoUpdated
    | TestsRecorded
    | FileKept
    | SuiteReset
    | StageEnded
    | CellEnded
    | CellReset
)
"""Any event. This is the type to decode one with."""

EventSink = Callable[[Event], None]
"""A function to which a cell sends its events."""
