"""Reading what Automake's harness says about one test program."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.diagnosis.postmortem import FAILED_OUTPUT_LIMIT, Postmortem, get_last_line
from manycell.model.results import FAILING_OUTCOMES, Outcome, Test
from manycell.suites.harness import Results
from manycell.system.files import read_text
from manycell.system.process import ProcessResult, exits
from manycell.system.process.output import shorten_middle

# From the best to the worst.
_OUTCOMES: dict[str, Outcome] = {
    "PASS": "passed",
    "SKIP": "skipped",
    "XFAIL": "xfailed",
    "FAIL": "failed",
    "XPASS": "failed",
    "ERROR": "error",
}
_VERDICT = "|".join(_OUTCOMES)
# Such as "PASS: sum.test", "FAIL: sum.test 2 - adds # note" or "ERROR: sum.test - missing plan".
_RESULT_LINE = re.compile(rf"(?m)^({_VERDICT}): (\S+)(.*)")
_TRS_VERDICT = re.compile(r"(?m)^\s*:test-result:\s*(\w+)")
# The last line of a log, such as "FAIL sum (exit status: 139)".
_LOG_ENDING = re.compile(r"\n?\w+ \S+ \(exit status: (\d+)\)\n?\Z")
_SIGNAL_CODES = range(129, 160)
"""A shell's exit codes for a program that a signal has ended."""


class AutomakeProgram(Struct, frozen=True):
    """One entry of a Makefile's TESTS."""

    folder: Path
    name: str
    log: str | None
    """The target that runs it. It is None with the old, serial harness."""
    may_speak_tap: bool

    @property
    def make_arguments(self) -> list[str]:
        """The words with which make runs this program alone."""
        return [self.log] if self.log else ["check-TESTS", f"TESTS={self.name}"]

    def delete_results(self) -> None:
        """Delete the files of an earlier run, so that make runs the program again."""
        if self.log:
            (self.folder / self.log).unlink(missing_ok=True)
            (self.folder / self.log).with_suffix(".trs").unlink(missing_ok=True)

    def read_file(self, suffix: str | None = None) -> str | None:
        """Return the text of its log, or of the file beside that with another suffix."""
        if not self.log:
            return None
        file = self.folder / self.log
        if suffix:
            file = file.with_suffix(suffix)
        return read_text(file) if file.exists() else None


class _ResultLine(NamedTuple):
    verdict: str
    rest: str
    """What follows the program's name."""

    @property
    def is_of_tap_test(self) -> bool:
        return bool(re.match(r" \d", self.rest))


def read_program_results(
    program: AutomakeProgram, no_result: Test, result: ProcessResult, postmortem: Postmortem
) -> Results:
    """Return the record of a program that make has run, and those of its TAP tests.

    `no_result` is the program's record if the harness has said nothing about it.
    """
    log = program.read_file()
    output = shorten_middle(result.output if log is None else log, FAILED_OUTPUT_LIMIT)
    whole = replace(no_result, output=output)
    if result.overrun_limit:
        return {whole.id: replace(whole, outcome="timeout", message=result.overrun_limit)}

    lines = _find_result_lines(program, result)
    verdicts = _TRS_VERDICT.findall(program.read_file(".trs") or "")
    verdicts = verdicts or [line.verdict for line in lines]
    if not verdicts:
        return {whole.id: whole if result.ok else postmortem.add_build_error(whole, result)}

    tap_lines = [line for line in lines if line.is_of_tap_test]
    # What is left concerns the program as a whole, such as a missing plan.
    own_verdicts = Counter(verdicts) - Counter(line.verdict for line in tap_lines)
    remarks = [line.rest.removeprefix(" - ") for line in lines if line.rest.startswith(" - ")]
    record = _apply_verdict(whole, _find_worst(own_verdicts), "; ".join(remarks), postmortem)
    return {whole.id: record, **_record_tap_tests(whole, tap_lines)}


def _find_result_lines(program: AutomakeProgram, result: ProcessResult) -> list[_ResultLine]:
    if program.log:
        base_name = os.path.basename(program.name)
        lines = _RESULT_LINE.findall(result.output)
        return [_ResultLine(verdict, rest) for verdict, name, rest in lines if base_name in name]
    # The serial harness prints straight after the test's own last word.
    verdicts = re.findall(rf"(?m)({_VERDICT}): {re.escape(program.name)}$", result.output)
    if verdicts and (result.ok or _OUTCOMES[verdicts[-1]] in FAILING_OUTCOMES):
        return [_ResultLine(verdicts[-1], "")]
    return []


def _record_tap_tests(whole: Test, lines: Iterable[_ResultLine]) -> Results:
    records = {}
    for line in lines:
        title, _, note = line.rest.strip().partition(" # ")
        number, _, description = title.partition(" ")
        test_id = f"{whole.id}::{description.removeprefix('- ') or number}"
        if test_id in records:
            test_id += f" ({number})"
        outcome = _OUTCOMES[line.verdict]
        message = "" if outcome == "passed" else note or line.verdict
        output = whole.output if outcome in FAILING_OUTCOMES else ""
        records[test_id] = Test(whole.suite, test_id, outcome, 0, message, output=output)
    return records


def _find_worst(verdicts: Iterable[str]) -> str:
    """Return the worst verdict. A driver may have words of its own, and none of them is a pass."""
    order = list(_OUTCOMES)
    known = [verdict if verdict in order else "ERROR" for verdict in verdicts]
    return max(known, key=order.index, default="PASS")


def _apply_verdict(test: Test, verdict: str, remarks: str, postmortem: Postmortem) -> Test:
    """Return a program's record with the outcome of a verdict, and a message that explains it."""
    ending = _LOG_ENDING.search(test.output)
    output = test.output[: ending.start()] if ending else test.output
    test = replace(test, outcome=_OUTCOMES[verdict], message="", output=output)
    if verdict == "XPASS":
        return replace(test, message="it passed, although XFAIL_TESTS names it")
    if test.outcome not in FAILING_OUTCOMES:
        message = "" if test.outcome == "passed" else get_last_line(output)
        return replace(test, message=message, output=postmortem.trim_output(test.outcome, output))

    status = ending or re.search(r"with status (\d+)", remarks)
    code = int(status[1]) if status else 1
    signal = exits.name_crash(128 - code) if code in _SIGNAL_CODES else None
    crash = signal or postmortem.runtime.crashes.find_crash(output, code)
    if crash:
        return postmortem.mark_crashed(test, crash)
    if remarks:
        return postmortem.read_last_words(replace(test, message=remarks))
    return postmortem.read_last_words(postmortem.add_complaint(test, f"exit code {code}", output))
