import pytest

from manycell.analysis.count_verdicts import (
    add_grown_functions,
    allow_for_allocator,
    choose_verdict,
    compute_count_verdict,
)
from manycell.analysis.regressions import SlowdownCriteria
from manycell.model.comparison import ComparisonReport, GrownFunction, TimingVerdict
from manycell.report.comparisons import list_rows
from manycell.suites.counting import sum_allocator_shares

ONE_PERCENT = SlowdownCriteria(0.01)


def counted(new, old=(1000,)):
    return compute_count_verdict(old, new, ONE_PERCENT)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ([1000], [1007], "unchanged"),
        ([1000], [1010], "slower"),
        ([1000], [990], "faster"),
        # Each call has other input.
        ([100, 900, 300], [100, 900, 300], "unchanged"),
        ([100, 900, 300], [102, 918, 306], "slower"),
        # Threads that spin.
        ([1000, 1000, 1000], [1050, 1200, 1100], "inconclusive"),
    ],
)
def test_counts_decide_where_they_repeat(old, new, verdict):
    assert counted(new, old).verdict == verdict


@pytest.mark.parametrize(
    ("own", "allocator", "verdict"),
    [
        (500, 560, "inconclusive"),
        (520, 460, "inconclusive"),
        (520, 510, "slower"),
        (500, 700, "slower"),
        (500, 495, "unchanged"),
    ],
)
def test_what_the_heaps_state_can_explain_decides_nothing(own, allocator, verdict):
    total = own + allocator
    shares = {"work": own / total, "malloc": 0.1, "libc.so.6": allocator / total - 0.1}
    allowed = allow_for_allocator(counted([total]), 0.5, sum_allocator_shares(shares), ONE_PERCENT)
    assert allowed.verdict == verdict
    assert sum_allocator_shares({"work": 0.5, "libc.so.6": 0.5}) == 0


def test_the_functions_that_have_grown_come_by_their_growth():
    old = {"same": 0.5, "a": 0.3, "gone": 0.2}
    new = {"same": 0.25, "a": 0.25, "added": 0.5}
    grown = add_grown_functions(counted([2000]), old, new).grown
    assert grown == [GrownFunction("added", 0, 1000), GrownFunction("a", 300, 500)]


@pytest.mark.parametrize(
    ("clock", "new", "verdict", "by", "detail"),
    [
        (("unchanged", 1, 0.99, 1.01), 1000, "unchanged", "time", None),
        (("unchanged", 1, 0.99, 1.01), 1500, "unchanged", "time", "by instructions: slower, 1.500"),
        (("slower", 2, 1.9, 2.1), 1000, "slower", "time", "by instructions: unchanged"),
        (("inconclusive", 1, 0, None), 1500, "slower", "instructions", "by cpu time: inconclusive"),
        (("inconclusive", 1, 0.9, 1.1), 1000, "unchanged", "instructions", "by cpu time"),
        # The clock has ruled out that nothing has changed.
        (("inconclusive", 1.2, 1.02, 1.4), 1000, "inconclusive", "time", "the count is unchanged"),
    ],
)
def test_the_clock_decides_where_it_can_and_both_are_shown(clock, new, verdict, by, detail):
    chosen = choose_verdict(TimingVerdict(*clock, "cpu", 40), counted([new]), "c", "s", "b")
    (row,) = list_rows(ComparisonReport(comparisons=[chosen]))
    assert (chosen.verdict, chosen.by) == (verdict, by)
    assert row.details[0].startswith(detail) if detail else not row.details
