"""What a running cell tells the rest of the run. Events are serialisable."""

from collections.abc import Callable

from msgspec import Struct

from manycell.model.results import Benchmark, Binary, Fact, Stage, Test


class _Event(Struct, tag=True, omit_defaults=True):
    cell: str


class Doing(_Event):
    """For the progress display only."""

    activity: str


class Downloading(_Event):
    """For the progress display only."""

    name: str
    done: int
    total: int


class Noted(_Event):
    """A warning for the user. The same words are shown once."""

    message: str


class Learned(_Event):
    """More is known about the cell."""

    runtime: str | None = None
    machine: str | None = None
    worker: str | None = None
    cached: bool | None = None
    flags: list[str] | None = None
    binaries: list[Binary] | None = None
    facts: dict[str, Fact] | None = None
    tools: dict[str, str] | None = None


class Tested(_Event):
    """Records of tests. A later record of a test replaces an earlier one."""

    tests: list[Test]
    benchmarks: list[Benchmark] = []


class StageEnded(_Event):
    stage: Stage
    log: str = ""


class CellEnded(_Event):
    pass


class CellReset(_Event):
    """The cell starts again from nothing, on another worker."""


Event = Doing | Downloading | Noted | Learned | Tested | StageEnded | CellEnded | CellReset
Emit = Callable[[Event], None]
