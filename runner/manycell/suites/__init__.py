"""Running a suite's tests.

`loop` lists, selects, runs and retries them, in the same way for every kind of suite. Each kind is
a `Harness` in a module of its own, which starts that kind's tool and reads its results.
"""
