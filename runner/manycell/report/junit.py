"""JUnit XML, to Jenkins's schema. Whatever did not run is there too, and never as a pass."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from msgspec import Struct

from manycell.analysis.problems import FailedStage, FailedTest, list_failed_stages
from manycell.model.results import CellResult, Outcome, Test
from manycell.model.status import describe_early_end
from manycell.report.failures import FailureEntry
from manycell.system.process.output import make_printable

_TAGS_BY_OUTCOME: dict[Outcome, str] = {
    "failed": "failure",
    "error": "error",
    "crashed": "error",
    "timeout": "error",
    "skipped": "skipped",
    "xfailed": "skipped",
    "not_run": "skipped",
    "flaky": "flakyFailure",
}
"""The element that a <testcase> holds. That of a passed test holds none."""

_CACHED_NOTE = "cached: this result is from an earlier run"
_ALLOWED_NOTE = "allowed: this failure does not fail the run"

EntriesByKey = Mapping[Hashable, FailureEntry]
"""A run's entries, each by the `key` of its failure."""


class CellXml(Struct, frozen=True):
    """The <testsuite> elements of one cell, and their totals."""

    text: str
    test_count: int
    failure_count: int
    error_count: int


class _JUnitCase(Struct, frozen=True):
    """The contents of a <testcase>, which stands for a test, a failed stage or a whole cell."""

    class_name: str
    name: str
    outcome: Outcome
    message: str
    seconds: float = 0
    details: str = ""
    output: str = ""
    entry: FailureEntry | None = None


def format_junit_document(cell_xmls: Sequence[CellXml]) -> str:
    """Return a whole XML file with the suites of some cells."""
    attributes = _format_attributes(
        name="manycell",
        tests=sum(cell_xml.test_count for cell_xml in cell_xmls),
        failures=sum(cell_xml.failure_count for cell_xml in cell_xmls),
        errors=sum(cell_xml.error_count for cell_xml in cell_xmls),
    )
    suites = "".join(cell_xml.text for cell_xml in cell_xmls)
    declaration = '<?xml version="1.0" encoding="UTF-8"?>'
    return f"{declaration}\n<testsuites{attributes}>\n{suites}</testsuites>\n"


def format_cell_xml(cell_result: CellResult, entries: EntriesByKey) -> CellXml:
    """Return a <testsuite> for each suite of a cell, after one for the cell's own troubles."""
    properties = _format_properties(cell_result)
    suites = []
    all_cases = []
    for suite_name, cases in _build_cases_by_suite(cell_result, entries).items():
        suites.append(_format_suite(suite_name, cases, properties))
        all_cases += cases
    return CellXml(
        text="".join(suites),
        test_count=len(all_cases),
        failure_count=_count_cases(all_cases, "failure"),
        error_count=_count_cases(all_cases, "error"),
    )


def _build_cases_by_suite(
    cell_result: CellResult, entries: EntriesByKey
) -> dict[str, list[_JUnitCase]]:
    """Return a cell's cases by the name of their <testsuite>."""
    cases = defaultdict(list)
    for failure in list_failed_stages(cell_result):
        cases[cell_result.id].append(_build_stage_case(failure, entries))
    if cell_result.status not in ("passed", "failed"):
        cases[cell_result.id].append(_build_status_case(cell_result))
    elif cell_result.status == "failed" and not cell_result.finished:
        cases[cell_result.id].append(_build_early_end_case(cell_result))
    for test in cell_result.tests:
        cases[f"{cell_result.id}.{test.suite}"].append(_build_test_case(cell_result, test, entries))
    return cases


def _build_stage_case(failure: FailedStage, entries: EntriesByKey) -> _JUnitCase:
    return _JUnitCase(
        class_name=failure.cell_result.id,
        name=failure.stage.name,
        outcome="error",
        message=failure.stage.message,
        seconds=failure.stage.seconds,
        details=failure.stage.output,
        entry=entries.get(failure.key),
    )


def _build_status_case(cell_result: CellResult) -> _JUnitCase:
    """Return a case that says what has kept a cell from passing, although nothing in it failed."""
    is_unfinished = cell_result.status in ("interrupted", "missing")
    return _JUnitCase(
        class_name=cell_result.id,
        name="cell",
        outcome="error" if is_unfinished else "skipped",
        message=f"{cell_result.status}: {cell_result.reason}",
    )


def _build_early_end_case(cell_result: CellResult) -> _JUnitCase:
    """Return a case that names the suites which a failed cell did not get to."""
    return _JUnitCase(
        class_name=cell_result.id,
        name="cell",
        outcome="error",
        message=f"interrupted: {describe_early_end(cell_result)}",
    )


def _build_test_case(cell_result: CellResult, test: Test, entries: EntriesByKey) -> _JUnitCase:
    # GitLab keeps only one of the tests with the same class and name.
    class_name = f"{cell_result.id}.{test.suite}"
    file, separator, name_in_file = test.id.partition("::")
    module = file.removesuffix(".py").replace("/", ".")
    if separator and module:
        class_name += f".{module}"
    output = test.output
    if cell_result.cached:
        output = f"{_CACHED_NOTE}\n{output}".rstrip()
    return _JUnitCase(
        class_name=class_name,
        name=name_in_file or test.id,
        outcome=test.outcome,
        message=test.message,
        seconds=test.seconds,
        details=test.details,
        output=output,
        entry=entries.get(FailedTest(cell_result=cell_result, test=test).key),
    )


def _count_cases(cases: Sequence[_JUnitCase], tag: str) -> int:
    tags = [_TAGS_BY_OUTCOME.get(case.outcome) for case in cases]
    return tags.count(tag)


def _format_properties(cell_result: CellResult) -> str:
    values = {
        "status": cell_result.status,
        "runtime": cell_result.runtime,
        "cached": cell_result.cached,
        "allow_failure": cell_result.allow_failure,
        **cell_result.facts,
        **cell_result.axes,
    }
    elements = [
        f"<property{_format_attributes(name=name, value=value)}/>" for name, value in values.items()
    ]
    return f"<properties>{''.join(elements)}</properties>"


def _format_suite(name: str, cases: Sequence[_JUnitCase], properties: str) -> str:
    seconds = sum(case.seconds for case in cases)
    attributes = _format_attributes(
        name=name,
        tests=len(cases),
        failures=_count_cases(cases, "failure"),
        errors=_count_cases(cases, "error"),
        skipped=_count_cases(cases, "skipped"),
        time=f"{seconds:.3f}",
    )
    elements = "".join(_format_case(case) for case in cases)
    return f"<testsuite{attributes}>\n{properties}\n{elements}</testsuite>\n"


def _format_case(case: _JUnitCase) -> str:
    attributes = _format_attributes(
        classname=case.class_name, name=case.name, time=f"{case.seconds:.3f}"
    )
    body = _format_outcome_element(case)
    if case.output:
        body += f"<system-out>{_escape_text(case.output)}</system-out>"
    if not body:
        return f"<testcase{attributes}/>\n"
    return f"<testcase{attributes}>{body}</testcase>\n"


def _format_outcome_element(case: _JUnitCase) -> str:
    """Return the element that says how a case did not pass, or "" if it did."""
    tag = _TAGS_BY_OUTCOME.get(case.outcome)
    if not tag:
        return ""
    paragraphs = []
    if case.details:
        paragraphs.append(case.details)
    if case.entry:
        notes = [*case.entry.finding_lines, f"rerun: {case.entry.rerun_command}"]
        if case.entry.failure.cell_result.allow_failure:
            notes.insert(0, _ALLOWED_NOTE)
        paragraphs.append("\n".join(notes))
    text = _escape_text("\n\n".join(paragraphs))
    if tag == "flakyFailure":
        text = f"<stackTrace>{text}</stackTrace>"

    message = case.message or case.outcome.replace("_", " ")
    attributes = _format_attributes(type=case.outcome, message=message)
    return f"<{tag}{attributes}>{text}</{tag}>"


def _format_attributes(**values: object) -> str:
    """Return XML attributes, each after a space."""
    return "".join(f' {name}="{_escape_attribute(str(value))}"' for name, value in values.items())


def _escape_text(text: str) -> str:
    text = make_printable(text).replace("&", "&amp;")
    return text.replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")


def _escape_attribute(text: str) -> str:
    # A parser would turn a plain newline or tab in an attribute into a space.
    return _escape_text(text).replace("\n", "&#10;").replace("\t", "&#9;")
