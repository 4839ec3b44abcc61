import pytest

from manycell.suites.automake.make_errors import MakeErrors

FAILED_TEST = [
    "make[3]: *** [Makefile:9: test-suite.log] Error 1",
    "make[2]: *** [Makefile:8: check-TESTS] Error 2",
    "make[1]: *** [Makefile:7: check-am] Error 2",
    "make[1]: Target 'check' not remade because of errors.",
]
END = "make: *** [Makefile:1: check-recursive] Error 1"


def read_lines(*lines):
    errors = MakeErrors(["test-suite.log"])
    for line in lines:
        errors.add_lines(f"{line}\n".encode())
    return errors


def test_the_makes_above_a_failed_test_only_pass_its_failure_on():
    errors = read_lines(*FAILED_TEST, "make[1]: [Makefile:3: lint] Error 1 (ignored)", END)
    assert (errors.failed_rule_output, errors.unreached_rules) == (None, [])


@pytest.mark.parametrize(
    "line",
    [
        "make[1]: *** [Makefile:5: check] Error 1",
        "make: *** [Makefile:5: check-local] Error 2",
        "no newlinegmake[2]: *** [check-local] Segmentation fault",
        "make[2]: *** No rule to make target 'data', needed by 'check-local'.",
    ],
)
def test_a_rule_that_fails_beside_a_test_is_found(line):
    assert read_lines(*FAILED_TEST, line, END).failed_rule_output.endswith(line)


def test_a_rule_that_waits_for_a_failed_test_is_unreached():
    line = "make[2]: Target 'check-local' not remade because of errors."
    assert read_lines(*FAILED_TEST[:2], line, END).unreached_rules == ["check-local"]
