"""A cell's Python, its virtualenv and its packages."""
