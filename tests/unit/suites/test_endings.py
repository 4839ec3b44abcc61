from types import SimpleNamespace

import pytest

from manycell.model.results import Test
from manycell.suites import endings


@pytest.mark.parametrize(
    ("output", "words", "location"),
    [
        ("t.c:15: check failed: no config\n8\n", "check failed: no config", "t.c:15"),
        ("t.c:3:test_a:PASS\nt.c:9:test_b:FAIL: Expected 2\n", "test_b:FAIL: Expected 2", "t.c:9"),
        (
            "t.c:4: Failure\nValue of: f()\n  Actual: 1\n[  FAILED  ] a",
            "Failure Value of: f() Actual: 1",
            "t.c:4",
        ),
        ("t.c:2: warning: expected more\nsum mismatch\n0 errors\ndone", "sum mismatch", ""),
        ("/usr/lib/x.py:2: error: no\nother.c:3: error: no\n", "other.c:3: error: no", ""),
        ("one\ntwo\n", "two", ""),
    ],
)
def test_a_failed_programs_message_is_its_complaint(tmp_path, output, words, location):
    (tmp_path / "t.c").touch()
    run = SimpleNamespace(shown=str, folders=SimpleNamespace(root=tmp_path))
    test = endings.with_complaint(run, Test("s", "t", "failed", 0, ""), "Failed", output)
    assert (test.message, test.location) == (f"Failed: {words}", location)
