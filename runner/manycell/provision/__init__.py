"""The download cache and the lock: conda-forge, PyPI, Debian."""
