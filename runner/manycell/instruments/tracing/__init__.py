"""Making a program write down each value that it computes. clang's IR is rewritten for that.

These modules run at each compile of a traced build, so they import only the standard library.
"""

CLANG = "clang-19"
"""The IR's text changes between versions."""
