"""The one program behind a cell's cc, c++, ar and strip. nvcc calls it as its host compiler.

`installation` writes a folder with a stub for each tool, and that folder comes first on PATH. A
stub starts `main`, which reads the command line, applies the cell's changes, logs what is compiled,
and runs the real tool.

All other modules here run at each call of a compiler. Importing `typing` or `re` would double that
cost, so they use neither, and import any module beyond `os` and `sys` only where it is needed.
"""
