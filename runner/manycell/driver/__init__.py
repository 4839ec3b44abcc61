"""The one program behind a cell's cc, c++, nvcc, ld and strip.

`installation` writes a folder with a stub for each tool, and that folder comes first on PATH. A
stub starts `main`, which reads the command line, applies the cell's changes, logs what is compiled,
and runs the real tool. What the driver knows about its cell, its "orders", is in `orders`.

Every module but `installation` can be imported at each call of a compiler. Importing `typing` or
`re` would double the cost of a call, so they use neither, and import other modules only if needed.
"""
