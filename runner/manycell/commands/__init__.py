"""The commands, each in a module of its own name.

A command's `main` takes an `Invocation` and, if the command has options, a Struct with a field for
each. It returns the exit code, or None for success. `manycell.cli` declares the options and their
help, and fills the Struct.

The modules `invocation`, `planning` and `reporting` are no commands, but hold what several share.
"""
