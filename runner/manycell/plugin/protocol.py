"""What the supervisor and the plugin tell each other. Both sides import this module.

The supervisor writes `Orders` into a JSON file before pytest starts. Each pytest process appends
events to a journal of its own, one JSON object on each line, and `suites/supervisor/attempt.py`
turns those into test records.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

ORDERS_VARIABLE = "MANYCELL_ORDERS"
"""The variable that names the file with the orders."""
MAIN_PROCESS = "main"
"""The name of the files of a process that is not one of xdist's workers."""
NEW_REPORT = "a new report"
"""The topic of the pause after a change in one of the `report_folders`."""
STOP_FILE = "stop"
"""While the journals' folder has a file of this name, no process starts another test."""
GO_FILE = "go"
"""The file with which the supervisor answers `ReadyToMeasure`."""
SESSION_FINISHED = "The session has finished."
"""A line in the file of Python stacks. Any stack below it is of a crash on the way out."""
COUNTING_CLOCK = 11
"""Linux's number for CLOCK_TAI, which shows instructions while they are counted."""

PluginOutcome = Literal[
    "passed", "failed", "error", "skipped", "xfailed", "flaky", "crashed", "not_run"
]


def name_resume_file(pause_number: int) -> str:
    """Return the name of the file with which the supervisor answers `Paused`."""
    return f"resume-{pause_number}"


@dataclass
class Orders:
    """What one start of pytest is to do. Paths are spelt as the cell's Python spells them."""

    journal_folder: str
    project: str
    """The copy of the matrix file's folder, from which test ids start."""
    copy: str
    """The top of the cell's copy of the user's files."""
    work: str
    """The cell's folder."""
    users_spellings: dict[str, str]
    """The user's path for each path of the copy that may occur in a test's id."""
    axes: dict[str, str]
    crash_helper: str | None
    """The library that notes where native code has crashed."""
    only_ids: list[str] | None
    """The exact tests to run, when pytest is started again. None on the first start."""
    earlier_ids: list[str]
    """The tests that the first start has collected."""
    chosen: list[str]
    """Test ids or their beginnings, from the command line."""
    test_globs: list[str]
    """The globs of `--test`."""
    skip_globs: list[str]
    skip_reason: str
    gpu_globs: list[str]
    """The tests that need a GPU, although they may lack the marker."""
    broken: dict[str, str]
    """The collectors and shared fixtures that crashed or hung an earlier process, with messages."""
    no_gpu: str | None
    """Why `gpu` tests cannot run, if they cannot."""
    waits_for_gpu: bool
    """Whether kernels run on a real GPU, and so may still be running when a test ends."""
    timeout: float
    has_retries: bool
    is_serial: bool
    """Whether xdist is turned off, whatever the project's settings say."""
    measures: bool
    """Whether pytest-benchmark times its functions."""
    awaits_turn: bool
    """Whether the first test must wait until the machine is quiet."""
    high_addresses: bool
    """Whether the heap is to lie above 4 GB, so that a pointer that is cut to 32 bits crashes."""
    report_folders: list[str] = field(default_factory=list)
    """Where instruments write their reports. A change there makes the process pause."""
    counts: bool = False
    """Whether the process runs under the counter, and counts its benchmarks' instructions."""
    lockstep_port: int = 0
    """Where `manycell compare` listens, if it is what times the benchmarks."""
    lockstep_token: str = ""
    is_attended: bool = False
    """Whether pytest runs under `manycell debug`, so that its output must not be redirected."""


@dataclass
class AgreedValue:
    """A value given to `cell.agree`, as text that loses no bit."""

    name: str
    kind: Literal["number", "numbers", "bytes"]
    values: list[str]
    ulps: int
    is_single_precision: bool


@dataclass
class Timing:
    """What pytest-benchmark has measured, in seconds for one call."""

    median: float
    minimum: float
    lower_quartile: float
    interquartile_range: float
    rounds: int
    bytes_per_call: float | None = None
    flops_per_call: float | None = None
    device: str = ""
    """The GPU that the clock has waited for."""
    peak_bytes_per_second: float = 0


class JournalEvent:
    """The base class of the events. An `output_at` is an offset into the process's output."""


@dataclass
class ProcessStarted(JournalEvent):
    """The plugin has been loaded."""

    pid: int


@dataclass
class CollectorStarted(JournalEvent):
    """pytest begins to look for tests in a folder, a module or a class."""

    id: str
    output_at: int


@dataclass
class CollectorEnded(JournalEvent):
    """The collector that was started last has returned."""


@dataclass
class TestsCollected(JournalEvent):
    """Collection has ended, and these tests are to run."""

    ids: list[str]
    deselected: int
    maxfail: int


@dataclass
class ReadyToMeasure(JournalEvent):
    """The process waits for GO_FILE before its first benchmark."""


@dataclass
class TestStarted(JournalEvent):
    """A test is about to be set up."""

    id: str
    output_at: int


@dataclass
class TestWithdrawn(JournalEvent):
    """The test that was just announced does not run, because STOP_FILE exists."""


@dataclass
class SharedFixtureChanged(JournalEvent):
    """A fixture that several tests share is being set up. The id is empty once that is done."""

    id: str


@dataclass
class TeardownStarted(JournalEvent):
    """The present test's fixtures are being torn down."""

    failure: str = ""
    """The test's message, if it has already failed."""


@dataclass
class TestEnded(JournalEvent):
    """The result of a test, or of a collector that has failed or skipped itself."""

    id: str
    outcome: PluginOutcome
    seconds: float = 0
    message: str = ""
    details: str = ""
    location: str = ""
    """FILE:LINE of the failure."""
    output_spans: list[tuple[int, int]] = field(default_factory=list)
    """The start and the end of each part of the process's output that is this test's."""
    needs_gpu: bool = False
    failed_in_teardown: bool = False
    broken_fixture: str = ""
    """The fixture that the test could not have, since it has crashed or hung before."""
    agreed_values: list[AgreedValue] = field(default_factory=list)
    used_benchmark: bool = False
    timing: Timing | None = None
    instructions: list[int] = field(default_factory=list)
    """Those of each counted call of the benchmark."""


@dataclass
class Paused(JournalEvent):
    """An instrument's plugin waits until the supervisor has called that instrument's `on_pause`."""

    number: int
    topic: str
    """Why the plugin has paused. The supervisor passes this text on to the instrument."""


@dataclass
class GilEnabled(JournalEvent):
    """Importing a module has turned a free-threaded Python's GIL back on."""

    module: str


@dataclass
class FailuresExcused(JournalEvent):
    """Failed tests no longer count towards pytest's exit status, since they will be retried."""


@dataclass
class WorkerDied(JournalEvent):
    """xdist's controller has seen one of its workers end with an error."""

    name: str
    exit_code: int


@dataclass
class SessionFinished(JournalEvent):
    """pytest's session is over, and the process means to exit with this code."""

    exit_code: int
    output_at: int
