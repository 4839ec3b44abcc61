"""Reading a JUnit file that another program wrote."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

from lxml import etree
from msgspec import Struct
from msgspec.structs import replace

from manycell.model.results import BAD, Outcome, Test
from manycell.system.process.output import printable, shorten

_CHILDREN: dict[str, Outcome] = {
    "failure": "failed",
    "error": "error",
    "skipped": "skipped",
    "flakyFailure": "flaky",
    "flakyError": "flaky",
}
# By the start of a `status` or a `result`.
_STATUSES: dict[tuple[str, ...], Outcome] = {
    ("fail",): "failed",
    ("err", "crash", "abort", "time"): "error",
    ("notrun", "disabled", "skip", "suppressed", "ignored", "pending", "untested"): "skipped",
}
_OUTPUTS = ("system-out", "system-err")
_TAGS = ("{*}testcase", "{*}testsuite", "{*}testsuites")


class JunitFile(Struct, frozen=True):
    tests: list[Test]
    damage: str = ""
    """Why the rest of the file cannot be read. The tests before that place are kept."""


def read_junit(file: Path, suite: str, *, with_class: bool = True) -> JunitFile:
    tests = list[Test]()
    starts = list[int]()
    damage = ""
    parser = etree.XMLPullParser(
        ("start", "end"), tag=_TAGS, resolve_entities=False, huge_tree=True
    )
    try:
        parser.feed(file.read_bytes())
        parser.close()
    except (OSError, etree.XMLSyntaxError) as error:
        damage = f"cannot read all of the JUnit file {file.name}: {printable(str(error))}"
    for event, element in parser.read_events():
        if event == "start":
            starts.append(len(tests))
            continue
        inside = tests[starts.pop() :]
        is_case = str(element.tag).endswith("testcase")
        test = _record(element, suite, with_class and is_case)
        tests += [test] if is_case else _of_the_group(element, test, inside)
    uses: Counter[str] = Counter()
    for number, test in enumerate(tests):
        uses[test.id] += 1
        if uses[test.id] > 1:
            tests[number] = replace(test, id=f"{test.id} ({uses[test.id]})")
    return JunitFile(tests, damage)


def _record(element: etree._Element, suite: str, with_class: bool) -> Test:
    parts = [element.get("classname") if with_class else "", element.get("name") or "unnamed"]
    outcome, message = _by_status(element.get("status", ""), element.get("result", ""))
    details = ""
    children = {str(child.tag).rpartition("}")[2]: child for child in reversed(element)}
    for tag, meaning in _CHILDREN.items():
        if tag in children and (meaning in BAD or outcome not in BAD):
            outcome = meaning
            details = children[tag].text or ""
            message = children[tag].get("message") or details.strip().partition("\n")[0]
            break
    output = "".join(children[tag].text or "" for tag in _OUTPUTS if tag in children)
    texts = [text and shorten(printable(text), 1 << 15) for text in (message, details, output)]
    name = printable("::".join(filter(None, parts)))
    return Test(
        suite, name, outcome, _number(element.get("time", "")), texts[0], texts[1], texts[2]
    )


@lru_cache
def _by_status(*words: str) -> tuple[Outcome, str]:
    said = [word.lower() for word in words]
    fitting = (word for word in _STATUSES if any(text.startswith(word) for text in said))
    outcome: Outcome = next(map(_STATUSES.__getitem__, fitting), "passed")
    return outcome, f"its status is {' '.join(said).strip()}" if outcome in BAD else ""


def _of_the_group(element: etree._Element, own: Test, inside: list[Test]) -> list[Test]:
    """A group of tests has a record if it failed in a way that none of them shows."""
    counted = sum(_number(element.get(name, "")) for name in ("failures", "errors"))
    if any(element.find(f"{{*}}{tag}") is not None for tag in ("failure", "error")):
        return [own]
    if (counted or own.outcome in BAD) and not any(test.outcome in BAD for test in inside):
        message = "the JUnit file counts a failure here that none of its tests shows"
        return [replace(own, outcome="error", message=message)]
    return []


def _number(text: str) -> float:
    try:
        return min(max(0.0, float(text or 0)), 1e9)
    except ValueError:
        return 0
