import pytest

from manycell.model.results import Test
from manycell.pipeline.ports import PortWatch


@pytest.mark.parametrize(
    ("outcome", "output", "is_met"),
    [
        ("failed", "bind: Address already in use", True),
        ("failed", "bind: Address in use", True),
        ("error", "OSError: [WinError 10048] Only one usage", True),
        ("failed", "listen EADDRINUSE", True),
        ("failed", "bind() failed", True),
        ("skipped", "port 8080 is in use", True),
        ("passed", "server: Address already in use", True),
        ("passed", "ok 3 - bind gives EADDRINUSE", False),
        ("failed", "expected 98, got 100480", False),
    ],
)
def test_a_used_port_is_known_by_the_tests_words(outcome, output, is_met):
    watch = PortWatch()
    watch.search_tests([Test("s", "t", outcome, 0, "", output=output)])
    assert watch.has_met_used_port("") == is_met
