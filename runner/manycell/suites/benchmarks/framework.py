"""The base class of the frameworks with which a benchmark program can be written."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from msgspec import Struct

from manycell.model.results import Benchmark, Test
from manycell.suites.benchmarks.program import BenchmarkProgram
from manycell.suites.counting import InstructionCount
from manycell.system.errors import StageError

SECONDS_BY_UNIT = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12}


class Effort(Enum):
    """How long a framework is to measure."""

    CHECK = auto()
    """As briefly as it can, since its times will not be used."""
    SAMPLE = auto()
    """Briefly, for one of the many turns of `manycell compare`."""
    FULL = auto()


class UnitResults(Struct, frozen=True):
    """What one start of a program has given."""

    tests: list[Test]
    """A record for each benchmark, and one with the unit's name if it has failed outside them."""
    benchmarks: Sequence[Benchmark] = ()
    cpu_seconds: Mapping[str, float] = {}
    """The CPU time of the thread in each benchmark's fastest round, where that is known."""


class Framework(ABC):
    """Runs a program's *units*, each in a process of its own, and reads their results.

    A unit is the least that the framework can run: one benchmark, or a group of them.
    """

    lists_benchmarks = False
    """Whether each unit is one benchmark, and has that benchmark's id as its name."""

    def __init__(self, program: BenchmarkProgram) -> None:
        self.program = program
        self.context = program.context

    @abstractmethod
    def list_units(self) -> list[str]:
        """Return the names of the units that the suite's arguments select."""

    @abstractmethod
    def may_want(self, unit: str) -> bool:
        """Return whether `--test` may match one of a unit's benchmarks."""

    @abstractmethod
    def run_unit(
        self, unit: str, effort: Effort, env: Mapping[str, str] | None = None
    ) -> UnitResults:
        """Run a unit with real clocks."""

    @abstractmethod
    def count_unit(self, unit: str) -> dict[str, InstructionCount]:
        """Return the instructions of a unit's benchmarks by their ids, or raise Unavailable."""

    def read_listing(self, arguments: Sequence[str]) -> list[str]:
        """Return the lines that the program prints when it lists its benchmarks."""
        result = self.program.run(arguments)
        record = self.program.record_run("", result)
        if record.outcome != "passed":
            message = f"listing the benchmarks of '{self.context.name}' failed: {record.message}"
            raise StageError(message, result.output)
        return [line for line in result.output.splitlines() if line.strip()]
