"""The starting of programs with a time limit, a log and a way to stop them, and without a shell."""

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
from manycell.system.process.output import (
    CHUNK_BYTES,
    DEFAULT_LIMIT_BYTES,
    DRAIN_SECONDS,
    StreamExcerpt,
    decode_output,
)
from manycell.system.process.view import UNCHANGED_VIEW, MachineView
from manycell.system.stopwatch import Stopwatch

if sys.platform == "win32":
    from manycell.system.process.windows import ProcessTree
else:
    from manycell.system.process.posix import ProcessTree

Argv = Sequence[str | Path]
"""A program and its arguments."""

_POLL_SECONDS = 0.05
_PROBE_TIMEOUT_SECONDS = 60
_LONGEST_QUOTE = 300


class ProcessResult(Struct, frozen=True):
    """The outcome of a program that has ended."""

    exit_code: int
    """The exit code, or minus the number of the signal that ended the program."""
    output: str
    """Standard output and standard error, mixed as they came."""
    seconds: float
    overrun_limit: str | None = None
    """The limit that the program overran, in words, if manycell had to end it."""

    @property
    def ok(self) -> bool:
        """Whether the program ended by itself, and with success."""
        return self.exit_code == 0 and self.overrun_limit is None

    @property
    def exit_description(self) -> str:
        """The way in which the program ended, such as "exit code 1" or "no end within 5 s"."""
        return self.overrun_limit or exits.describe_exit_code(self.exit_code)


class Process:
    """A started program. Leaving its `with` block ends it and all its descendants."""

    def __init__(self, argv: Argv, env: Mapping[str, str], cwd: Path, launcher: "Launcher") -> None:
        self._program = str(argv[0])
        self._launcher = launcher
        self._output = StreamExcerpt(launcher.output_limit)
        self._started_at = time.monotonic()
        self._result: ProcessResult | None = None
        try:
            self._tree = ProcessTree([str(argument) for argument in argv], env, cwd, launcher.view)
        except OSError as error:
            raise self._make_start_error(error) from None
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        self.finish()

    @property
    def seconds(self) -> float:
        """The time since the program was started."""
        return time.monotonic() - self._started_at

    def count_processes(self) -> int:
        """Return how many processes the program has running at the moment."""
        import psutil

        try:
            return len(psutil.Process(self._tree.pid).children(recursive=True))
        except psutil.Error:
            return 0

    def is_descendant_running(self, pid: int) -> bool:
        """Return whether a process that the program has started, directly or not, still runs."""
        import psutil

        try:
            return any(parent.pid == self._tree.pid for parent in psutil.Process(pid).parents())
        except psutil.Error:
            return False

    def kill_descendants_of(self, pid: int) -> None:
        """Kill all that one of the program's processes has started, and leave that one running."""
        import psutil

        if not self.is_descendant_running(pid):
            return
        with suppress(psutil.Error):
            for descendant in psutil.Process(pid).children(recursive=True):
                with suppress(psutil.Error):
                    descendant.kill()

    def wait(self, seconds: float = _POLL_SECONDS) -> bool:
        """Wait up to `seconds` for the program to end, and return whether it has.

        Raise Interrupted if the launcher has been told to stop.
        """
        has_ended = self._tree.has_ended(seconds)
        self._launcher.raise_if_stopped()
        return has_ended

    def finish(self, limit: str | None = None) -> ProcessResult:
        """Kill whatever is left of the program, and return its result.

        `limit` names any limit that the program overran. Later calls return the same result.
        """
        if self._result is not None:
            return self._result
        # If closing fails, this stand-in keeps `__exit__` from closing the tree a second time.
        self._result = ProcessResult(exit_code=-1, output="", seconds=0)
        self._tree.kill()
        try:
            exit_code = self._tree.close()
        except OSError as error:
            raise self._make_start_error(error) from None
        # On macOS a process that left its group can keep the pipe open for ever.
        self._reader.join(DRAIN_SECONDS)
        self._result = ProcessResult(exit_code, self._output.get_text(), self.seconds, limit)
        return self._result

    def _read_output(self) -> None:
        with self._tree.output as pipe:
            while chunk := os.read(pipe.fileno(), CHUNK_BYTES):
                self._output.add(chunk)
                self._launcher.log.add(chunk)
                if self._launcher.on_output:
                    self._launcher.on_output(chunk)

    def _make_start_error(self, error: OSError) -> StageError:
        return StageError(f"cannot start {self._program}: {error.strerror or error}")


class Launcher(Struct):
    """The starter of one stage's programs, which share a log and can be stopped together."""

    stop: threading.Event = field(default_factory=threading.Event)
    """The event that ends the running programs, and keeps new ones from starting."""
    log: StreamExcerpt = field(default_factory=StreamExcerpt)
    """The command line and the output of every program."""
    output_limit: int = DEFAULT_LIMIT_BYTES
    """How many bytes of each program's output are kept."""
    on_output: Callable[[bytes], None] | None = None
    """A function that is given the output as it comes."""
    view: MachineView = UNCHANGED_VIEW
    """How the machine looks to the programs."""
    wait_stopwatch: Stopwatch = field(default_factory=Stopwatch)
    """The time that the stage spends on fetching or making shared things, or waiting for them."""

    def with_view(self, view: MachineView) -> "Launcher":
        """Return a launcher with the same log and stop event, whose programs get another view."""
        return replace(self, view=view)

    def raise_if_stopped(self) -> None:
        """Raise Interrupted if the launcher has been told to stop."""
        if self.stop.is_set():
            raise Interrupted

    def start(self, argv: Argv, *, env: Mapping[str, str], cwd: Path) -> Process:
        """Start a program without waiting for it. Use the result in a `with` block."""
        self.raise_if_stopped()
        command_line = shlex.join(str(argument) for argument in argv)
        self.log.add_line(f"$ {command_line}")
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
        """Run a program to its end, or for `timeout` seconds, and return its result.

        `watch` is called again and again meanwhile. It can end the program by returning the
        description of a limit that was overrun.
        """
        with self.start(argv, env=env, cwd=cwd) as process:
            while not process.wait():
                if process.seconds > timeout:
                    return process.finish(f"no end within {timeout:g} s")
                overrun_limit = watch(process) if watch else None
                if overrun_limit:
                    return process.finish(overrun_limit)
            return process.finish()

    def check_output(
        self, what: str, argv: Argv, *, env: Mapping[str, str], cwd: Path, timeout: float = 600
    ) -> str:
        """Run a program and return its output, or raise StageError if it does not succeed.

        `what` names the action for the error's message, as in "making a virtualenv".
        """
        result = self.run(argv, env=env, cwd=cwd, timeout=timeout)
        if not result.ok:
            message = f"{what} failed ({result.exit_description})"
            last_line = result.output.strip().rpartition("\n")[2].strip()
            if last_line:
                message += f" after printing: {last_line[:_LONGEST_QUOTE]}"
            raise StageError(message, result.output)
        return result.output


def read_raw_output(
    argv: Argv, more_env: Mapping[str, str] | None = None, given: bytes = b""
) -> bytes | None:
    """Return the exact output of a query such as `git ls-files`, or None if it fails.

    `given` is the program's standard input.
    """
    env = environment.get_basic_variables()
    if more_env:
        env.update(more_env)
    try:
        completed = subprocess.run(argv, env=env, input=given, capture_output=True)
    except OSError:
        return None
    if completed.returncode != 0:
        return None
    return completed.stdout


def query_program(argv: Argv) -> str | None:
    """Return the text that a quick query such as `gcc --version` prints, or None if it fails."""
    env = environment.get_basic_variables()
    env["LC_ALL"] = "C"
    if os.name == "nt" and os.path.isabs(argv[0]):
        # MSYS2's gcc starts helpers that find their DLLs only through PATH.
        environment.prepend_to_search_path(env, "PATH", [os.path.dirname(argv[0])])
    try:
        completed = subprocess.run(
            argv, env=env, input=b"", capture_output=True, timeout=_PROBE_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    if completed.returncode != 0:
        return None
    return decode_output(completed.stdout or completed.stderr).strip()
