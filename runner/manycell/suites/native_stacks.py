"""Naming the native function and the line at which a test program crashed.

The test runs once more for that. Had the helper been there from the start, a test that looks at its
signal handlers or its loaded libraries could have got another verdict.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from msgspec.structs import replace

from manycell.diagnosis import symbols
from manycell.model.results import Test
from manycell.suites.base import SuiteContext
from manycell.suites.sanitizers.places import OwnCode
from manycell.suites.sanitizers.reports import StackFrame
from manycell.system.files import read_text
from manycell.system.process.output import printable

SHOWN_FRAMES = 8
ALWAYS_RUN_AGAIN = 10
SECONDS_FOR_MORE = 60
RunAgain = Callable[[Test, dict[str, str]], str]
"""Runs one test with these variables, and gives its output."""
Frame = tuple[Path, int]


class NativeStack(NamedTuple):
    function: str
    """The innermost of the project's, as `function (library)`."""
    location: str
    listing: str


def name_crashes(
    run: SuiteContext, tests: Mapping[str, Test], env: Mapping[str, str], again: RunAgain
) -> None:
    """The verdicts must have been reported: nothing here changes one."""
    crashed = (test for test in tests.values() if test.outcome == "crashed")
    deadline = time.monotonic() + SECONDS_FOR_MORE
    for number, test in enumerate(test for test in crashed if _is_worth_it(run, test)):
        if number >= ALWAYS_RUN_AGAIN and time.monotonic() > deadline:
            return
        (notes := run.folder / "crash-notes").unlink(missing_ok=True)
        run.launcher.log.note(f"{test.id} runs once more, to find where it crashes")
        output = again(test, run.runtime.for_backtraces(env, run.crash_helper, notes))
        noted = read_text(notes).rpartition("crash ")[2].splitlines() if notes.exists() else []
        built_in = run.folders.source, run.folders.tree
        frames = [*noted_frames(noted, run), *run.runtime.frames_in(output, built_in)]
        if stack := resolve(frames, run):
            # A failed assert has said all that its message needs.
            message = test.message if test.location else f"{test.message} in {stack.function}"
            named = replace(test, message=message, details=stack.listing)
            run.report([replace(named, native_location=stack.location or test.native_location)], [])


def _is_worth_it(run: SuiteContext, test: Test) -> bool:
    """The other sanitizers report a crash themselves."""
    if not run.names_crashes or (run.watch and run.watch.settings.active.names != ("ubsan",)):
        return False
    return not run.selection.expects_failure(test) and not test.message.startswith("SIGKILL")


def noted_frames(lines: list[str], run: SuiteContext) -> Iterator[Frame]:
    """Of the helper's notes, those in something that this cell built or installed."""
    work = run.runtime.path(run.folders.work)
    for _, offset, name in (line.split(" ", 2) for line in lines if line.count(" ") >= 2):
        if name.lower().startswith(work.lower()) and "dosdevices" not in name:
            file = run.folders.work.joinpath(*PureWindowsPath(name[len(work) + 1 :]).parts)
            if not file.is_relative_to(run.folders.work / "venv") or "site-packages" in name:
                yield file, int(offset, 16)


def resolve(frames: list[Frame], run: SuiteContext) -> NativeStack | None:
    own = OwnCode(run.folders)
    calls = [
        (f"{call.function or f'0x{offset:x}'} ({file.name})", call, file)
        for file, offset in frames[: 2 * SHOWN_FRAMES]
        for call in symbols.calls_at(file, offset, run.addr2line)
    ]
    placed = [
        (name, own.place(StackFrame(call.function, call.file, call.line, str(file))), call)
        for name, call, file in calls
    ]
    if not placed:
        return None
    innermost = next((entry for entry in placed if entry[1]), placed[0])
    # What a header of the system has inlined can fill many lines.
    shown = placed[max(placed.index(innermost) - 2, 0) :][:SHOWN_FRAMES]
    lines = [
        f"  {name} at {place or f'{call.file}:{call.line}'}" if call.line else f"  {name}"
        for name, place, call in shown
    ]
    listing = "\n".join(["Native stack, innermost first:", *lines, ""])
    return NativeStack(innermost[0], innermost[1], printable(listing))
