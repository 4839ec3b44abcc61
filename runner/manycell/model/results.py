"""The structure of results.json. Fields may be added; any other change needs a new FORMAT."""

import re
from typing import Literal, get_args

from msgspec import Struct

from manycell.model.failures import UNCLASSIFIED, Failure, Kind

FORMAT = 1

Status = Literal["passed", "partial", "built", "skipped", "failed", "interrupted", "missing"]
Outcome = Literal[
    "passed", "failed", "error", "skipped", "xfailed", "flaky", "crashed", "timeout", "not_run"
]
StageStatus = Literal["passed", "partial", "skipped", "failed", "interrupted"]
Fact = str | int | bool | list[str]

BAD: frozenset[Outcome] = frozenset({"failed", "error", "crashed", "timeout"})
GOOD: frozenset[Outcome] = frozenset({"passed", "flaky"})
LETTERS: dict[Outcome, str] = dict(zip(get_args(Outcome), "pfesxkctn", strict=True))


class Agreement(Struct, frozen=True):
    """A value given to `cell.agree`, as text that loses no bit."""

    name: str
    kind: Literal["number", "numbers", "bytes"]
    values: list[str]
    ulps: int = 0
    single: bool = False
    """Whether an ULP is that of a 32-bit float."""


class Test(Struct, frozen=True, omit_defaults=True, gc=False):
    __test__ = False

    suite: str
    id: str
    outcome: Outcome
    seconds: float
    message: str
    details: str = ""
    """The traceback, or the stack of a crash."""
    output: str = ""
    location: str = ""
    """FILE:LINE of the failure."""
    agreements: tuple[Agreement, ...] = ()
    outcome_alone: Outcome | None = None
    """The outcome before the comparison with other cells changed it."""
    message_alone: str = ""
    failure: Failure = UNCLASSIFIED
    native_location: str = ""
    """FILE:LINE of the innermost frame in the project's own native code."""


def signature(record: "Test | Stage") -> tuple[Kind, str]:
    """Equal for two records that failed in the same way, whatever addresses and numbers differ."""
    return record.failure.kind, re.sub(r"0x\w+|\d+", "", record.message.partition("\n")[0])[:60]


class Benchmark(Struct, frozen=True):
    id: str
    median_seconds: float
    suite: str = ""
    min_seconds: float = 0
    iqr_seconds: float = 0
    rounds: int = 0
    rates: dict[str, float] = {}
    """Work per second by unit: GB/s, GFLOP/s; and on a GPU the share of its peak bandwidth."""
    device: str = ""
    """The GPU that it waited for."""
    peak_bandwidth: float = 0
    """Of that GPU's memory, in GB/s."""
    q1_seconds: float = 0
    """The lower quartile."""


class CompilerWarning(Struct, frozen=True, order=True):
    location: str
    message: str
    flag: str = ""
    """The option or the number by which the compiler knows it."""


class Snippet(Struct, frozen=True):
    """The lines around a location."""

    first: int
    lines: list[str]


class Conclusion(Struct, frozen=True):
    """How a stage ended. In a suite's, failed tests speak for themselves."""

    status: StageStatus = "passed"
    message: str = ""
    output: str = ""
    location: str = ""
    failure: Failure = UNCLASSIFIED


class Stage(Struct, frozen=True, omit_defaults=True):
    name: str
    status: StageStatus
    seconds: float
    message: str = ""
    """What went wrong or fell short in the stage itself. Failed tests speak for themselves."""
    output: str = ""
    location: str = ""
    log: str = ""
    """The log file, relative to the reports folder."""
    kind: str = ""
    """For a suite's stage, the suite's kind."""
    failure: Failure = UNCLASSIFIED
    waiting_seconds: float = 0
    """Beside `seconds`: for its turn on the machine, and for what all cells share."""

    @property
    def suite(self) -> str | None:
        return self.name.removeprefix("test:") if self.name.startswith("test:") else None


class Binary(Struct, frozen=True):
    name: str
    kind: Literal["library", "executable"]
    format: str
    arch: str
    bits: int
    soname: str | None = None
    version: str | None = None
    dependencies: list[str] = []
    exports: list[str] = []
    minimum_os: str | None = None
    sm_targets: list[str] = []
    search_paths: list[str] = []
    sanitizers: list[str] = []
    """Those that its code was compiled with."""


class CellResult(Struct, frozen=True):
    id: str
    axes: dict[str, str]
    status: Status = "interrupted"
    reason: str | None = None
    runtime: str | None = None
    cached: bool = False
    worker: str | None = None
    facts: dict[str, Fact] = {}
    stages: list[Stage] = []
    tests: list[Test] = []
    benchmarks: list[Benchmark] = []
    binaries: list[Binary] = []
    tools: dict[str, str] = {}
    flags: list[str] = []
    machine: str = ""
    allow_failure: bool = False
    finished: bool = False
    rerun: list[str] = []
    """The command that runs this cell again."""
    suites: list[str] | None = None
    """Those that the run set out to run in this cell."""
    asserts: bool | None = None
    """Whether the build left NDEBUG undefined."""
    warnings: list[CompilerWarning] = []
    more_warnings: bool = False
    """Whether there may be others, since the list or the log was cut short."""
    files: list[str] = []
    """Those that `keep` has chosen, relative to the cell's folder `files` in the reports."""
    left_out: list[str] = []
    """The user's files that the cell's copy lacked, and that no build has made."""

    @property
    def waiting_seconds(self) -> float:
        return sum(stage.waiting_seconds for stage in self.stages)

    @property
    def seconds(self) -> float:
        return sum(stage.seconds for stage in self.stages)

    @property
    def key(self) -> tuple[tuple[str, str], ...]:
        """What makes two results the same cell. An id can mean another processor elsewhere."""
        return tuple(sorted(self.axes.items()))


class Finding(Struct, frozen=True):
    cells: list[str]
    tests: list[str]
    message: str
    kind: str = "cause"
    location: str = ""
    """FILE:LINE, where an experiment has found one."""
    source: str = ""
    """The text of that line."""
    evidence: list[str] = []
    """The experiments behind it, each with its result."""

    @property
    def is_by_experiment(self) -> bool:
        """Then it is stored, and cannot be worked out again from the results."""
        return self.kind in ("explanation", "flaky", "unexplained")

    @property
    def headline(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message

    @property
    def lines(self) -> list[str]:
        """All of it, for plain text."""
        quoted = [f"    {self.source}"] if self.source else []
        return [self.headline, *quoted, *(f"  - {line}" for line in self.evidence)]


class Run(Struct, frozen=True):
    format: int
    seed: int
    cells: list[CellResult]
    findings: list[Finding] = []
    started: str = ""
    seconds: float = 0
    interrupted: bool = False
    build_only: bool = False
    strict: bool = False
    selection: list[str] = []
    """The options that narrowed the tests, such as --suite or -k."""
    version: str = ""
    host: str = ""
    ignored_by: list[str] = []
    """The suites that do not take the words after `--`, and so ran whole."""
    project: str = ""
    commit: str | None = None
    commit_title: str = ""
    dirty: bool = False
    untracked: str = ""
    """Differs between two runs whose trees had other untracked files."""
    mixed_commits: list[str] = []
    """In a merge, those that the jobs ran, if they were not the same."""
    snippets: dict[str, Snippet] = {}
    """By location."""
