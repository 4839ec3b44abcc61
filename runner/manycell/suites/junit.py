"""Reading a JUnit file that another program has written."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from manycell.diagnosis.postmortem import FAILED_OUTPUT_LIMIT
from manycell.model.results import FAILING_OUTCOMES, Outcome, Test
from manycell.system.process.output import make_printable, shorten_middle

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

# The first of these elements that a test has gives its outcome.
_OUTCOME_BY_CHILD: dict[str, Outcome] = {
    "failure": "failed",
    "error": "error",
    "skipped": "skipped",
    "flakyFailure": "flaky",
    "flakyError": "flaky",
}
# By the start of the attribute `status` or `result`.
_OUTCOME_BY_STATUS: dict[tuple[str, ...], Outcome] = {
    ("fail",): "failed",
    ("err", "crash", "abort", "time"): "error",
    ("notrun", "disabled", "skip", "suppressed", "ignored", "pending", "untested"): "skipped",
}
_OUTPUT_TAGS = ("system-out", "system-err")
_TEST_AND_GROUP_TAGS = ("{*}testcase", "{*}testsuite", "{*}testsuites")
_LARGEST_NUMBER = 1e9


class JunitFile(Struct, frozen=True):
    """What could be read of a JUnit file."""

    tests: list[Test]
    damage: str = ""
    """Why the rest of the file cannot be read. The tests before that place are kept."""


def read_junit(file: Path, suite: str, *, with_class: bool = True) -> JunitFile:
    """Return a file's tests as records of a suite. `with_class` starts ids with the class name."""
    from lxml import etree

    parser = etree.XMLPullParser(
        ("start", "end"), tag=_TEST_AND_GROUP_TAGS, resolve_entities=False, huge_tree=True
    )
    damage = ""
    try:
        parser.feed(file.read_bytes())
        parser.close()
    except (OSError, etree.XMLSyntaxError) as error:
        damage = f"cannot read all of the JUnit file {file.name}: {make_printable(str(error))}"

    tests: list[Test] = []
    counts_at_start = []
    for event, element in parser.read_events():
        if event == "start":
            counts_at_start.append(len(tests))
            continue
        members = tests[counts_at_start.pop() :]
        if str(element.tag).endswith("testcase"):
            tests.append(_record_element(element, suite, with_class))
            continue
        group_failure = _record_group_failure(element, suite, members)
        if group_failure:
            tests.append(group_failure)
    return JunitFile(_number_duplicate_ids(tests), damage)


def _number_duplicate_ids(tests: list[Test]) -> list[Test]:
    uses = Counter[str]()
    numbered = []
    for test in tests:
        uses[test.id] += 1
        count = uses[test.id]
        numbered.append(test if count == 1 else replace(test, id=f"{test.id} ({count})"))
    return numbered


def _record_element(element: "Element", suite: str, with_class: bool) -> Test:
    outcome, message = _read_status(element)
    details = ""
    # In reverse, so that the first child of each name is the one that stays.
    children = {str(child.tag).rpartition("}")[2]: child for child in reversed(element)}
    for tag, meaning in _OUTCOME_BY_CHILD.items():
        if tag in children and (meaning in FAILING_OUTCOMES or outcome not in FAILING_OUTCOMES):
            outcome = meaning
            details = children[tag].text or ""
            message = children[tag].get("message") or details.strip().partition("\n")[0]
            break
    output = "".join(children[tag].text or "" for tag in _OUTPUT_TAGS if tag in children)

    test_id = element.get("name") or "unnamed"
    class_name = element.get("classname")
    if with_class and class_name:
        test_id = f"{class_name}::{test_id}"
    return Test(
        suite,
        make_printable(test_id),
        outcome,
        seconds=_read_number(element, "time"),
        message=_tidy_text(message),
        details=_tidy_text(details),
        output=_tidy_text(output),
    )


def _read_status(element: "Element") -> tuple[Outcome, str]:
    """Return the outcome that an element's attributes give, with a message if that is a failure."""
    status = element.get("status", "").lower()
    result = element.get("result", "").lower()
    for starts, outcome in _OUTCOME_BY_STATUS.items():
        if status.startswith(starts) or result.startswith(starts):
            words = f"{status} {result}".strip()
            return outcome, f"its status is {words}" if outcome in FAILING_OUTCOMES else ""
    return "passed", ""


def _record_group_failure(element: "Element", suite: str, members: list[Test]) -> Test | None:
    """Return a record for a group that has failed in a way that none of its tests shows."""
    record = _record_element(element, suite, with_class=False)
    if element.find("{*}failure") is not None or element.find("{*}error") is not None:
        return record
    counted = _read_number(element, "failures") + _read_number(element, "errors")
    claims_failure = counted > 0 or record.outcome in FAILING_OUTCOMES
    if claims_failure and not any(test.outcome in FAILING_OUTCOMES for test in members):
        message = "the JUnit file counts a failure here that none of its tests shows"
        return replace(record, outcome="error", message=message)
    return None


def _tidy_text(text: str) -> str:
    return shorten_middle(make_printable(text), FAILED_OUTPUT_LIMIT)


def _read_number(element: "Element", attribute: str) -> float:
    try:
        number = float(element.get(attribute) or 0)
    except ValueError:
        return 0
    return min(max(0.0, number), _LARGEST_NUMBER)
