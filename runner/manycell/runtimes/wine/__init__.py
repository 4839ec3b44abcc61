"""Windows programs under Wine, with a prefix for each cell."""
