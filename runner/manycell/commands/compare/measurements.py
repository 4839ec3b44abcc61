"""What measuring one suite in two versions takes and gives."""

from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct, field

from manycell.analysis.regressions import SlowdownCriteria
from manycell.suites.context import SuiteContext
from manycell.system.words import abbreviate_list

AnyVerdict = TypeVar("AnyVerdict")


class TimingTask(NamedTuple):
    """One suite that is to be timed in the old and the new build of a cell."""

    old: SuiteContext
    new: SuiteContext
    criteria: SlowdownCriteria
    max_seconds: float
    """The time limit for each benchmark."""
    suite_count: int
    """How many suites the command compares in all. They share the risk of a false alarm."""


class Measurements(Struct, Generic[AnyVerdict]):
    """The verdicts on a suite's benchmarks, and what has kept others from getting one."""

    verdicts: dict[str, AnyVerdict] = field(default_factory=dict)
    """By the benchmark's id."""
    unpaired_ids: set[str] = field(default_factory=set)
    """The working tree's benchmarks that the old version lacks, or in which it has failed."""
    removed_ids: set[str] = field(default_factory=set)
    """The benchmarks that only the old version has."""
    old_problems: list[str] = field(default_factory=list)
    new_problems: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """Why benchmarks that work have no verdict."""
    notes: list[str] = field(default_factory=list)
    """What has gone wrong without costing a verdict."""

    def note_newly_skipped(self, benchmark_ids: set[str]) -> None:
        """Note the benchmarks that skip themselves in the working tree, and did not use to."""
        if benchmark_ids:
            self.gaps.append(
                f"only the working tree skips {abbreviate_list(sorted(benchmark_ids))}"
            )
