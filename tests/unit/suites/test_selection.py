import pytest

from manycell.config.settings import SuiteSettings
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Test
from manycell.plugin import globs
from manycell.suites import selection


@pytest.mark.parametrize(
    ("pattern", "fits"),
    [
        ("a.py", True),
        ("a.py::B", True),
        ("*::c[1]", False),
        ("*::c[[]1]", True),
        ("a.py::B::c[1]", True),
        ("c*", False),
        ("A.PY", False),
    ],
)
def test_a_glob_fits_the_id_or_a_group_that_it_is_in(pattern, fits):
    assert globs.covers_id("a.py::B::c[1]", [pattern]) == fits


@pytest.mark.parametrize(
    ("name", "outcome", "kind", "judged"),
    [
        ("a::b", "crashed", FailureKind.CRASH, "xfailed"),
        ("a::b", "passed", FailureKind.OTHER, "failed"),
        ("a", "passed", FailureKind.OTHER, "failed"),
        ("a", "not_run", FailureKind.OTHER, "not_run"),
        ("a", "error", FailureKind.NOT_STARTED, "error"),
        ("b", "failed", FailureKind.OTHER, "failed"),
    ],
)
def test_only_a_test_that_ran_can_fail_as_expected(name, outcome, kind, judged):
    test = Test("s", name, outcome, 0, "", failure=Failure(kind))
    assert (
        selection.Selection(SuiteSettings(expect_fail=("a",)))
        .apply_skip_and_expect_fail(test)
        .outcome
        == judged
    )
