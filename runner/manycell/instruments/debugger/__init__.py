"""Bringing one test under gdb, for `manycell debug`.

`instrument` builds the cell so that each program notes how it was started. `starts` runs the test
once and reads that note, and `session` starts the program again in the same way, under gdb.
"""
