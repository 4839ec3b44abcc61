"""What every kind of suite is given, and what it answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.artifacts import elf
from manycell.axes import CUDA, Cell
from manycell.builders.base import MesonContext
from manycell.config.settings import Suite
from manycell.model.failures import UNCLASSIFIED
from manycell.model.results import BAD, Benchmark, Conclusion, Test
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.base import Runtime
from manycell.suites.sanitizers import SanitizerWatch
from manycell.suites.selection import Selection
from manycell.system.process import Launcher
from manycell.workspace.folders import CellFolders

USUAL_SECONDS = 300
PYTHONS = (("python",), ("python3",), ("pytest",))
"""The first words of commands that need the cell's Python."""


class SuiteContext(Struct, frozen=True, kw_only=True):
    name: str
    suite: Suite
    cell: Cell
    folders: CellFolders
    runtime: Runtime
    provisioner: Provisioner
    env: dict[str, str]
    report: Callable[[list[Test], list[Benchmark]], None] = lambda tests, benchmarks: None
    venv: Venv | None = None
    start_afresh: Callable[[], None] = lambda: None
    """Brings back the files as the build left them."""
    make_variables: dict[str, str] | None = None
    for_meson: MesonContext | None = None
    crash_helper: Callable[[], Path | None] = lambda: None
    names_crashes: bool = True
    addr2line: Path | None = None
    prefix: Sequence[str] = ()
    """What the axes put in front of the suite's command."""
    slowdown: int = 1
    untimed: bool = False
    """Whether a benchmark would measure an emulator or a sanitizer."""
    watch: SanitizerWatch | None = None
    high_addresses: bool = False
    has_deps: bool = True
    """Whether packages beyond pytest's are installed."""
    cores: int = 1
    await_quiet: Callable[[], object] | None = None
    """To be called before anything is timed."""
    no_gpu: str | None = None
    """Why `gpu` tests cannot run."""
    pytest_args: Sequence[str] = ()
    chosen: Sequence[str] = ()
    """Test ids or their beginnings, from the command line."""
    only: Sequence[str] = ()
    """The globs of `--test`."""
    lockstep: tuple[int, str] | None = None

    @property
    def selection(self) -> Selection:
        return Selection(self.suite, self.only, self.folders.with_users_paths)

    @property
    def workers(self) -> int:
        """How many native tests may run at once."""
        if self.watch:
            return 1
        return self.cores if self.suite.workers == "auto" else max(int(self.suite.workers), 1)

    def begin(self, name: str) -> None:
        """Before a test's program starts."""
        if self.watch:
            self.watch.begin(name)

    @property
    def launcher(self) -> Launcher:
        return self.provisioner.launcher.inside(self.runtime.view)

    def for_scripts(self, env: Mapping[str, str]) -> dict[str, str]:
        """A shell cannot follow a Windows path, and a program under Wine can follow the host's."""
        return self.runtime.for_scripts(env) | {"MANYCELL_LIB_DIR": str(self.folders.lib)}

    @property
    def folder(self) -> Path:
        """For this suite's files. It starts empty."""
        return self.folders.work / "suites" / self.name

    @property
    def gpu_shortfall(self) -> Conclusion:
        """For a suite that has skipped `gpu` tests. Without CUDA that is as it should be."""
        reason = f"gpu tests skipped: {self.no_gpu}"
        return Conclusion("partial", reason) if self.cell[CUDA] else Conclusion()

    @property
    def high_malloc(self) -> dict[str, str]:
        """Each block from its own mmap, since the ordinary heap can lie below 4 GB."""
        variables = {"MALLOC_MMAP_THRESHOLD_": "0", "MALLOC_MMAP_MAX_": str(2**31 - 1)}
        return variables if self.high_addresses else {}

    @property
    def native_malloc(self) -> dict[str, str]:
        """Only where a heap does lie low: tests that allocate much would overrun their limits."""
        programs = filter(Path.is_file, self.folders.lib.glob("*"))
        has_low_python = self.venv and self.venv.python.traits.low_heap
        return (
            self.high_malloc if has_low_python or any(map(elf.has_fixed_address, programs)) else {}
        )

    @property
    def timeout(self) -> float:
        return self.suite.timeout or USUAL_SECONDS * self.slowdown

    @property
    def patience(self) -> float:
        """For a start, a collection or an exit."""
        return self.suite.collect_timeout or USUAL_SECONDS * self.slowdown

    def all_skipped(self, tests: Iterable[Test]) -> Conclusion | None:
        reasons = {test.message if test.outcome == "skipped" else None for test in tests}
        if not reasons or None in reasons:
            return None
        first = min(filter(None, reasons), default="no reason given").splitlines()[0]
        return Conclusion("partial", f"every test of '{self.name}' skipped itself ({first})")


def failed(tests: Mapping[str, Test]) -> list[str]:
    return [name for name, test in tests.items() if test.outcome in BAD]


def with_retries(
    tests: Mapping[str, Test], retries: int, run_again: Callable[[list[str]], Mapping[str, Test]]
) -> dict[str, Test]:
    """What fails only in a retry counts too, such as a fixture that runs again with its tests."""
    tests = dict(tests)
    for number in range(2, retries + 2):
        if bad := failed(tests):
            again = run_again(bad)
            tests |= {
                name: after_retry(tests[name], again[name], number) for name in bad if name in again
            }
            tests = {**again, **tests} | {
                name: again[name] for name in failed(again) if name not in bad
            }
    return tests


def after_retry(first: Test, again: Test, attempt: int) -> Test:
    """A late pass is flaky, and keeps what went wrong before."""
    if again.outcome not in ("passed", "flaky"):
        return first
    message = f"passed on attempt {attempt}, after: {first.message}"
    late = replace(first, outcome="flaky", message=message, failure=UNCLASSIFIED)
    return replace(late, seconds=again.seconds, agreements=again.agreements)
