"""Finding the step whose failure has ended a build, among those that the build has survived."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.builders.diagnostics import patterns
from manycell.builders.diagnostics.patterns import Place
from manycell.driver import failed_calls
from manycell.system.process import ProcessResult
from manycell.system.process.output import decode_output

_PROGRAM_NOT_FOUND_CODE = 127
_MOST_LINES_OF_REASON = 3
_SUBMAKE_EXIT_CODES = (1, 2)
"""make itself ends with 2, and Automake's loop over the subfolders then ends with 1."""

# Such as `make[1]: *** [Makefile:8: a.o] Error 1`, or any `*** ....  Stop.`
_MAKE_FAILURE = re.compile(
    r"^\S*make(?:\.exe)?(?:\[(?P<level>\d+)\])?: (?:\*\*\* )?"
    r"\[(?:(?P<file>[^:\]\n]+)(?::(?P<line>\d+))?: )?(?P<target>.+)\] "
    r"(?:Error (?P<code>\d+)|(?P<signal>[A-Z][^(\n]*\w)(?: \(core dumped\))?)"
    r"(?P<ignored> \(ignored\))?$"
    r"|^(?:\S*make(?:\.exe)?(?:\[(?P<stop_level>\d+)\])?|.+:\d+): \*\*\* "
    r"(?:.+  Stop\.|No rule to make target .+)$",
    re.MULTILINE,
)
_MAKE_GOES_ON = re.compile(r"Waiting for unfinished jobs|not remade because of errors")
# The heading, the command, and then all that the command has printed.
_NINJA_FAILURE = re.compile(
    r"^FAILED: (?:\[code=(?P<code>\d+)\] )?(?P<target>.+?) *\n.*\n"
    r"(?P<output>(?:(?!\[\d+/\d+\] |ninja: build stopped|FAILED: ).*\n)*)",
    re.MULTILINE,
)
# A line which shows that all earlier steps have ended, and that the build has gone on.
_SIGN_OF_PROGRESS = re.compile(
    r"^(?i:(?:checking|looking for) .*|.*(?:\.\.\. *|^)(?:yes|no)\.?)$"
    r"|^-- (?!Configuring incomplete).*|^running \w+$|^.*Error \d+ \(ignored\)$",
    re.MULTILINE,
)
# What build tools print around a failure, and which says nothing about it.
_BOILERPLATE = re.compile(
    r"\S*make\S*: (?:\*\*\*|Entering|Leaving|Target )|rm |ninja: build stopped"
    r"|See [`']config\.log'|-- Configuring incomplete|A full log can be found|[\W_]*$"
)
# setuptools, on a compiler that has failed.
_BLAME_ON_COMPILER = re.compile(r"[Cc]ommand '[^']*(?:cc|\+\+|clang|cl\.exe)[^']*' failed with")
# What a script may say about a compiler that has failed, as opposed to a reason of its own.
_COMMENT_ON_FAILURE = re.compile(r"(?i)compil|link|build|fail|abort|error")
_PROBE_NAME = re.compile(r"(?i)probe|conftest|feature|try_?compile|have_|<stdin>")


class FailedCall(NamedTuple):
    """A call of one of the cell's compilers that has failed."""

    exit_code: int
    folder: str
    output_file: str
    messages: str
    has_build_gone_on: bool
    """Whether another compilation has started since it ended."""


class FailedStep(Struct, frozen=True):
    """The step whose failure has ended a build."""

    output: str
    """What it has printed. Where its start is not known, this has earlier steps' output too."""
    exit_code: int | None = None
    signal: str = ""
    """make's words for a signal that has ended it."""
    target: str = ""
    """What make or Ninja has run it for."""
    rule: Place | None = None
    """The line of the Makefile that has its command."""
    folder: str = ""
    """The folder that it ran in, if that is known."""
    doubtful_call: FailedCall | None = None
    """A call that has failed just before the step did, perhaps on purpose."""


def read_failed_calls(work: Path) -> list[FailedCall]:
    """Return the failed calls in the log of a cell's driver."""
    progress_now = failed_calls.measure_progress(work)
    return [
        FailedCall(code, folder, output_file, decode_output(messages), progress < progress_now)
        for code, folder, output_file, messages, progress in failed_calls.read_log(work)
    ]


def find_failed_step(result: ProcessResult, calls: Sequence[FailedCall]) -> FailedStep:
    """Return the step that has ended a command, given the compiler calls that failed in it."""
    step = _find_ninja_step(result.output) or _find_make_step(result.output)
    if not step:
        start = max((failure.end() for failure in _MAKE_FAILURE.finditer(result.output)), default=0)
        step = FailedStep(output=result.output[start:], exit_code=result.exit_code)

    for call in reversed(calls):
        if _makes_target(call, step.target) and _find_end_of_messages(call, result.output) < 0:
            # The build has hidden the messages.
            return _blame_call(call, step)

    for call in reversed(calls):
        end = _find_end_of_messages(call, step.output)
        if end < 0:
            continue
        is_last_word = not list_telling_lines(step.output[end:])
        if is_last_word and _may_be_probe(call, step):
            return replace(step, output=step.output[end:], doubtful_call=call)
        if _has_ended_step(call, step, later_output=step.output[end:]):
            return _blame_call(call, step)
        return _drop_earlier_steps(replace(step, output=step.output[end:]))

    if calls and not calls[-1].has_build_gone_on and not list_telling_lines(step.output):
        return replace(step, doubtful_call=calls[-1])
    return _drop_earlier_steps(step)


def list_telling_lines(output: str) -> list[str]:
    """Return the lines of an output that could say why a step has failed."""
    lines = [line.strip() for line in output.splitlines()]
    return [
        line
        for line in lines
        if not _BOILERPLATE.match(line) and not patterns.is_echo_of_failure(line)
    ]


def _find_ninja_step(output: str) -> FailedStep | None:
    """Return the first step that Ninja reports as failed. Ninja survives none."""
    failure = _NINJA_FAILURE.search(output)
    if not failure or "ninja: build stopped" not in output:
        return None
    # The step may be a build of its own, as for CMake's ExternalProject.
    inner_step = _find_make_step(failure["output"])
    if inner_step:
        return inner_step
    exit_code = int(failure["code"]) if failure["code"] else None
    return FailedStep(output=failure["output"], exit_code=exit_code, target=failure["target"])


def _find_make_step(output: str) -> FailedStep | None:
    """Return the innermost of the steps that make reports as failed, unless the build went on."""
    failures = list(_MAKE_FAILURE.finditer(output))
    if not failures or failures[-1]["ignored"]:
        return None
    failure = failures.pop()
    later_output = output[failure.end() :]
    is_parallel = bool(_MAKE_GOES_ON.search(later_output))
    if not is_parallel and _shows_later_step(later_output):
        return None
    while failures and _has_led_to(failures[-1], failure):
        failure = failures.pop()

    start = failures[-1].end() if failures else 0
    return FailedStep(
        output=output[start : failure.end()],
        exit_code=int(failure["code"]) if failure["code"] else None,
        signal=failure["signal"] or "",
        target=failure["target"] or "",
        rule=Place(failure["file"], failure["line"]) if failure["line"] else None,
        folder=_find_make_folder(output[: failure.start()]),
    )


def _has_led_to(earlier: re.Match[str], later: re.Match[str]) -> bool:
    """Return whether one failure of make belongs to the same ending as the next one."""
    if earlier["ignored"]:
        return False
    if _MAKE_GOES_ON.search(earlier.string, earlier.end()):
        return True
    if not later["code"] or int(later["code"]) not in _SUBMAKE_EXIT_CODES:
        return False
    # `$(error ...)` does not say which make has printed it.
    is_in_submake = earlier["level"] or earlier["stop_level"] or not earlier["target"]
    between = earlier.string[earlier.end() : later.start()]
    return bool(is_in_submake) and not _shows_later_step(between)


def _find_make_folder(output: str) -> str:
    """Return the last folder that make has entered and not left, or "" if there is none."""
    folders: list[str] = []
    for move, folder in re.findall(
        r"(?m)^\S*make\S*: (Entering|Leaving) directory .(.+).$", output
    ):
        if move == "Entering":
            folders.append(folder)
        elif folder in folders:
            folders.remove(folder)
    return folders[-1] if folders else ""


def _shows_later_step(output: str) -> bool:
    return bool(_SIGN_OF_PROGRESS.search(output) or patterns.find_first_error(output))


def _makes_target(call: FailedCall, target: str) -> bool:
    # libtool compiles `.libs/a.o` for the target `a.lo`.
    return bool(target) and PurePath(call.output_file).stem == PurePath(target).stem


def _find_end_of_messages(call: FailedCall, output: str) -> int:
    """Return where a call's messages end in an output, or -1 if they are not in it."""
    lines = call.messages.strip().splitlines()
    start = output.rfind(lines[0]) if lines else -1
    if start < 0:
        return -1
    last_line_start = output.find(
        lines[-1], start + max(len(call.messages) - len(lines[-1]) - 2, 0)
    )
    if last_line_start < 0:
        # A tool in between, such as a filter, has changed them.
        return start + len(lines[0])
    return last_line_start + len(lines[-1])


def _has_ended_step(call: FailedCall, step: FailedStep, later_output: str) -> bool:
    """Return whether a step has failed because of a call, after which it has printed this much."""
    if _BLAME_ON_COMPILER.search(later_output) or not list_telling_lines(later_output):
        return True
    # A parallel build goes on compiling for a moment.
    if _makes_target(call, step.target) and step.exit_code in (None, call.exit_code):
        return True
    if call.has_build_gone_on or step.exit_code not in (None, call.exit_code):
        return False
    if _may_be_probe(call, step) or _is_own_reason(later_output):
        return False
    return not _shows_later_step(later_output)


def _is_own_reason(output: str) -> bool:
    """Return whether a script's last output reads like a reason that is not the compiler's."""
    lines = list_telling_lines(output)
    return len(lines) <= _MOST_LINES_OF_REASON and not any(map(_COMMENT_ON_FAILURE.search, lines))


def _may_be_probe(call: FailedCall, step: FailedStep) -> bool:
    """Return whether the names of a call's files suggest that it has only tried the compiler."""
    if _makes_target(call, step.target):
        return False
    first_file = PurePath(call.messages.partition(":")[0]).name
    return call.output_file == os.devnull or bool(_PROBE_NAME.search(first_file))


def _blame_call(call: FailedCall, step: FailedStep) -> FailedStep:
    folder = call.folder if os.path.isdir(call.folder) else ""
    return replace(step, output=call.messages, exit_code=call.exit_code, folder=folder)


def _drop_earlier_steps(step: FailedStep) -> FailedStep:
    """Return a step without the output up to the last sign that the build has gone on."""
    output = step.output
    # CMake goes on after an error, and fails for it at its end.
    first_cmake_error = re.search(r"(?m)^CMake Error", output)
    if first_cmake_error:
        return replace(step, output=output[first_cmake_error.start() :])

    start = 0
    for sign in _SIGN_OF_PROGRESS.finditer(output):
        start = sign.start()
    return replace(step, output=output[_skip_missing_programs(step, start) :])


def _skip_missing_programs(step: FailedStep, start: int) -> int:
    """Return the offset after the programs that a script has done without, as with `git`."""
    output = step.output
    for missing in re.compile(patterns.MISSING_PROGRAM, re.MULTILINE).finditer(output, start):
        later_lines = list_telling_lines(output[missing.end() :])
        if not later_lines:
            break
        # A wrapper, such as Automake's `missing`, adds its advice and passes on the exit code.
        program = PurePath(patterns.get_missing_program(missing)).name
        is_named_again = any(program in line for line in later_lines)
        if step.exit_code == _PROGRAM_NOT_FOUND_CODE and is_named_again:
            break
        start = missing.end()
    return start
