"""Knowing whether any of a cell's code has run, where a make target does not say what it does.

`instrument` has the driver link marker.c into each program and shared library. As such a binary
starts or is loaded, that code makes a folder. `manycell.suites.run_marker` looks for the folder.
"""
