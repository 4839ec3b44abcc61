"""Building a cell with one more flag, to see whether that cures a failure."""
