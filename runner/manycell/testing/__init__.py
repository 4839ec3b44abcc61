"""Running suites from outside: pytest and its supervisor, ctest, and plain commands."""
