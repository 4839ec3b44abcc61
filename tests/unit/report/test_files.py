import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace
from samples import cell, run

from manycell.analysis.findings import analyse_run
from manycell.ci import github
from manycell.model.history import condense_run
from manycell.model.results import (
    OUTCOME_LETTERS,
    Benchmark,
    CompilerWarning,
    SourceSnippet,
    Stage,
    Test,
)
from manycell.report import contents, failures, files, junit, markdown
from manycell.report.folder import ReportFolder

ANY_TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from("<>&\"'`|\n\r\0%]"))


def with_text(text):
    failed = cell("linux-64-gcc", Test("s", f"t::{text}", "failed", 0, text, text, text, text))
    warned = replace(failed, warnings=[CompilerWarning(text, text)])
    return run(warned, project=text, snippets={text: SourceSnippet(1, [text])})


@pytest.fixture
def reports(tmp_path):
    timed = cell("linux-64-gcc", *OUTCOME_LETTERS)
    timed = replace(timed, benchmarks=[Benchmark("b", 2e-6)], flags=["-O3"], machine="here")
    skipped = cell("windows-64-msvc", stages=[Stage("provision", "skipped", 0, "no MSVC")])
    results = analyse_run(run(timed, skipped))
    files.write_reports(results, ReportFolder(tmp_path), 5)
    return tmp_path


def test_junit_fits_the_schema(reports, junit_schema):
    for file in reports.rglob("junit.xml"):
        junit_schema.validate(file)


def test_only_a_pass_looks_like_one_in_junit(reports):
    root = ElementTree.parse(reports / "junit.xml").getroot()
    cases = [
        (case.get("classname"), [child.tag for child in case]) for case in root.iter("testcase")
    ]
    tags = [
        [],
        ["failure"],
        ["error"],
        ["skipped"],
        ["skipped"],
        ["flakyFailure"],
        ["error"],
        ["error"],
        ["skipped"],
    ]
    assert cases == [
        *(("linux-64-gcc.s.t", expected) for expected in tags),
        ("windows-64-msvc", ["skipped"]),
    ]
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["10", "1", "3"]


def test_a_timing_says_how_it_was_taken(reports):
    timed = json.loads((reports / "timings.json").read_text())["cells"][0]
    assert [timed[key] for key in ("compiler", "flags", "runtime", "machine")] == [
        "gcc",
        ["-O3"],
        "native",
        "here",
    ]
    (entry,) = json.loads((reports / "benchmarks.json").read_text())
    assert (entry["name"], entry["unit"], entry["value"]) == ("linux-64-gcc b", "ns", 2000)


@given(ANY_TEXT)
def test_any_text_stays_text(text):
    results = with_text(text + "<b>[x](y)")
    failed = failures.build_failure_entries(results)
    xml = junit.format_junit_document([junit.format_cell_xml(results.cells[0], {})])
    assert len(ElementTree.fromstring(xml).findall(".//failure")) == 1
    page = (
        MarkdownIt()
        .enable("table")
        .render(markdown.format_markdown_summary(contents.build_contents(results)))
    )
    assert "<b>" not in page
    assert "<a " not in page
    (annotation,) = github.format_annotations(failed, Path())
    assert not {"\n", "\r"} & set(annotation)
    properties = annotation.split("::")[1].removeprefix("error ").split(",")
    names = sorted(entry.partition("=")[0] for entry in properties)
    assert names in (["title"], ["file", "line", "title"])


def test_the_summary_and_annotations_keep_within_githubs_limits():
    tests = [Test("s", f"t::{n}", "failed", 0, "é" * 5000, location=f"t:{n}") for n in range(400)]
    results = run(cell("linux-64-gcc", *tests))
    failed = failures.build_failure_entries(results)
    assert len(markdown.format_markdown_summary(contents.build_contents(results)).encode()) < 2**20
    assert len(list(github.format_annotations(failed, Path()))) == 10


def test_the_summary_has_the_pages_order_and_says_what_it_leaves_out():
    broken = Stage("build", "failed", 1, "build failed: a.c:2: no x", location="a.c:2")
    warned = [CompilerWarning(f"a.c:{line}", "unused") for line in range(60)]
    earlier = run(cell("windows-64-mingw", "passed"), commit="abcdef123")
    now = run(
        replace(cell("linux-64-gcc", "failed"), warnings=warned),
        cell("windows-64-mingw", stages=[broken]),
        cell("windows-64-msvc", stages=[Stage("provision", "skipped", 0, "no MSVC")]),
        snippets={"a.c:2": SourceSnippet(1, ["int y;", "int z = x;"])},
    )
    text = markdown.format_markdown_summary(
        contents.build_contents(analyse_run(now), [condense_run(earlier)])
    )
    assert [line for line in text.splitlines() if line.startswith("##")] == [
        "## Problems",
        "### ` build failed: a.c:2: no x `",
        "### ` failed: failed `",
        "## Not run",
        "## Changes",
        "## Compiler warnings",
        "## Cells",
    ]
    assert ">    2 | int z = x;" in text and "These are 50 of 60." in text
    assert "**newly broken**: ` build ` in ` windows-64-mingw `, ` since it passed at" in text


def test_a_failed_stage_is_an_error_of_the_cell_with_its_output_as_the_details(tmp_path):
    broken = Stage("build", "failed", 1, "no x", output="a.c:2: error: no x")
    files.write_reports(run(cell("linux-64-gcc", stages=[broken])), ReportFolder(tmp_path), 0)
    (case,) = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    (error,) = case
    assert (case.get("classname"), case.get("name")) == ("linux-64-gcc", "build")
    assert (error.tag, error.get("message")) == ("error", "no x")
    assert error.text == "a.c:2: error: no x\n\nrerun: manycell run linux-64-gcc"
