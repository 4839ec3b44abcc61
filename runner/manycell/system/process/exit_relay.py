"""A script that runs a program under a tool, and ends as the program does, whatever the tool says.

compute-sanitizer can exit with 0 for a program that has crashed, or that it has never started. So
this script runs twice. The outer one starts the tool, which starts the inner one. That runs the
program, and leaves its exit code in a file for the outer one.

    exit_relay.py outer NOTE COUNT TOOL_WORD... PROGRAM_WORD...
    exit_relay.py inner CODE_FILE PROGRAM_WORD...

COUNT is the number of the tool's words. If the program's end stays unknown, a line that says so is
added to the file NOTE, since a test may be expected to exit with an error.
"""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_COMMAND = [sys.executable, "-I", "-S", __file__]
_NOT_FOUND = 127
_CANNOT_EXECUTE = 126


def make_relay_prefix(tool: list[str], note: Path) -> list[str]:
    """Return the words that go in front of a program, to run it under a tool through the relay."""
    return [*_COMMAND, "outer", str(note), str(len(tool)), *tool]


def _run_outer(note: Path, tool: list[str], program: list[str]) -> NoReturn:
    with tempfile.TemporaryDirectory() as folder:
        code_file = Path(folder, "exit-code")
        code_file.touch()
        tools_code = _run_command([*tool, *_COMMAND, "inner", str(code_file), *program])
        programs_code = code_file.read_text()
    if not programs_code:
        _report_unknown_end(note, program[0], tools_code)
        sys.exit(_CANNOT_EXECUTE)
    _exit_like(int(programs_code) or tools_code)


def _run_inner(code_file: Path, program: list[str]) -> None:
    code = _run_command(program)
    code_file.write_text(str(code))


def _run_command(command: list[str]) -> int:
    """Run a command with all of this process's descriptors. A negative result is a signal."""
    try:
        return subprocess.call(command, close_fds=False)
    except OSError as error:
        # In a shell's words, by which a program that has not started is recognised.
        print(f"sh: {command[0]}: {error.strerror}", file=sys.stderr)
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_EXECUTE


def _report_unknown_end(note: Path, program: str, tools_code: int) -> None:
    message = (
        f"the tool exited with {tools_code}, and has not run {os.path.basename(program)} to its end"
    )
    print(f"manycell: {message}", file=sys.stderr)
    # Outside a suite, as in `manycell exec`, the note's folder does not exist.
    with suppress(FileNotFoundError), note.open("ab") as opened:
        opened.write(os.fsencode(message) + b"\n")


def _exit_like(code: int) -> NoReturn:
    """End this process with a child's exit code, or by its signal."""
    if sys.platform == "win32":
        # A status such as 0xC0000005 is too large for Python's exit, unless it is made signed.
        sys.exit(code - 2**32 if code >= 2**31 else code)
    if code < 0:
        import resource

        # A core file of this process would take the place of the program's.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    sys.exit(code)


def _main(arguments: list[str]) -> None:
    # Ctrl-C is the program's to handle. Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    side, file, *words = arguments
    if side == "inner":
        _run_inner(Path(file), words)
        return
    count, *words = words
    _run_outer(Path(file), tool=words[: int(count)], program=words[int(count) :])


if __name__ == "__main__":
    _main(sys.argv[1:])
