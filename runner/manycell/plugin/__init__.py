"""The pytest plugin. It is copied into each cell, and needs only Python 3.8 and pytest.

`hooks` is what pytest loads. The plugin talks to the supervisor (suites/supervisor), which watches
pytest from outside. `protocol` has the orders that the plugin gets from the supervisor, and the
events that the plugin writes back into a file, its "journal".
"""
