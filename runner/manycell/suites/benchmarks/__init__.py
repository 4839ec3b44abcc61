"""Benchmark suites with a `command`: one harness, and a module that reads each framework."""
