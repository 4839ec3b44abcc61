"""Starting programs with a time limit, a log and a way to stop them. No shell is involved."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from manycell.system.errors import Interrupted, StageError
from manycell.system.process import environment, exits
from manycell.system.process.output import Excerpt, decode
from manycell.system.process.view import AS_IT_IS, MachineView
from manycell.system.stopwatch import Stopwatch

if sys.platform == "win32":
    from manycell.system.process.windows import ProcessTree
else:
    from manycell.system.process.posix import ProcessTree

Argv = Sequence[str | Path]
POLL_SECONDS = 0.05
get_ready = ProcessTree.get_ready
"""Called early, it lets the first program start sooner."""


class ProcessResult(Struct, frozen=True):
    code: int
    output: str
    seconds: float
    limit: str | None = None
    """The limit that it overran, in words, if manycell had to end it."""

    @property
    def ok(self) -> bool:
        return self.code == 0 and self.limit is None

    @property
    def how(self) -> str:
        return self.limit or exits.describe(self.code)


class Process:
    """A started program. Leaving its `with` block ends it and all its descendants."""

    def __init__(self, argv: Argv, env: Mapping[str, str], cwd: Path, launcher: "Launcher") -> None:
        self._name = str(argv[0])
        self._launcher = launcher
        self._output = Excerpt(launcher.limit)
        self._started = time.monotonic()
        self._finished: ProcessResult | None = None
        try:
            self._tree = ProcessTree([str(argument) for argument in argv], env, cwd, launcher.view)
        except OSError as error:
            raise self._cannot_start(error) from None
        self._pump = threading.Thread(target=self._read, daemon=True)
        self._pump.start()

    def _cannot_start(self, error: OSError) -> StageError:
        return StageError(f"cannot start {self._name}: {error.strerror or error}")

    def _read(self) -> None:
        with self._tree.output as pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                self._output.add(chunk)
                self._launcher.log.add(chunk)
                if self._launcher.tap:
                    self._launcher.tap(chunk)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def count_processes(self) -> int:
        import psutil

        with suppress(psutil.Error):
            return len(psutil.Process(self._tree.pid).children(recursive=True))
        return 0

    def wait(self, seconds: float = POLL_SECONDS) -> bool:
        """Whether it ended within `seconds`."""
        ended = self._tree.has_ended(seconds)
        self._launcher.check_stop()
        return ended

    def finish(self, limit: str | None = None) -> ProcessResult:
        """End whatever is left of it, and say how it went."""
        if self._finished is None:
            self._finished = ProcessResult(-1, "", 0)
            self._tree.kill()
            try:
                code = self._tree.close()
            except OSError as error:
                raise self._cannot_start(error) from None
            # On macOS a process that left its group can keep the pipe open for ever.
            self._pump.join(2)
            self._finished = ProcessResult(code, self._output.text(), self.seconds, limit)
        return self._finished

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        self.finish()


class Launcher(Struct):
    """Starts the programs of one stage: they share its log, and `stop` ends them."""

    stop: threading.Event = field(default_factory=threading.Event)
    log: Excerpt = field(default_factory=Excerpt)
    limit: int = 1 << 20
    """How many bytes of each program's output are kept."""
    tap: Callable[[bytes], None] | None = None
    """Is given the output as it comes."""
    view: MachineView = AS_IT_IS
    waiting: Stopwatch = field(default_factory=Stopwatch)
    """Runs while the stage fetches or makes what all cells share, or waits for another to."""

    def inside(self, view: MachineView) -> "Launcher":
        return replace(self, view=view)

    def check_stop(self) -> None:
        if self.stop.is_set():
            raise Interrupted

    def start(self, argv: Argv, *, env: Mapping[str, str], cwd: Path) -> Process:
        self.check_stop()
        self.log.note(f"$ {shlex.join(map(str, argv))}")
        return Process(argv, env, cwd, self)

    def run(
        self,
        argv: Argv,
        *,
        env: Mapping[str, str],
        cwd: Path,
        timeout: float,
        watch: Callable[[Process], str | None] | None = None,
    ) -> ProcessResult:
        """Run to the end. `watch` is called meanwhile, and can name a limit that was overrun."""
        with self.start(argv, env=env, cwd=cwd) as process:
            while not process.wait():
                if process.seconds > timeout:
                    return process.finish(f"no end within {timeout:g} s")
                if watch and (limit := watch(process)):
                    return process.finish(limit)
            return process.finish()

    def check(
        self, what: str, argv: Argv, *, env: Mapping[str, str], cwd: Path, timeout: float = 600
    ) -> str:
        """Run to the end and return the output; anything but success fails the stage."""
        finished = self.run(argv, env=env, cwd=cwd, timeout=timeout)
        if not finished.ok:
            raise StageError(f"{what} failed ({finished.how})", finished.output)
        return finished.output


def read_output(
    argv: Argv, more_env: Mapping[str, str] | None = None, given: bytes = b""
) -> bytes | None:
    """Return the exact output of a question such as `git ls-files`, or None if it has no answer."""
    env = {**environment.for_cells(), **(more_env or {})}
    try:
        answer = subprocess.run(argv, env=env, input=given, capture_output=True)
    except OSError:
        return None
    return answer.stdout if answer.returncode == 0 else None


def probe(argv: Argv) -> str | None:
    """The output of a quick question such as `gcc --version`, or None if it has no answer."""
    env = {**environment.for_cells(), "LC_ALL": "C"}
    if os.name == "nt" and os.path.isabs(argv[0]):
        # MSYS2's gcc starts helpers that find their DLLs only through PATH.
        environment.prepend(env, "PATH", [os.path.dirname(argv[0])])
    try:
        answer = subprocess.run(argv, env=env, input=b"", capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return decode(answer.stdout or answer.stderr).strip() if answer.returncode == 0 else None
