"""One module for each build system."""
