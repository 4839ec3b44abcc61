"""The axes' values, and which combinations can exist. Pure data."""
