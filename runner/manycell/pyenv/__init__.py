"""A cell's Python environment: the interpreter, its virtualenv and the packages in that."""
