"""Automake's tests. One `make check` runs them all, in the project's own order.

`listing` asks the Makefiles for their tests. `hooks` makes each test announce its start, so that
`follower` can give it a time limit and an output of its own. `results` reads each verdict, and
`make_errors` tells a failed test from a failed rule. `harness` puts these together.
"""
