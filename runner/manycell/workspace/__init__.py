"""One scan of the project for each run, and each cell's copy of what it found.

`root` and `scan` make a `Snapshot` of the user's files. `copy` keeps a cell's folder in line with
it, and `folders` translates between the paths of the two.
"""
