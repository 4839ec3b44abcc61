import json

from msgspec.structs import replace
from samples import cell, run

from manycell.model.history import condense_run
from manycell.model.results import Benchmark, Stage, Test
from manycell.report import contents, markdown, page_data


def test_tests_that_the_run_did_not_reach_are_listed_and_removed_ones_are_not():
    def listed(result, **fields):
        earlier = condense_run(run(cell("linux-64-gcc", "passed", "passed")))
        return contents.build_contents(
            run(replace(result, suites=["s"]), **fields), [earlier]
        ).condensed_run.cells[0]

    broken = cell("linux-64-gcc", stages=[Stage("build", "failed", 1, "no")])
    assert listed(broken).outcomes == "  "
    assert listed(cell("linux-64-gcc", "passed"), selection=["-k", "0"]).outcomes == "p "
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
    assert "**slower**: ` dot ` in ` linux-64-gcc `, ` since commit b `" in text


def test_the_page_holds_a_bounded_number_of_failures_and_knows_how_many_there_are(tmp_path):
    tests = [Test("s", str(n), "failed", 0, "no", location="t.py:1") for n in range(10_001)]
    shown = contents.build_contents(run(cell("linux-64-gcc", *tests)))
    data = json.loads(page_data.encode_page_data(shown, tmp_path))
    assert (len(data["failures"]), data["problems"][0]["failure_count"]) == (10_000, 10_001)
