"""Comparing the traces of a failing and a passing run, back to the line where they part."""
