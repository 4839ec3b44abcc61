import pytest
from samples import LINUX, plan_in

from manycell.diagnosis.postmortem import Postmortem
from manycell.model.results import Test
from manycell.runtimes.base import make_native_runtime
from manycell.system.process import ProcessResult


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
    postmortem = Postmortem(make_native_runtime(LINUX), plan_in(tmp_path).folders)
    test = postmortem.add_complaint(Test("s", "t", "failed", 0, ""), "Failed", output)
    assert (test.message, test.location) == (f"Failed: {words}", location)


def test_makes_own_last_lines_are_not_the_tests(tmp_path):
    output = "make: ./t.sh: Permission denied\nmake: *** [Makefile:2: check] Error 127\nrm t.o\n"
    postmortem = Postmortem(make_native_runtime(LINUX), plan_in(tmp_path).folders)
    assert (
        "Permission denied"
        in postmortem.record_program("s", "s", ProcessResult(2, output, 0)).message
    )
