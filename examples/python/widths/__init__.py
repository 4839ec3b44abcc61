from widths._native import long_bits

__all__ = ["long_bits"]
