"""The structure of results.json.

The file is one `Run`, and the fields of these classes are its keys:

    Run
        cells: CellResult
            stages: Stage
            tests: Test
            benchmarks: Benchmark
            binaries: Binary
                kernels: KernelUsage
            warnings: CompilerWarning
            options: RecordedOptions
        findings: Finding

A field may be added if it has a default. Any other change needs a new format number. A class with
`omit_defaults` leaves the fields that have their default value out of the file.
"""

from typing import Literal

from msgspec import Struct

from manycell.model.failures import UNCLASSIFIED, Failure
from manycell.model.options import RecordedOptions

RESULTS_FORMAT = 1
"""The version of this structure, which the file has in its field `format`."""

CellStatus = Literal["passed", "partial", "built", "skipped", "failed", "interrupted", "missing"]
"""How a cell has ended. `model.status` has the rules, and docs/reports.md the meanings."""

StageStatus = Literal["passed", "partial", "skipped", "failed", "interrupted"]
"""How a stage has ended. It is "partial" if the host could run only some of it."""

Outcome = Literal[
    "passed", "failed", "error", "skipped", "xfailed", "flaky", "crashed", "timeout", "not_run"
]
"""How a test has ended. docs/tests.md has the meanings."""

Fact = str | int | bool | list[str]
"""The value of a measured property of a cell, such as 32 for `long_bits`."""

TestKey = tuple[str, str]
"""The name of a suite and the id of a test in it, which together name a test in any cell."""

AxesKey = tuple[tuple[str, str], ...]
"""The names and values of a cell's axes, in a form that can be the key of a dict."""

FAILING_OUTCOMES: frozenset[Outcome] = frozenset({"failed", "error", "crashed", "timeout"})
"""The outcomes that fail a cell."""

PASSING_OUTCOMES: frozenset[Outcome] = frozenset({"passed", "flaky"})
"""The outcomes of a test that has run and passed, be it on a retry."""

OUTCOME_LETTERS: dict[Outcome, str] = {
    "passed": "p",
    "failed": "f",
    "error": "e",
    "skipped": "s",
    "xfailed": "x",
    "flaky": "k",
    "crashed": "c",
    "timeout": "t",
    "not_run": "n",
}
"""The letter that stands for each outcome in the history files and in the page's data."""

_SUITE_STAGE_PREFIX = "test:"


class AgreementValue(Struct, frozen=True):
    """A value that a test has given to `cell.agree`, to be compared with those of other cells."""

    name: str
    """The name that the test has given to the value."""
    kind: Literal["number", "numbers", "bytes"]
    """Whether the value is one number, a sequence of numbers, or bytes."""
    values: list[str]
    """The value as text that loses no bit: an int in decimal, and a float as by `float.hex`.

    Bytes are one text in hex or, if they are many, "sha256:" and their hash.
    """
    ulps: int = 0
    """By how many units in the last place (ULPs) two numbers may differ and still agree."""
    single: bool = False
    """Whether an ULP is that of a 32-bit float, and not that of a double."""


class Test(Struct, frozen=True, omit_defaults=True, gc=False):
    """The result of one test in one cell."""

    # Otherwise pytest tries to collect this class wherever a unit test imports it.
    __test__ = False

    suite: str
    """The name of the test's suite in the matrix file."""
    id: str
    """The test's name in its suite, such as "test_sum.py::test_empty"."""
    outcome: Outcome
    """How the test has ended."""
    seconds: float
    """How long the test took."""
    message: str
    """Why the test failed, was skipped or did not run. The first line is the summary."""
    details: str = ""
    """The traceback, or the stack of a crash."""
    output: str = ""
    """What the test has printed."""
    location: str = ""
    """The FILE:LINE of the failure."""
    agreements: tuple[AgreementValue, ...] = ()
    """The values that the test has given to `cell.agree`, in the order of its calls."""
    outcome_alone: Outcome | None = None
    """The test's own outcome, if it has been failed since other cells have other `agreements`."""
    message_alone: str = ""
    """The test's own message, in that same case."""
    failure: Failure = UNCLASSIFIED
    """The way in which the test has failed, if it is a known one."""
    native_location: str = ""
    """The FILE:LINE of the innermost frame in the project's own native code."""
    warned_files: tuple[str, ...] = ()
    """For a failed test, the files with compiler warnings whose code it can reach."""
    options: RecordedOptions | None = None
    """In a merge, the options of the test's job, if they are not those of its cell."""


class Benchmark(Struct, frozen=True):
    """The figures of one benchmark in one cell. Each is that of one call or iteration."""

    id: str
    """The id of the test that has taken the timing."""
    median_seconds: float | None = None
    """The median of the rounds, or None if the benchmark was not timed."""
    suite: str = ""
    """The name of that test's suite."""
    min_seconds: float = 0
    """The time of the fastest round."""
    iqr_seconds: float = 0
    """The interquartile range: the width of the middle half of the rounds."""
    rounds: int = 0
    """How many times were measured."""
    rates: dict[str, float] = {}
    """The work per second by its unit, "GB/s" or "GFLOP/s". On a GPU, also the % of the peak."""
    device: str = ""
    """The GPU that the benchmark has waited for, if any."""
    peak_bandwidth: float = 0
    """The peak bandwidth of that GPU's memory, in GB/s."""
    q1_seconds: float = 0
    """The lower quartile of the rounds, or 0 in results that did not yet record it."""
    instructions: int | float | None = None
    """The instructions that it executes, or None if they were not counted."""
    counters: dict[str, float] = {}
    """The other figures that the benchmark's program has reported, by their names."""


class CompilerWarning(Struct, frozen=True, order=True):
    """A warning that a compiler has given during a cell's build."""

    location: str
    """The FILE:LINE that it is about."""
    message: str
    """The compiler's text."""
    flag: str = ""
    """The option or the number by which the compiler knows it, such as "-Wunused"."""

    @property
    def file(self) -> str:
        """The file that it is about."""
        return self.location.rpartition(":")[0]


class SourceSnippet(Struct, frozen=True):
    """The lines of source around a location, which the reports show without the project."""

    first: int
    """The number of the first of the lines in their file, counted from 1."""
    lines: list[str]
    """The text of each line."""


class Conclusion(Struct, frozen=True):
    """What the code of a stage says about how it has ended. It is not stored itself.

    The fields become those of the same names in the stage's record, `Stage`.
    """

    status: StageStatus = "passed"
    message: str = ""
    output: str = ""
    location: str = ""
    failure: Failure = UNCLASSIFIED


class Stage(Struct, frozen=True, omit_defaults=True):
    """The result of one step in the work of a cell, such as its build or one of its suites."""

    name: str
    """The name, such as "provision" or "build". That of a suite's stage is "test:NAME"."""
    status: StageStatus
    """How the stage has ended."""
    seconds: float
    """How long the stage has worked, without its waiting."""
    message: str = ""
    """What went wrong or fell short in the stage itself. It is empty if only tests have failed."""
    output: str = ""
    """The output of the program that has failed, or a part of it."""
    location: str = ""
    """The FILE:LINE of the error."""
    log: str = ""
    """The path of the stage's log, relative to the reports folder."""
    kind: str = ""
    """For a suite's stage, the kind of the suite, such as "pytest"."""
    failure: Failure = UNCLASSIFIED
    """The way in which the stage has failed, if it is a known one."""
    waiting_seconds: float = 0
    """How long the stage has waited for its turn on the machine, and for what all cells share."""
    options: RecordedOptions | None = None
    """In a merge, the options of the stage's job, if they are not those of its cell."""

    @property
    def suite(self) -> str | None:
        """The name of the suite that the stage has run, or None for any other stage."""
        if self.name.startswith(_SUITE_STAGE_PREFIX):
            return self.name.removeprefix(_SUITE_STAGE_PREFIX)
        return None

    @property
    def has_worked(self) -> bool:
        """Whether the stage has run to its end without a failure, whatever its tests did."""
        return self.status not in ("skipped", "interrupted") and not self.has_own_failure

    @property
    def has_own_failure(self) -> bool:
        """Whether the stage itself has failed, and not just some of its tests."""
        return self.status == "failed" and bool(self.message)


class KernelUsage(Struct, frozen=True, order=True):
    """What a CUDA kernel uses of a GPU, as nvcc has compiled it for one target."""

    name: str
    """The name with the types of its parameters, such as "gemm(float*)"."""
    sm: str
    """The target, such as "90" or "90a"."""
    registers: int
    """For each thread."""
    stack_bytes: int
    """For each thread. This has local arrays, and the registers that did not fit."""
    shared_bytes: int
    """For each block, without dynamic shared memory."""

    @property
    def figures(self) -> tuple[int, int, int]:
        """The registers, the stack and the shared memory."""
        return self.registers, self.stack_bytes, self.shared_bytes


class Binary(Struct, frozen=True):
    """A shared library or a program that a cell has built, as read from its file."""

    name: str
    """The name of the file."""
    kind: Literal["library", "executable"]
    """Whether it is a shared library or a program."""
    format: str
    """The file format: "ELF", "PE" or "Mach-O"."""
    arch: str
    """The processor family that it is for."""
    bits: int
    """Its bitness, 32 or 64."""
    soname: str | None = None
    """The name that a library records for itself, by which other binaries ask for it."""
    version: str | None = None
    """Its version, from the file's name or its header."""
    dependencies: list[str] = []
    """The shared libraries that it asks for."""
    exports: list[str] = []
    """The symbols that it exports."""
    minimum_os: str | None = None
    """The oldest system that can load it, such as "glibc 2.34" or "macOS 11.0"."""
    sm_targets: list[str] = []
    """The GPU architectures for which it has CUDA code."""
    search_paths: list[str] = []
    """The folders that it tells the loader to search, such as those of its RPATH."""
    sanitizers: list[str] = []
    """The sanitizers that its code was compiled with."""
    kernels: list[KernelUsage] = []
    """Its CUDA kernels, once for each target for which it has machine code."""


MISSING_GPU_ROLE = "no gpu"
"""The key in a CUDA cell's `tools` that says why it had no GPU, if it had none."""


class CellResult(Struct, frozen=True):
    """The result of one cell. `builder.RunBuilder` fills it in from the cell's events."""

    id: str
    """The cell's id, such as "linux-32-gcc"."""
    axes: dict[str, str]
    """The cell's value on each axis, by the name of the axis."""
    status: CellStatus = "interrupted"
    """How the cell has ended. It follows from `stages`, `tests` and `finished`."""
    reason: str | None = None
    """Why the status is not "passed"."""
    runtime: str | None = None
    """What has run the cell's programs, such as "native" or "qemu", or None if nothing could."""
    cached: bool = False
    """Whether the suites did not run, and their results are those of an earlier pass."""
    worker: str | None = None
    """The name of the cluster's worker that has run the cell, or None in a local run."""
    facts: dict[str, Fact] = {}
    """The measured properties of the cell, such as `long_bits`. docs/reports.md lists them."""
    stages: list[Stage] = []
    """The stages that have ended, in the order in which they did."""
    tests: list[Test] = []
    """The latest record of each test, of all the suites."""
    benchmarks: list[Benchmark] = []
    """The timings that the tests have taken."""
    binaries: list[Binary] = []
    """The libraries and programs that the build has made."""
    tools: dict[str, str] = {}
    """What the cell has used, in words for people, by role: "compiler", "emulator" and so on."""
    flags: list[str] = []
    """The flags that the build was given."""
    machine: str = ""
    """A description of the computer that has run the cell. Timings are compared only on one."""
    allow_failure: bool = False
    """Whether the matrix file lets the cell fail without failing the run."""
    finished: bool = False
    """Whether the cell has come to its end, whatever its status."""
    rerun: list[str] = []
    """The command that runs this cell again."""
    suites: list[str] | None = None
    """The suites that the run set out to run in this cell, or None if they were not recorded."""
    asserts: bool | None = None
    """Whether the build has left NDEBUG undefined, or None if that was not recorded."""
    warnings: list[CompilerWarning] = []
    """The warnings that the compilers have given."""
    more_warnings: bool = False
    """Whether there may be other warnings, since the list or the log was cut short."""
    files: list[str] = []
    """The output files that `keep` has chosen, relative to cells/ID/files in the reports."""
    left_out: list[str] = []
    """The user's files that the cell's copy has lacked, and that no build has made."""
    options: RecordedOptions = RecordedOptions()
    """The options with which the cell has run. The reports make their commands from these."""

    @property
    def is_allowed_failure(self) -> bool:
        """Whether the cell has failed, and the matrix file excuses that."""
        return self.status == "failed" and self.allow_failure

    @property
    def seconds(self) -> float:
        """The time that all the stages have worked."""
        return sum(stage.seconds for stage in self.stages)

    @property
    def waiting_seconds(self) -> float:
        """The time that all the stages have waited."""
        return sum(stage.waiting_seconds for stage in self.stages)

    @property
    def kernels(self) -> list[KernelUsage]:
        """The kernels of all binaries. Of several with one name and target, the largest counts."""
        ascending = sorted(kernel for binary in self.binaries for kernel in binary.kernels)
        return list({(kernel.name, kernel.sm): kernel for kernel in ascending}.values())

    @property
    def axes_key(self) -> AxesKey:
        """The value by which this cell is recognised in other runs."""
        return make_axes_key(self.axes)


class Finding(Struct, frozen=True):
    """Something that manycell knows about some failures, such as their cause or a remedy."""

    cells: list[str]
    """The ids of the cells that it is about."""
    tests: list[str]
    """The ids of the tests that it is about in those cells. It is empty for a failed stage."""
    message: str
    """The finding itself, as a sentence for the user."""
    kind: str = "cause"
    """Where the finding comes from.

    These are worked out from the results, each time that they are analysed:

    - "cause": what sets the failing cells apart from the passing ones.
    - "remedy": what to do about a failure or its cause.
    - "agreement": the cells differ in a value that they have given to `cell.agree`.

    These are the answers of the experiments of `manycell explain`:

    - "explanation": why the test fails.
    - "flaky": the test does not always fail.
    - "unexplained": the experiments have found nothing, or did not get to the failure.
    """
    location: str = ""
    """The FILE:LINE that an experiment has found, if any."""
    source: str = ""
    """The text of that line."""
    evidence: list[str] = []
    """The experiments behind the finding, each with its result."""
    suite: str = ""
    """The suite of its tests or of its stage. It is empty for any other stage."""

    @property
    def is_from_experiment(self) -> bool:
        """Whether `manycell explain` has found it. It then cannot be worked out again."""
        return self.kind in ("explanation", "flaky", "unexplained")

    @property
    def headline(self) -> str:
        """The message, after the location if there is one."""
        if self.location:
            return f"{self.location}: {self.message}"
        return self.message

    @property
    def text_lines(self) -> list[str]:
        """The headline, the line of source and the evidence, as lines of plain text."""
        lines = [self.headline]
        if self.source:
            lines.append(f"    {self.source}")
        for experiment in self.evidence:
            lines.append(f"  - {experiment}")
        return lines


class Run(Struct, frozen=True):
    """The results of one `manycell run`, or of a merge of several: the whole of results.json."""

    format: int
    """The version of the file's structure."""
    seed: int
    """The random seed that the tests were given."""
    cells: list[CellResult]
    """The result of each cell that the run set out to run."""
    findings: list[Finding] = []
    """What is known about the failures."""
    started: str = ""
    """When the run began, in UTC and in ISO 8601."""
    seconds: float = 0
    """How long the run took."""
    interrupted: bool = False
    """Whether the run was stopped or killed. It is also true while the run is going on."""
    build_only: bool = False
    """Whether the run was asked only to build, and to run no tests."""
    strict: bool = False
    """Whether --strict was given, with which a cell that falls short changes the exit code."""
    selection: list[str] = []
    """The command line's --suite and --test, and its words after `--`, for people to read."""
    version: str = ""
    """The release of manycell that has written the results."""
    host: str = ""
    """The platform of the machine on which the run was started."""
    ignored_by: list[str] = []
    """The suites that do not take the words after `--`, and so ran all their tests."""
    project: str = ""
    """The name of the project."""
    commit: str | None = None
    """The hash of the project's git commit, or None if there is none or there are several."""
    commit_title: str = ""
    """The first line of that commit's message."""
    dirty: bool = False
    """Whether a tracked file had been changed, or an untracked source file added."""
    untracked: str = ""
    """A hash of the names of the untracked files, or empty if there were none."""
    files_key: str = ""
    """A hash that changes when any of the project's files is written, or empty if unknown."""
    mixed_commits: list[str] = []
    """In a merge whose jobs did not all run the same commit, the commits that they ran."""
    snippets: dict[str, SourceSnippet] = {}
    """The source around the locations in the results, by FILE:LINE."""
    has_all_cells: bool = True
    """Whether the run has left out no cell of the matrix."""

    @property
    def clean_commit(self) -> str | None:
        """The commit, if the run has tested exactly that, without uncommitted changes."""
        if self.dirty:
            return None
        return self.commit


def make_axes_key(axes: dict[str, str]) -> AxesKey:
    """Return the value by which the cell with these axes is recognised in any run.

    Its id will not do: an id without an `arch` means the processor of whichever host runs it.
    """
    return tuple(sorted(axes.items()))
