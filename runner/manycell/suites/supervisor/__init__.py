"""Watching pytest from outside its process, so that a crash or a hang costs only its own test.

`attempt` follows one start of pytest through the plugin's journals, and `records` turns the events
into test records. `suites/pytest.py` starts pytest again until every test has a result.
"""
