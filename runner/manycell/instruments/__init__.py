"""Tools that watch or change a cell's code. Each has a folder of its own.

`base` has the hooks, which are all that the pipeline and the suites know of an instrument.
"""
