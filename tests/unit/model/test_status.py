import pytest
from samples import cell, run

from manycell.model.results import Stage
from manycell.model.status import compute_exit_code

BUILD = Stage("build", "passed", 1)
SKIPPED = [Stage("provision", "skipped", 0, "no MSVC")]


@pytest.mark.parametrize(
    ("outcomes", "stages", "status"),
    [
        (["passed", "skipped", "xfailed", "flaky"], None, "passed"),
        (["passed", "timeout"], None, "failed"),
        ([], None, "partial"),
        (["passed"], [BUILD, Stage("test:a", "skipped", 0, "no Python")], "partial"),
        (["passed"], [BUILD, Stage("test:a", "failed", 0, "crashed at exit")], "failed"),
        ([], [BUILD, Stage("execute", "skipped", 0, "no Mac")], "built"),
        ([], SKIPPED, "skipped"),
    ],
)
def test_status(outcomes, stages, status):
    result = cell("linux-64-gcc", *outcomes, stages=stages)
    assert (result.status, bool(result.reason)) == (status, status != "passed")


def test_exit_codes():
    good = cell("linux-64-gcc", "passed")
    bad = cell("linux-32-gcc", "failed")
    skipped = cell("windows-64-msvc", stages=SKIPPED)
    runs = [
        run(good, skipped),
        run(good, bad),
        run(skipped),
        run(good, skipped, strict=True),
        run(bad, interrupted=True),
    ]
    assert list(map(compute_exit_code, runs)) == [0, 1, 3, 3, 130]
