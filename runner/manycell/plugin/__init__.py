"""The pytest plugin. It is copied into each cell, and needs only Python 3.8 and pytest.

`hooks` is what pytest loads. `protocol` has the orders that the plugin gets from the supervisor,
and the events that it writes back into its journal.
"""
