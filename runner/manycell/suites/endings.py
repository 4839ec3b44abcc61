"""How a native test program ended, where its exit code does not tell."""

import os
import re
from itertools import takewhile

from msgspec.structs import replace

from manycell.diagnosis.symptoms import SYMPTOMS, classify
from manycell.model.failures import UNCLASSIFIED, Failure, Kind, get_failure
from manycell.model.results import BAD, Outcome, Test
from manycell.suites.base import SuiteContext
from manycell.system.process import ProcessResult, exits
from manycell.system.process.output import shorten

# In the words of glibc and musl, of Microsoft's runtime, and of macOS.
_ASSERTIONS = (
    r"^\S[^:\n]*: (?P<file>[^:\n]+):(?P<line>\d+): (?:.*: )?Assertion .(?P<claim>.*). failed\.$",
    r"Assertion failed: (?P<claim>.*?), (?:function \S+ )?file (?P<file>.+), line (?P<line>\d+)",
)
# The loader, the shell, QEMU and Wine, when a program never got to its first instruction.
_NO_START = re.compile(
    r"^(?:.*: (?:error while loading shared libraries:|symbol lookup error:|version `.*' not found)"
    r"|(?:\S*sh|\S*env): .*: (?:(?:command )?not found|No such file or directory|Permission denied"
    r"|Exec format error|cannot execute)|qemu.*Could not open|Error while loading /\S+: "
    r"|.*err:module:import_dll|wine: (?:cannot find|failed to open)"
    r"|Application could not be started).*",
    re.MULTILINE,
)
SIGNAL_WORDS = {
    "Segmentation fault": "SIGSEGV",
    "Illegal instruction": "SIGILL",
    "Floating point exception": "SIGFPE",
    "Bus error": "SIGBUS",
    "Aborted": "SIGABRT",
}
# dash, bash and make, in that order.
_SHELL_ON_SIGNAL = re.compile(
    r"(?m)(?:^|: line \d+: +\d+ |\*\*\* \[.*\] )"
    rf"({'|'.join(SIGNAL_WORDS)})(?: \(core dumped\)|$|  )"
)
_CHECK = re.compile(
    r"(?m)^[ \t]*(?P<file>(?:[A-Za-z]:)?[^\s:(]+\.\w+)[:(](?P<line>\d+)\)?: ?(?P<text>.*\S)"
)
_COMPLAINT = re.compile(r"(?i)\b(?:fail|error\b|assert|expected\b|mismatch|not ok\b)")
_NO_COMPLAINT = re.compile(
    r"(?i)\b(?:(?:0|no) (?:tests? )?(?:fail|error)|(?:fail\w*|errors?):? +0\b"
    r"|pass(?:ed)?$|warning:)"
)
_BY_MAKE = re.compile(r"(?m)^g?make(\[\d+\])?: (\*\*\*|Leaving|Target ).*\n?|^rm .*\n?\Z")
_OF_STARTING = {
    Kind.FOREIGN_PROGRAM: SYMPTOMS[Kind.FOREIGN_PROGRAM],
    Kind.NOT_STARTED: rf"{SYMPTOMS[Kind.NOT_STARTED]}|error while loading shared libraries: (\S+):"
    r"|version `(.*)' not found|err:module:import_dll Library (\S+)",
}


def kept_output(run: SuiteContext, outcome: Outcome, output: str) -> str:
    """Under Wine's debugger a program that has crashed may end with 0, and its stack is wanted."""
    return shorten(output, 1 << (15 if outcome in BAD or run.runtime.crash_in(output, 0) else 12))


def of_program(run: SuiteContext, name: str, done: ProcessResult) -> Test:
    test = Test(
        run.name, name, "failed", done.seconds, done.how, output=shorten(done.output, 1 << 15)
    )
    if done.limit:
        return replace(test, outcome="timeout")
    if crash := exits.crash_name(done.code) or run.runtime.crash_in(done.output, done.code):
        return crashed(run, test, crash)
    if done.ok:
        return replace(test, outcome="passed", message="")
    test = by_last_words(run, test)
    return (
        _of_make(run, test, done)
        if test.outcome == "failed" and _BY_MAKE.search(done.output)
        else test
    )


def _of_make(run: SuiteContext, test: Test, done: ProcessResult) -> Test:
    """make's exit code is always 2. It may have been compiling, or running a test."""
    from manycell.builders import diagnostics

    last = _BY_MAKE.sub("", done.output).strip().splitlines()[-diagnostics.CONTEXT_LINES :]
    error = diagnostics.explain(
        "make failed", replace(done, output="\n".join(last)), run.folders.shown
    )
    if get_failure(error).kind in (Kind.COMPILE_ERROR, Kind.LINK_ERROR):
        return replace(
            test, message=str(error), location=error.location, failure=get_failure(error)
        )
    return with_complaint(run, test, done.how, _BY_MAKE.sub("", test.output))


def by_last_words(run: SuiteContext, test: Test) -> Test:
    """A failed test whose program may have been started by a shell or by make."""
    last = "\n".join(test.output.strip().splitlines()[-3:])
    if found := _SHELL_ON_SIGNAL.search(last):
        return crashed(run, test, SIGNAL_WORDS[found[1]])
    return if_not_started(test) or test


def of_building(run: SuiteContext, test: Test, done: ProcessResult) -> Test:
    """For a suite that compiles its own programs."""
    from manycell.builders import diagnostics

    error = diagnostics.explain("make failed", done, run.folders.shown)
    output = f"{error.output}\n[...]\n{shorten(done.output, 1 << 14)}"
    return replace(test, message=str(error), location=error.location, output=output)


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:300]


def with_complaint(run: SuiteContext, test: Test, how: str, output: str) -> Test:
    """With the first failed check that names a line, or else the test's last words."""
    for found in _CHECK.finditer(output):
        if _COMPLAINT.search(found["text"]) and not _NO_COMPLAINT.search(found[0]):
            file = run.folders.shown(found["file"])
            if not os.path.isabs(file) and (run.folders.users_project / file).is_file():
                # GoogleTest's own line says only "Failure".
                rest = output[found.end() :].split("\n", 5)[1:5] if " " not in found["text"] else []
                words = " ".join(" ".join([found["text"], *takewhile(_is_detail, rest)]).split())
                return replace(
                    test, message=f"{how}: {words[:300]}", location=f"{file}:{found['line']}"
                )
    last = output.strip().splitlines()[-5:]
    telling = [line for line in last if _COMPLAINT.search(line) and not _NO_COMPLAINT.search(line)]
    words = last_line("\n".join(telling or last))
    return replace(test, message=": ".join(filter(None, [how, words])))


def _is_detail(line: str) -> bool:
    return line.strip()[:1] not in ("", "[")


def crashed(run: SuiteContext, test: Test, name: str) -> Test:
    """With the place of the `assert`, if one ended the program."""
    test = replace(test, outcome="crashed", message=name, failure=Failure(Kind.CRASH, name))
    for pattern in _ASSERTIONS if name.startswith("SIGABRT") else ():
        if found := [*re.finditer(pattern, test.output, re.MULTILINE)][-1:]:
            place = f"{run.folders.shown(found[0]['file'])}:{found[0]['line']}"
            message = f"{name}: assert({found[0]['claim']})"
            return replace(test, message=message, location=place, native_location=place)
    return test


def if_not_started(test: Test) -> Test | None:
    """For a failed test whose last words are that a program did not start."""
    for line in reversed(test.output.strip().splitlines()[-5:]):
        if (failure := classify(line, symptoms=_OF_STARTING)) != UNCLASSIFIED:
            message = f"a program could not start: {line.strip()[:300]}"
            return replace(test, outcome="error", message=message, failure=failure)
    return None


def why_not_started(output: str) -> str | None:
    found = _NO_START.search(output)
    return found[0].strip()[:300] if found else None
