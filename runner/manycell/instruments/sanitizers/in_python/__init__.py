"""The sanitizers' part inside a cell's Python. It needs only Python 3.8 and pytest."""
