"""The pytest plugin. It is copied into each cell, and needs only Python 3.8 and pytest."""
