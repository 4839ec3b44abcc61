"""The formatting of numbers and lists for use in sentences."""

from collections.abc import Sequence

_KILOBYTE = 1000
_MEGABYTE = 1000 * _KILOBYTE
_SECONDS_BY_UNIT = {"s": 1, "ms": 1e-3, "us": 1e-6}


def format_count(number: int, noun: str) -> str:
    """Return a count with its noun, such as "1 file" or "2,000 files"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def format_size(size: int) -> str:
    """Return a number of bytes as "12 MB", or as "340 kB" if it is less than a megabyte."""
    if size >= _MEGABYTE:
        return f"{size / _MEGABYTE:,.0f} MB"
    return f"{size / _KILOBYTE:,.0f} kB"


def format_number(number: float) -> str:
    """Return a number as "1,234,567", or with three digits as "0.0125" if it is small."""
    if abs(number) >= 100:
        return f"{number:,.0f}"
    return f"{number:.3g}"


def format_duration(seconds: float) -> str:
    """Return a time with three digits, in the largest unit in which it is at least 1."""
    rounded = float(f"{seconds:.3g}")
    for unit, unit_seconds in _SECONDS_BY_UNIT.items():
        if rounded >= unit_seconds:
            return f"{format_number(rounded / unit_seconds)} {unit}"
    return f"{format_number(rounded * 1e9)} ns"


def abbreviate_list(names: Sequence[str], most: int = 6) -> str:
    """Join the first `most` names with commas and count the rest, as in "a, b and 3 more"."""
    listed = ", ".join(names[:most])
    if len(names) <= most:
        return listed
    return f"{listed} and {len(names) - most:,} more"
