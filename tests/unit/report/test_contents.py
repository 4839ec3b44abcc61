import json
from pathlib import Path

from msgspec.structs import replace
from samples import cell, run

from manycell.ci import github
from manycell.model.history import condense_run
from manycell.model.results import Benchmark, Stage, Test
from manycell.model.status import update_cell_status
from manycell.report import contents, failures, junit, markdown, page_data, terminal


def test_tests_that_the_run_did_not_reach_are_listed_and_removed_ones_are_not():
    def listed(result, **fields):
        earlier = condense_run(run(cell("linux-64-gcc", "passed", "passed")))
        return contents.build_contents(
            run(replace(result, suites=["s"]), **fields), [earlier]
        ).condensed_run.cells[0]

    broken = cell("linux-64-gcc", stages=[Stage("build", "failed", 1, "no")])
    assert listed(broken).outcomes == "  "
    assert listed(cell("linux-64-gcc", "passed")).outcomes == "p"


def test_each_error_of_one_problem_is_shown():
    messages = {"a": "Error:\n17 is not 99", "b": "Error:\n0 is not 64"}
    tests = [
        Test("s", name, "failed", 0, text, location="t.py:2") for name, text in messages.items()
    ]
    text = markdown.format_markdown_summary(
        contents.build_contents(run(cell("linux-64-gcc", *tests)))
    )
    assert "### ` failed: Error: 17 is not 99 `" in text and "b: Error: 0 is not 64" in text


def test_a_benchmark_that_steps_at_this_commit_is_a_change():
    *earlier, now = (
        run(replace(cell("linux-64-gcc"), benchmarks=[Benchmark("dot", seconds)]), commit=name)
        for name, seconds in {"a": 1, "b": 1, "c": 3}.items()
    )
    text = markdown.format_markdown_summary(
        contents.build_contents(now, list(map(condense_run, earlier)))
    )
    assert (
        "**slower**: ` dot ` in ` linux-64-gcc `, ` from commit c, compared with commit b `" in text
    )


def test_the_page_holds_a_bounded_number_of_failures_and_knows_how_many_there_are(tmp_path):
    tests = [Test("s", str(n), "failed", 0, "no", location="t.py:1") for n in range(10_001)]
    shown = contents.build_contents(run(cell("linux-64-gcc", *tests)))
    data = json.loads(page_data.encode_page_data(shown, tmp_path))
    assert (len(data["failures"]), data["problems"][0]["failure_count"]) == (10_000, 10_001)


def write_all_texts(results):
    """The terminal's summary, the Markdown summary and JUnit."""
    shown = contents.build_contents(results)
    entries = {entry.failure.key: entry for entry in shown.failure_entries}
    return [
        "\n".join(terminal.format_terminal_summary(shown, Path("reports"))),
        markdown.format_markdown_summary(shown),
        "".join(junit.format_cell_xml(result, entries).text for result in results.cells),
    ]


def test_a_cell_that_failed_and_was_cut_short_names_the_suites_that_did_not_run():
    stages = [
        Stage("build", "passed", 1),
        Stage("test:s", "failed", 1),
        Stage("test:b", "interrupted", 0),
    ]
    tests = ["failed", Test("b", "x", "passed", 0, "")]
    result = replace(
        cell("linux-64-gcc", *tests, stages=stages), finished=False, suites=list("sbcd")
    )
    for text in write_all_texts(run(update_cell_status(result))):
        assert "the suite b did not finish and the suites c, d did not run" in text


def test_cached_and_allowed_results_are_marked_in_every_text():
    allowed = replace(cell("linux-32-gcc", "failed"), allow_failure=True)
    results = run(replace(cell("linux-64-gcc", "passed"), cached=True), allowed)
    assert failures.format_headline(results) == "2 cells: 1 passed (cached), 1 failed (allowed)"
    in_terminal, in_markdown, in_junit = write_all_texts(results)
    assert "FAILED linux-32-gcc (allowed) t.py::test_0" in in_terminal
    assert "- Cells: ` linux-32-gcc (allowed) `" in in_markdown
    assert "allowed: this failure" in in_junit and "cached: this result" in in_junit
    (annotation,) = github.format_annotations(failures.build_failure_entries(results), Path())
    assert annotation.startswith("::warning title=t.py%3A%3Atest_0 in linux-32-gcc (allowed)::")
