"""The structure of comparison.json, which is also what `manycell compare --json` prints."""

from typing import Literal

from msgspec import Struct, field

from manycell.system.errors import ExitCode

COMPARISON_FORMAT = 1
"""The version of this structure. A field may be added if it has a default."""

Verdict = Literal["slower", "faster", "unchanged", "inconclusive"]


class RatioVerdict(Struct, frozen=True):
    """A verdict on one benchmark, with the ratio that it rests on."""

    verdict: Verdict
    ratio: float
    """The working tree's figure divided by the revision's."""
    low: float
    """The lower end of the ratio's interval."""
    high: float | None
    """The upper end of the ratio's interval, or None if there are too few rounds for one."""


class TimingVerdict(RatioVerdict, frozen=True):
    """The verdict by time."""

    clock: str
    """The clock that the ratio is from, "cpu" or "wall"."""
    rounds: int
    """The number of rounds, over all the starts."""
    why: str = ""
    """Why the verdict is "inconclusive", if more measuring would not change that."""


class GrownFunction(Struct, frozen=True):
    """A function that has more instructions in one call of a benchmark than it had."""

    name: str
    old: int
    new: int


class CountVerdict(RatioVerdict, frozen=True):
    """The verdict by instruction counts."""

    old: float
    """The instructions of one call at the revision."""
    new: float
    """Those in the working tree."""
    grown: list[GrownFunction] = []
    """For a slowdown, the functions that have added most to it."""


class BenchmarkComparison(TimingVerdict, frozen=True, kw_only=True):
    """The verdict that counts for one benchmark in one cell. By counts, it has no `clock`."""

    cell: str
    """The id of the cell."""
    suite: str
    id: str
    """The id of the benchmark."""
    by: Literal["time", "instructions"]
    """What the verdict and its ratio rest on."""
    time: TimingVerdict | None = None
    """What the clock says, if the benchmark was timed."""
    instructions: CountVerdict | None = None
    """What the counts say, if they were taken."""


class ComparisonReport(Struct):
    """All that `manycell compare` has found."""

    format: int = COMPARISON_FORMAT
    revision: str = ""
    """The revision, as the command line has named it."""
    commit: str = ""
    """The hash of that revision."""
    comparisons: list[BenchmarkComparison] = field(default_factory=list)
    """The verdict on each benchmark in each cell."""
    notes: list[str] = field(default_factory=list)
    """Remarks that do not fail the command, such as a benchmark that only one version has."""
    problems: list[str] = field(default_factory=list)
    """The errors that fail the command, such as a benchmark that fails in the working tree."""
    identical: list[str] = field(default_factory=list)
    """The ids of the cells in which both versions have the same machine code."""
    has_gaps: bool = False
    """Whether a benchmark of the working tree has no verdict. A note then says why."""

    def compute_exit_code(self, *, strict: bool) -> ExitCode:
        """Return the command's exit code. With `strict`, every benchmark needs a clear verdict."""
        verdicts = {comparison.verdict for comparison in self.comparisons}
        if "slower" in verdicts or self.problems:
            return ExitCode.FAILED
        if not verdicts:
            return ExitCode.INCOMPLETE
        if strict and ("inconclusive" in verdicts or self.has_gaps):
            return ExitCode.INCOMPLETE
        return ExitCode.OK
