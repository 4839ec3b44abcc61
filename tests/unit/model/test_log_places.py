from manycell.model.log_places import LogIndex
from manycell.model.results import Test
from manycell.pipeline.failure_log import log_untold_failures
from manycell.system.process.output import StreamExcerpt

LOG = """\
____ TestA.test_x[a::b] ____
one.py:3:
_ _ _ _ _
helper.py:9: AssertionError
____ ERROR at setup of TestA.test_x[a::b] ____
two.py:4: KeyError
____ ERROR collecting three.py ____
==== short test summary info ====
1/2 Test #1: sum_all ......***Failed    0.01 sec
2/2 Test #2: sum ..........***Exception: SegFault  0.01 sec
FAIL: t/parse.sh"""


def failed(test_id):
    return Test("s", test_id, "failed", 0, f"the message of {test_id}")


def test_each_failure_is_found_at_its_own_line_or_not_at_all():
    expected = {
        "one.py::TestA::test_x[a::b]": 1,
        "two.py::TestA::test_x[a::b]": 5,
        "other.py::TestA::test_x[a::b]": None,
        "three.py": 7,
        "sum": 10,
        "su": None,
        "t/parse.sh": 11,
    }
    index = LogIndex(LOG.split("\n"))
    assert {test_id: index.find_failure(failed(test_id)) for test_id in expected} == expected


def test_a_full_log_gets_a_line_for_each_failure_that_it_has_lost():
    tests = [failed(f"t{number}") for number in range(600)]
    log = StreamExcerpt()
    for test in tests:
        log.add_line(f"FAIL: {test.id}\n" + "noise\n" * 1000)
    log_untold_failures(log, tests)
    index = LogIndex(log.get_text().split("\n"))
    assert [test.id for test in tests if index.find_failure(test) is None] == []
