"""Working out how a native test program ended, where its exit code does not tell."""

import os
import re
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from manycell.builders import diagnostics
from manycell.diagnosis.symptoms import START_SYMPTOMS, classify_texts
from manycell.model.failures import UNCLASSIFIED, Failure, FailureKind
from manycell.model.results import FAILING_OUTCOMES, Outcome, Test
from manycell.runtimes.base import Runtime
from manycell.system.process import ProcessResult, exits
from manycell.system.process.output import shorten_middle
from manycell.workspace.folders import CellFolders

FAILED_OUTPUT_LIMIT = 1 << 15
"""How much is kept of the output of a test that has failed."""
PASSED_OUTPUT_LIMIT = 1 << 12
"""How much is kept of any other test's output."""
_LONGEST_QUOTE = 300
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
# Such as "test/a.c:12: check failed", or MSVC's "test\a.c(12): ...".
_CHECK = re.compile(
    r"(?m)^[ \t]*(?P<file>(?:[A-Za-z]:)?[^\s:(]+\.\w+)[:(](?P<line>\d+)\)?: ?(?P<text>.*\S)"
)
_COMPLAINT = re.compile(r"(?i)\b(?:fail|error\b|assert|expected\b|mismatch|not ok\b|No such file)")
_NO_COMPLAINT = re.compile(
    r"(?i)\b(?:(?:0|no) (?:tests? )?(?:fail|error)|(?:fail\w*|errors?):? +0\b"
    r"|pass(?:ed)?$|warning:)"
)
# What make itself prints around a recipe that has failed.
_BY_MAKE = re.compile(r"(?m)^g?make(\[\d+\])?: (\*\*\*|Leaving|Target ).*\n?|^rm .*\n?\Z")
_START_SYMPTOMS = {
    **START_SYMPTOMS,
    FailureKind.NOT_STARTED: (
        rf"{START_SYMPTOMS[FailureKind.NOT_STARTED]}"
        r"|error while loading shared libraries: (\S+):"
        r"|version `(.*)' not found|err:module:import_dll Library (\S+)"
    ),
}


class Postmortem(Struct, frozen=True):
    """Reads what a cell's test programs have printed, and gives their records a cause."""

    runtime: Runtime
    folders: CellFolders

    def record_program(self, suite: str, test_id: str, result: ProcessResult) -> Test:
        """Return the record of a test that is one run of one program."""
        output = shorten_middle(result.output, FAILED_OUTPUT_LIMIT)
        test = Test(
            suite, test_id, "failed", result.seconds, result.exit_description, output=output
        )
        if result.overrun_limit:
            return replace(test, outcome="timeout")
        crash = exits.name_crash(result.exit_code) or self.runtime.crashes.find_crash(
            result.output, result.exit_code
        )
        if crash:
            return self.mark_crashed(test, crash)
        if result.ok:
            return replace(test, outcome="passed", message="")
        test = self.read_last_words(test)
        if test.outcome == "failed" and _BY_MAKE.search(result.output):
            return self._explain_make_failure(test, result)
        return test

    def _explain_make_failure(self, test: Test, result: ProcessResult) -> Test:
        """Say whether make was compiling or running a test. Its exit code is always 2."""
        lines = _BY_MAKE.sub("", result.output).strip().splitlines()
        ending = replace(result, output="\n".join(lines[-diagnostics.CONTEXT_LINES :]))
        error = diagnostics.make_build_error(
            "make failed", ending, self.folders.format_reported_path
        )
        failure = error.failure
        if failure.kind in (FailureKind.COMPILE_ERROR, FailureKind.LINK_ERROR):
            return replace(test, message=str(error), location=error.location, failure=failure)
        return self.add_complaint(test, result.exit_description, _BY_MAKE.sub("", test.output))

    def add_build_error(self, test: Test, result: ProcessResult) -> Test:
        """Return a test with the first error of a `make` that was building its program."""
        error = diagnostics.make_build_error(
            "make failed", result, self.folders.format_reported_path
        )
        output = f"{error.output}\n[...]\n{shorten_middle(result.output, FAILED_OUTPUT_LIMIT // 2)}"
        return replace(
            test, message=str(error), location=error.location, output=output, failure=error.failure
        )

    def read_last_words(self, test: Test) -> Test:
        """Return a failed test as crashed or as not started, if a shell or make has said so."""
        signal = _SHELL_ON_SIGNAL.search("\n".join(_list_last_lines(test.output, 3)))
        if signal:
            return self.mark_crashed(test, SIGNAL_WORDS[signal[1]])
        return mark_not_started(test) or test

    def mark_crashed(self, test: Test, crash: str) -> Test:
        """Return a test as crashed, with the place of the `assert` if one has ended its program."""
        test = replace(
            test, outcome="crashed", message=crash, failure=Failure(FailureKind.CRASH, crash)
        )
        if not crash.startswith("SIGABRT"):
            return test
        for pattern in _ASSERTIONS:
            assertions = list(re.finditer(pattern, test.output, re.MULTILINE))
            if assertions:
                last = assertions[-1]
                location = f"{self.folders.format_reported_path(last['file'])}:{last['line']}"
                message = f"{crash}: assert({last['claim']})"
                return replace(test, message=message, location=location, native_location=location)
        return test

    def add_complaint(self, test: Test, how: str, output: str) -> Test:
        """Return a test with its first failed check that names a line, or else its last words.

        `how` starts the message, and says how the program ended.
        """
        for check in _CHECK.finditer(output):
            if not _COMPLAINT.search(check["text"]) or _NO_COMPLAINT.search(check[0]):
                continue
            file = self.folders.format_reported_path(check["file"])
            if not os.path.isabs(file) and (self.folders.users_project / file).is_file():
                message = f"{how}: {_quote_check(check)}"
                return replace(test, message=message, location=f"{file}:{check['line']}")
        last_lines = _list_last_lines(output, 5)
        complaints = list(filter(_is_complaint, last_lines))
        words = get_last_line("\n".join(complaints or last_lines))
        return replace(test, message=f"{how}: {words}" if how and words else how or words)

    def trim_output(self, outcome: Outcome, output: str) -> str:
        """Return as much of a test's output as its record keeps."""
        # Under Wine's debugger a program that has crashed may end with 0, and its stack is wanted.
        if outcome in FAILING_OUTCOMES or self.runtime.crashes.find_crash(output, 0):
            return shorten_middle(output, FAILED_OUTPUT_LIMIT)
        return shorten_middle(output, PASSED_OUTPUT_LIMIT)


def get_last_line(output: str) -> str:
    """Return the last line that is not empty, cut to a length that fits a message."""
    return output.strip().rpartition("\n")[2][:_LONGEST_QUOTE]


def mark_not_started(test: Test) -> Test | None:
    """Return a failed test as an error, if its last words are that a program did not start."""
    for line in reversed(_list_last_lines(test.output, 5)):
        failure = classify_texts(line, symptoms=_START_SYMPTOMS)
        if failure != UNCLASSIFIED:
            message = f"a program could not start: {line.strip()[:_LONGEST_QUOTE]}"
            return replace(test, outcome="error", message=message, failure=failure)
    return None


def find_start_failure(output: str) -> str | None:
    """Return the line, anywhere in the output, which says that a program did not start."""
    line = _NO_START.search(output)
    return line[0].strip()[:_LONGEST_QUOTE] if line else None


def _list_last_lines(output: str, count: int) -> list[str]:
    return output.strip().splitlines()[-count:]


def _is_complaint(line: str) -> bool:
    return bool(_COMPLAINT.search(line)) and not _NO_COMPLAINT.search(line)


def _quote_check(check: re.Match[str]) -> str:
    lines = [check["text"]]
    # GoogleTest's own line says only "Failure", and the next ones say what has failed.
    if " " not in check["text"]:
        following = check.string[check.end() :].split("\n", 5)[1:5]
        lines += takewhile(_is_googletest_detail, following)
    return " ".join(" ".join(lines).split())[:_LONGEST_QUOTE]


def _is_googletest_detail(line: str) -> bool:
    """Return whether a line is neither empty nor a banner such as `[  FAILED  ]`."""
    return line.strip()[:1] not in ("", "[")
