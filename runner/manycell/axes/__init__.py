"""One module for each axis. `registry` lists them, and `cell` combines their values."""
