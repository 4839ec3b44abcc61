"""What every kind of suite is given, and what it answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from manycell.build.job import Job
from manycell.config.settings import Suite
from manycell.model.results import Benchmark, Conclusion, Test
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.base import Runtime
from manycell.system.failures import UNCLASSIFIED
from manycell.system.process import Launcher

USUAL_SECONDS = 300
# Each block from its own mmap, since the ordinary heap of such a program lies below 4 GB.
HIGH_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "0", "MALLOC_MMAP_MAX_": str(2**31 - 1)}


@dataclass
class SuiteRun:
    name: str
    suite: Suite
    axes: Mapping[str, str]
    job: Job
    runtime: Runtime
    venv: Venv | None
    env: dict[str, str]
    launcher: Launcher
    folder: Path
    """Empty, for this suite's files."""
    report: Callable[[list[Test], list[Benchmark]], None]
    slowdown: int = 1
    emulated: bool = False
    high_addresses: bool = False
    has_deps: bool = True
    """Whether packages beyond pytest's are installed."""
    cores: int = 1
    no_gpu: str | None = None
    """Why `gpu` tests cannot run."""
    pytest_args: Sequence[str] = ()
    chosen: Sequence[str] = ()
    """Test ids or their beginnings, from the command line."""
    lockstep: tuple[int, str] | None = None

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


def after_retry(first: Test, again: Test, attempt: int) -> Test:
    """A late pass is flaky, and keeps what went wrong before."""
    if again.outcome not in ("passed", "flaky"):
        return first
    message = f"passed on attempt {attempt}, after: {first.message}"
    late = replace(first, outcome="flaky", message=message, failure=UNCLASSIFIED)
    return replace(late, seconds=again.seconds, agreements=again.agreements)
