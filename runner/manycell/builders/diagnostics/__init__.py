"""Saying why a build has failed.

`last_step` finds the step that has ended the build, and `patterns` the first error in its output.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath

from manycell.builders.diagnostics import last_step, patterns, recipes
from manycell.builders.diagnostics.last_step import FailedCall, FailedStep
from manycell.builders.diagnostics.patterns import FirstError, Place
from manycell.model.failures import UNCLASSIFIED, DiagnosedError, Failure, FailureKind
from manycell.system.process import ProcessResult

CONTEXT_LINES = 25
"""How many lines of a build's output are shown with its error."""
_MAX_MESSAGE_LENGTH = 300

_MISSING_FILE = re.compile(
    r"(?:cannot find |No rule to make target )?[`']?([^\s:`']+)'?"
    r"(?::? No such file or directory| file not found|, needed by)"
    r"|no such file or directory: '(.+)'"
)
_UNNAMED_PACKAGE = "A required package was not found"
_PACKAGE_CHECK = re.compile(r"(?m)^-- Checking for (?:one of the )?modules? (.+)")

PathFormatter = Callable[[str], str]
"""Turns a path in a tool's output into the name by which the user knows the file."""


def make_build_error(
    what: str,
    result: ProcessResult,
    format_path: PathFormatter,
    calls: Sequence[FailedCall] = (),
    cwd: Path = Path(),
) -> DiagnosedError:
    """Return the exception for a failed build command, with the error that has stopped it.

    `what` starts the message, such as "build failed". `calls` are those in the driver's log,
    and `cwd` is the folder in which the command has run.
    """
    step = last_step.find_failed_step(result, calls)
    error = patterns.find_first_error(step.output)
    if not error:
        return _describe_unknown_error(what, step, result, format_path, cwd)
    return _blame_missing_generator(what, error, result) or _describe_error(
        what, error, step, result, format_path
    )


def _describe_error(
    what: str,
    error: FirstError,
    step: FailedStep,
    result: ProcessResult,
    format_path: PathFormatter,
) -> DiagnosedError:
    text = error.text[:_MAX_MESSAGE_LENGTH]
    checked_packages = _PACKAGE_CHECK.findall(result.output)
    if text == _UNNAMED_PACKAGE and checked_packages:
        text += f": {checked_packages[-1]}"

    locations = [_format_place(place, step.folder, format_path) for place in error.places]
    own_locations = [location for location in locations if _is_in_project(location)]
    location = ""
    if own_locations:
        location = own_locations[0]
    elif locations and error.kind is not FailureKind.OTHER:
        location = locations[0]
    if error.kind is FailureKind.COMPILE_ERROR and locations and location != locations[0]:
        text += f" (in {PurePath(locations[0]).name})"

    message = ": ".join(part for part in (what, location, text) if part)
    # A Python error stands at the end of its traceback.
    has_traceback = error.kind is FailureKind.OTHER and "Traceback (most recent" in step.output
    start = max(error.line_index + 1 - CONTEXT_LINES, 0) if has_traceback else error.line_index
    excerpt = "\n".join(step.output.split("\n")[start : start + CONTEXT_LINES])
    return DiagnosedError(message, Failure(error.kind), excerpt.strip("\n"), location)


def _format_place(place: Place, folder: str, format_path: PathFormatter) -> str:
    path = os.path.join(folder, place.file)
    if not os.path.exists(path):
        path = place.file
    return f"{format_path(path)}:{place.line}"


def _is_in_project(location: str) -> bool:
    return not os.path.isabs(location) and not location.startswith(".manycell/")


def _describe_unknown_error(
    what: str, step: FailedStep, result: ProcessResult, format_path: PathFormatter, cwd: Path
) -> DiagnosedError:
    """Return an error that names the failed step and its last words, and claims no cause."""
    if step.signal:
        ending = f'ended with "{step.signal}"'
    elif step.target and step.exit_code is None:
        ending = "failed"
    elif step.target:
        ending = f"ended with exit code {step.exit_code}"
    else:
        ending = f"ended with {result.exit_description}"
    subject = f"the command for '{step.target}'" if step.target else "it"

    lines = last_step.list_telling_lines(step.output)
    if step.rule:
        lines = recipes.drop_echoed_command(lines, cwd / step.folder, step.rule)
    if lines:
        text = f"{subject} {ending} after printing: {lines[-1][:_MAX_MESSAGE_LENGTH]}"
    else:
        text = f"{subject} {ending}, and gave no reason"
        text += _describe_doubtful_call(step, format_path)
    location = _format_place(step.rule, step.folder, format_path) if step.rule else ""
    if not _is_in_project(location):
        location = ""
    message = ": ".join(part for part in (what, location, text) if part)
    excerpt = "\n".join(step.output.strip("\n").split("\n")[-CONTEXT_LINES:])
    return DiagnosedError(message, UNCLASSIFIED, excerpt, location)


def _describe_doubtful_call(step: FailedStep, format_path: PathFormatter) -> str:
    """Return a clause on the compiler's error that may or may not have ended a step, or ""."""
    call = step.doubtful_call
    error = patterns.find_first_error(call.messages) if call else None
    if not call or not error:
        return ""
    places = [_format_place(place, call.folder, format_path) for place in error.places[:1]]
    words = ": ".join([*places, error.text[:_MAX_MESSAGE_LENGTH]])
    return f" (the last error of a compiler, perhaps on purpose, was {words})"


def _blame_missing_generator(
    what: str, error: FirstError, result: ProcessResult
) -> DiagnosedError | None:
    """Return an error for a missing program, if a file is missing that its command has named."""
    missing_file = _MISSING_FILE.search(error.text)
    if not missing_file:
        return None
    file_name = PurePath(missing_file[1] or missing_file[2]).name
    output = result.output
    for complaint in re.finditer(patterns.MISSING_PROGRAM, output, re.MULTILINE):
        program = patterns.get_missing_program(complaint)
        if PurePath(program).name == file_name:
            continue
        # bison and its like also write a header beside the source that the command names.
        stem = re.escape(PurePath(file_name).stem)
        command_pattern = rf"(?m)^(?:.*[\s;(])?{re.escape(program)} (?:.*[\s/>=])?{stem}\.\w.*"
        command = re.search(command_pattern, output[: complaint.start()])
        if command:
            return DiagnosedError(
                f"{what}: {program}: not found, so {file_name} was not made",
                Failure(FailureKind.MISSING_TOOL, program),
                "\n".join(output[complaint.start() :].strip("\n").split("\n")[:CONTEXT_LINES]),
            )
    return None
