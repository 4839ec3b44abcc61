"""The build systems, each in a module of its own, and what they share.

`systems` detects a project's build system, and `base` has the interface that each one implements.
"""
