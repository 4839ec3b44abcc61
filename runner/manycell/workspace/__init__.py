"""The scan of the user's project, and each cell's private copy of what the scan found.

- `root` and `scan` walk through the user's files once in each run, and make a `Snapshot`.
- `copy` keeps a cell's copy in line with the snapshot, and resets it between test suites.
- `folders` translates between the user's paths and the paths in the copy.

Files are identified by relative names with forward slashes, of which there are two kinds. A
*snapshot name*, such as `lib/a.c`, is relative to the snapshot's top folder. A *checkpoint name*,
such as `src/_/demo/lib/a.c`, is relative to the cell's own folder, and can also name a file that
the build has made.
"""
