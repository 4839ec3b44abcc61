"""What a suite is given to run with."""

import glob
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import CUDA, Cell
from manycell.builders.base import BuildOutput
from manycell.config.settings import SuiteSettings
from manycell.model.results import Benchmark, Conclusion, Test
from manycell.plugin.globs import WHOLE_ID_MARK
from manycell.suites.counting import InstructionCount, InstructionCounter
from manycell.suites.selection import Selection
from manycell.suites.testbed import Testbed
from manycell.suites.watch import Watch

USUAL_TIMEOUT = 300
"""In seconds, in a cell that runs at full speed."""


class ReportResults(Protocol):
    """Takes records as soon as they are known. A later record of a test replaces an earlier one."""

    def __call__(self, tests: list[Test], benchmarks: Sequence[Benchmark] = ()) -> None: ...


def ignore_results(tests: list[Test], benchmarks: Sequence[Benchmark] = ()) -> None:
    """Do nothing with records, for a caller that only wants the context's testbed."""


class Resources(Struct, frozen=True, kw_only=True):
    """What the machine has for a suite."""

    cores: int = 1
    slowdown: int = 1
    """What the default time limits are multiplied by."""
    no_gpu: str | None = None
    """Why `gpu` tests cannot run, if they cannot."""


class CrashTools(Struct, frozen=True, kw_only=True):
    """What it takes to name the function and the line of a crash."""

    build_helper: Callable[[], Path | None] = lambda: None
    """Returns the library that notes a crash's stack, and compiles it if need be."""
    addr2line: Path | None = None
    reruns_tests: bool = True
    """Whether a native test that has crashed runs once more, with that library."""


class LockstepAddress(NamedTuple):
    """The port on which `manycell compare` listens, and the token that a benchmark must send."""

    port: int
    token: str


class PytestOptions(Struct, frozen=True, kw_only=True):
    """What only the suites that pytest runs need."""

    arguments: Sequence[str] = ()
    """The options after `--` on the command line."""
    chosen: Sequence[str] = ()
    """The test ids, or their beginnings, after `--`."""
    lockstep: LockstepAddress | None = None


class Measuring(Struct, frozen=True, kw_only=True):
    """How a benchmark suite is measured."""

    can_time: bool = True
    """Whether a benchmark would measure the code itself, and no emulator or instrument."""
    await_quiet: Callable[[], object] | None = None
    """Waits until no other cell uses the machine. Call it before anything is timed."""
    prepare_counter: Callable[[], InstructionCounter] | None = None
    """Returns the counter, or raises Unavailable. It is None if nothing is to be counted."""
    wants_profiles: bool = False
    """Whether a count is to say in which functions the instructions are."""


class SuiteContext(Struct, frozen=True, kw_only=True):
    """One suite of one built cell."""

    name: str
    suite: SuiteSettings
    cell: Cell
    testbed: Testbed
    build_output: BuildOutput
    resources: Resources = Resources()
    crash_tools: CrashTools = CrashTools()
    pytest: PytestOptions = PytestOptions()
    measuring: Measuring = Measuring()
    test_globs: Sequence[str] = ()
    """The globs of `--test`."""
    watches: Sequence[Watch] = ()
    restore_files: Callable[[], None] = lambda: None
    """Brings back the cell's files as the build left them."""
    commands: dict[str, Sequence[str]] = {}
    """The harness notes here the command of each test that has one of its own, by the test's id."""
    counts: dict[str, InstructionCount] = {}
    """The harness notes here each benchmark's samples and profile, by its id."""
    report: ReportResults = ignore_results
    """Takes the suite's records. In a run it is `SuiteRecorder.report` of pipeline/suites.py."""

    @property
    def selection(self) -> Selection:
        """Which of the suite's tests are wanted, skipped or expected to fail."""
        show_id = self.testbed.folders.translate_to_users_paths
        return Selection(self.suite, self.test_globs, show_id, self.resources.no_gpu)

    @property
    def folder(self) -> Path:
        """A folder for this suite's own files. It starts empty."""
        return self.testbed.folders.work / "suites" / self.name

    @property
    def workers(self) -> int:
        """How many native tests may run at once."""
        if self.watches:
            return 1
        if self.suite.workers == "auto":
            return self.resources.cores
        return max(int(self.suite.workers), 1)

    @property
    def timeout(self) -> float:
        """The seconds that one test may take."""
        return self.suite.timeout or USUAL_TIMEOUT * self.resources.slowdown

    @property
    def collect_timeout(self) -> float:
        """The seconds that a tool may take to start, to list its tests or to exit."""
        return self.suite.collect_timeout or USUAL_TIMEOUT * self.resources.slowdown

    def narrow_to(self, test_ids: Iterable[str]) -> "SuiteContext":
        """Return the context for running only the tests with these ids."""
        shown_ids = map(self.selection.show_id, test_ids)
        return replace(self, test_globs=[glob.escape(each) + WHOLE_ID_MARK for each in shown_ids])

    def conclude_gpu_skips(self) -> Conclusion:
        """Return the status after `gpu` tests were skipped: partial with CUDA, and else passed."""
        if self.cell[CUDA]:
            return Conclusion("partial", f"gpu tests skipped: {self.resources.no_gpu}")
        return Conclusion()
