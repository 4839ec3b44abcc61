"""What a running cell tells the rest of the run. Events are serialisable."""

from collections.abc import Callable

from msgspec import Struct

from manycell.model.results import Benchmark, Binary, CompilerWarning, Fact, Stage, Test


class _Event(Struct, frozen=True, tag=True, omit_defaults=True):
    cell: str


class StageStarted(_Event, frozen=True, tag="Doing"):
    """For the progress display only."""

    activity: str


class Downloading(_Event, frozen=True):
    """For the progress display only."""

    name: str
    done: int
    total: int


class WarningIssued(_Event, frozen=True, tag="Noted"):
    """A warning for the user. The same words are shown once."""

    message: str


class CellInfoUpdated(_Event, frozen=True, tag="Learned"):
    """More is known about the cell."""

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
    """Records of tests. A later record of a test replaces an earlier one."""

    tests: list[Test]
    benchmarks: list[Benchmark] = []


class FileKept(_Event, frozen=True):
    """An output file that a suite's `keep` has chosen for the reports."""

    name: str
    content: bytes = b""


class SuiteReset(_Event, frozen=True):
    """A suite starts again, and what it has recorded so far does not count."""

    suite: str


class StageEnded(_Event, frozen=True):
    stage: Stage
    log: str = ""


class CellEnded(_Event, frozen=True):
    pass


class CellReset(_Event, frozen=True):
    """The cell starts again from nothing, on another worker or with private copies of its data."""


Event = (
    StageStarted
    | Downloading
    | WarningIssued
    | CellInfoUpdated
    | TestsRecorded
    | FileKept
    | SuiteReset
    | StageEnded
    | CellEnded
    | CellReset
)
Emit = Callable[[Event], None]
