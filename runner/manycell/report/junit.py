"""JUnit XML, to Jenkins's schema. Whatever did not run is there too, and never as a pass."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from manycell.analysis.problems import as_test
from manycell.model.results import CellResult, Test
from manycell.report.failures import FailureEntry
from manycell.system.process.output import make_printable

_TAGS = {
    "failed": "failure",
    **dict.fromkeys(("error", "crashed", "timeout"), "error"),
    **dict.fromkeys(("skipped", "xfailed", "not_run"), "skipped"),
    "flaky": "flakyFailure",
}
_SPECIAL = re.compile(r"[^ !#-%'-;=?-~]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})
_IN_ATTRIBUTE = str.maketrans({"\n": "&#10;", "\t": "&#9;"})
Failures = Mapping[tuple[str, str, str], FailureEntry]


def _text(text: str) -> str:
    return make_printable(text).translate(_ENTITIES) if _SPECIAL.search(text) else text


def _value(text: str) -> str:
    return _text(text).translate(_IN_ATTRIBUTE) if _SPECIAL.search(text) else text


def _attributes(**values: object) -> str:
    return "".join([f' {name}="{_value(str(value))}"' for name, value in values.items()])


def _case(cell: CellResult, test: Test, failure: FailureEntry | None) -> str:
    file, colons, name = test.id.partition("::")
    # GitLab keeps only one of the tests with the same class and name.
    module = colons and file.removesuffix(".py").replace("/", ".")
    group = ".".join(filter(None, [cell.id, test.suite, module]))
    seconds = f"{test.seconds:.3f}"
    head = (
        f'<testcase classname="{_value(group)}" name="{_value(name or test.id)}" time="{seconds}"'
    )
    body = ""
    if tag := _TAGS.get(test.outcome):
        message = test.message or test.outcome.replace("_", " ")
        notes = [*failure.why, f"rerun: {failure.rerun}"] if failure else []
        text = _text("\n\n".join(filter(None, [test.details, "\n".join(notes)])))
        if tag == "flakyFailure":
            text = f"<stackTrace>{text}</stackTrace>"
        body = f"<{tag}{_attributes(type=test.outcome, message=message)}>{text}</{tag}>"
    body += f"<system-out>{_text(test.output)}</system-out>" if test.output else ""
    return f"{head}>{body}</testcase>\n" if body else f"{head}/>\n"


def _about_the_cell(cell: CellResult) -> list[Test]:
    """Failed stages, and whatever kept the cell from passing, as tests."""
    cases = [as_test(stage) for stage in cell.stages if stage.status == "failed" and stage.message]
    if cell.status not in ("passed", "failed"):
        unfinished = cell.status in ("interrupted", "missing")
        reason = f"{cell.status}: {cell.reason}"
        cases.append(Test("", "cell", "error" if unfinished else "skipped", 0, reason))
    return cases


def suites(cell: CellResult, failures: Failures) -> tuple[str, Counter[str]]:
    """The cell's <testsuite> elements, and their totals."""
    groups = defaultdict(list)
    for test in [*_about_the_cell(cell), *cell.tests]:
        groups[test.suite].append(test)
    known: dict[str, object] = {"status": cell.status, "runtime": cell.runtime}
    known |= {"cached": cell.cached, **cell.facts, **cell.axes}
    properties = "".join(f"<property{_attributes(name=key, value=known[key])}/>" for key in known)
    parts = []
    totals = Counter[str]()
    for suite, tests in groups.items():
        tags = Counter(_TAGS.get(test.outcome, "") for test in tests)
        numbers = {"tests": len(tests), "failures": tags["failure"], "errors": tags["error"]}
        name = ".".join(filter(None, [cell.id, suite]))
        seconds = sum(test.seconds for test in tests)
        about = _attributes(name=name, **numbers, skipped=tags["skipped"], time=f"{seconds:.3f}")
        parts.append(f"<testsuite{about}>\n<properties>{properties}</properties>\n")
        parts += [_case(cell, test, failures.get((cell.id, suite, test.id))) for test in tests]
        parts.append("</testsuite>\n")
        totals.update(numbers)
    return "".join(parts), totals


def document(cells: Iterable[tuple[str, Counter[str]]]) -> str:
    texts = []
    totals = Counter[str]()
    for text, numbers in cells:
        texts.append(text)
        totals.update(numbers)
    sums = {name: totals[name] for name in ("tests", "failures", "errors")}
    head = f"<testsuites{_attributes(name='manycell', **sums)}>\n"
    return "".join(['<?xml version="1.0" encoding="UTF-8"?>\n', head, *texts, "</testsuites>\n"])
