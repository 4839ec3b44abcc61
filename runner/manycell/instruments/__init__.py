"""Tools that watch a cell's code. Each has a folder, and `base` has the hooks that they share."""
