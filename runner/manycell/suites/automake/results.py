"""Reading what Automake's harness says about one test program."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from manycell.diagnosis.postmortem import FAILED_OUTPUT_LIMIT, Postmortem, get_last_line
from manycell.model.results import FAILING_OUTCOMES, Outcome, Test
from manycell.suites.automake.listing import AutomakeProgram
from manycell.suites.harness import Results
from manycell.system.files import read_text
from manycell.system.process import exits
from manycell.system.process.output import decode_output, read_both_ends, shorten_middle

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
_LONGEST_VERDICT = 32
"""In bytes, with its colour codes."""
_READ_LOG_BYTES = 1 << 23
"""How much of a log is searched for TAP results. The verdicts of any others count all the same."""


class _ResultLine(NamedTuple):
    verdict: str
    rest: str
    """What follows the program's name."""

    @property
    def is_of_tap_test(self) -> bool:
        return bool(re.match(r" \d", self.rest))


def read_log(program: AutomakeProgram) -> str | None:
    """Return the start and the end of a program's log, or None if it has none."""
    if not program.log or not (program.folder / program.log).is_file():
        return None
    return decode_output(read_both_ends(program.folder / program.log, _READ_LOG_BYTES))


def shorten_output(output: str) -> str:
    """Return as much of a program's output as the record of a failure keeps."""
    return shorten_middle(output, FAILED_OUTPUT_LIMIT)


def read_logged_results(program: AutomakeProgram, blank: Test, postmortem: Postmortem) -> Results:
    """Return the record of a program that has a log, and those of its TAP tests.

    `blank` is the record to fill in. The result is empty if the harness has left no verdict.
    """
    log = read_log(program)
    if log is None:
        return {}
    verdicts = Counter(_read_verdicts(program, log))
    if not verdicts:
        return {}
    whole = replace(blank, output=shorten_output(log))
    lines = _find_result_lines(program, log)
    tap_lines = [line for line in lines if line.is_of_tap_test]
    tap_verdicts = Counter(line.verdict for line in tap_lines)
    if not tap_verdicts <= verdicts:
        # The program itself has printed these lines, and not its driver.
        tap_lines = []
        tap_verdicts.clear()
    # What is left concerns the program as a whole, such as a missing plan.
    own_verdict = _find_worst(verdicts - tap_verdicts)
    remarks = [line.rest.removeprefix(" - ") for line in lines if line.rest.startswith(" - ")]
    record = apply_verdict(whole, own_verdict, "; ".join(remarks), postmortem)
    return {whole.id: record, **_record_tap_tests(whole, tap_lines)}


def _read_verdicts(program: AutomakeProgram, log: str) -> list[str]:
    summary = (program.folder / program.make_name).with_suffix(".trs")
    if summary.exists():
        return _TRS_VERDICT.findall(read_text(summary))
    # Automake 1.11 has no such file, and starts the log with the verdict.
    first_line = re.match(rf"({_VERDICT}): \S+ \(exit: \d+\)", log)
    return [first_line[1]] if first_line else []


def _find_result_lines(program: AutomakeProgram, log: str) -> list[_ResultLine]:
    base_name = os.path.basename(program.name)
    lines = _RESULT_LINE.findall(log)
    return [_ResultLine(verdict, rest) for verdict, name, rest in lines if base_name in name]


def find_serial_verdict(lines: bytes, program: AutomakeProgram) -> tuple[str, int]:
    """Return a program's last verdict in some lines, and where it ends, or else "" and 0.

    The serial harness prints it straight after the test's own last word.
    """
    ending = b": " + os.fsencode(program.name) + b"\n"
    position = lines.rfind(ending)
    while position >= 0:
        before = lines[max(position - _LONGEST_VERDICT, 0) : position]
        verdict = re.search(rf"({_VERDICT})$", decode_output(before))
        if verdict:
            return verdict[1], position + len(ending)
        position = lines.rfind(ending, 0, position)
    return "", 0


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


def apply_verdict(test: Test, verdict: str, remarks: str, postmortem: Postmortem) -> Test:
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
