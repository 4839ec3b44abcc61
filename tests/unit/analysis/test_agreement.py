import array
import math
import os
from unittest import mock

import pytest
from samples import cell, run

from manycell.analysis import agreement
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Test
from manycell.plugin.cell import CellFixture
from manycell.suites.supervisor.records import record_agreement


@mock.patch.dict(os.environ, MANYCELL_ID="a", MANYCELL_SEED="1", MANYCELL_LIB_DIR=".")
def voting(values, ulps=0):
    cells = []
    for number, value in enumerate(values):
        (inside := CellFixture({})).agree("x", value, ulps)
        stored = tuple(map(record_agreement, inside.take_agreed_values()))
        cells.append(
            cell("linux-64-gcc", Test("s", "t", "passed", 0, "", agreements=stored), n=str(number))
        )
    return run(*cells)


NEXT = math.nextafter(1.0, 2)


@pytest.mark.parametrize(
    ("values", "ulps", "failing"),
    [
        ([1], 0, []),
        ([1, 1, 2], 0, [2]),
        ([1, 2], 0, [0, 1]),
        ([1, 1, 2, 2], 0, [0, 1, 2, 3]),
        ([2**64, 2**64, 2**64 + 1], 0, [2]),
        ([1.0, NEXT], 0, [0, 1]),
        ([1.0, NEXT], 1, []),
        ([5e-324, -5e-324], 2, []),
        ([math.nan, math.nan, 1.0], 9, [2]),
        ([math.inf, 1.7976931348623157e308], 9, [0, 1]),
        ([b"ab", b"ab", b"ac"], 0, [2]),
        ([bytes(9999), bytes(9999), bytes(9998) + b"x"], 0, [2]),
        ([[1, 2], [1, 2], [1]], 0, [2]),
        ([array.array("f", [1]), array.array("f", [1 + 2**-23])], 1, []),
        ([[1.0], [1 + 2**-23]], 1, [0, 1]),
    ],
)
def test_cells_outside_the_majority_fail(values, ulps, failing):
    results, findings = agreement.compare_agreed_values(voting(values, ulps))
    assert [n for n, result in enumerate(results.cells) if result.status == "failed"] == failing
    assert len(findings) == bool(failing)


def test_each_value_is_shown_and_comparing_again_changes_nothing():
    before = voting([[0, 1.5], [0, 1.5], [0, 2.5]])
    results, findings = agreement.compare_agreed_values(before)
    assert agreement.compare_agreed_values(results) == (results, findings)
    assert agreement.restore_own_outcomes(results.cells[2]).tests == before.cells[2].tests
    assert results.cells[2].tests[0].failure == Failure(FailureKind.DISAGREEMENT, "x")
    assert results.cells[2].tests[0].message == (
        "cell.agree('x') differs: [1] = 1.5 (of 2) in linux-64-gcc-n_0, linux-64-gcc-n_1; "
        "[1] = 2.5 (of 2) in linux-64-gcc-n_2"
    )


def test_text_is_refused():
    with pytest.raises(TypeError, match="a number, bytes or a list"):
        voting(["text"])
