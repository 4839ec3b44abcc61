"""What the pytest plugin and `pytest_follower` tell each other."""

LEAK_CHECKS_VARIABLE = "MANYCELL_LEAK_CHECKS"
"""The variable that says when to look for leaks. It is empty for never."""
AROUND_SESSION = "around the session"
AFTER_EACH_TEST = "after each test"

# Why the plugin has paused.
LEAKS_BEFORE_TESTS = "leaks before the tests"
LEAKS_AFTER_TEST = "leaks after a test"
LEAKS_AFTER_SESSION = "leaks after the session"
