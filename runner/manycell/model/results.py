"""The structure of results.json. Fields may be added; any other change needs a new FORMAT."""

from typing import Literal, get_args

from msgspec import Struct, field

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


class Agreement(Struct):
    """A value given to `cell.agree`, as text that loses no bit."""

    name: str
    kind: Literal["number", "numbers", "bytes"]
    values: list[str]
    ulps: int = 0
    single: bool = False
    """Whether an ULP is that of a 32-bit float."""


class Test(Struct, omit_defaults=True, gc=False):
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


class Benchmark(Struct):
    id: str
    median_seconds: float
    suite: str = ""
    min_seconds: float = 0
    iqr_seconds: float = 0
    rounds: int = 0
    rates: dict[str, float] = field(default_factory=dict)
    """Work per second by unit: GB/s, GFLOP/s."""


class Stage(Struct, omit_defaults=True):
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

    @property
    def suite(self) -> str | None:
        return self.name.removeprefix("test:") if self.name.startswith("test:") else None


class Binary(Struct):
    name: str
    kind: Literal["library", "executable"]
    format: str
    arch: str
    bits: int
    soname: str | None = None
    version: str | None = None
    dependencies: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)
    minimum_os: str | None = None
    sm_targets: list[str] = field(default_factory=list)
    search_paths: list[str] = field(default_factory=list)


class CellResult(Struct):
    id: str
    axes: dict[str, str]
    status: Status = "interrupted"
    reason: str | None = None
    runtime: str | None = None
    cached: bool = False
    worker: str | None = None
    facts: dict[str, Fact] = field(default_factory=dict)
    stages: list[Stage] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    benchmarks: list[Benchmark] = field(default_factory=list)
    binaries: list[Binary] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    machine: str = ""
    allow_failure: bool = False
    finished: bool = False
    rerun: list[str] = field(default_factory=list)
    """The command that runs this cell again."""

    @property
    def seconds(self) -> float:
        return sum(stage.seconds for stage in self.stages)

    @property
    def key(self) -> tuple[tuple[str, str], ...]:
        """What makes two results the same cell. An id can mean another processor elsewhere."""
        return tuple(sorted(self.axes.items()))


class Finding(Struct):
    cells: list[str]
    tests: list[str]
    message: str
    kind: str = "cause"


class Run(Struct):
    format: int
    seed: int
    cells: list[CellResult]
    findings: list[Finding] = field(default_factory=list)
    started: str = ""
    seconds: float = 0
    interrupted: bool = False
    build_only: bool = False
    strict: bool = False
    selection: list[str] = field(default_factory=list)
    """The options that narrowed the tests, such as --suite or -k."""
    version: str = ""
