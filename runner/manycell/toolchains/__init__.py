"""Finding or fetching a cell's compilers: one module for each compiler family, and CUDA.

`choice` picks a `Toolchain` for a cell and fetches nothing. Its `prepare` method then fetches what
is missing, and returns the `Compilers` that a build calls.
"""
