from ctypes import c_int64


def test_gap(cell):
    gap = cell.load("gaps").gap
    gap.restype, gap.argtypes = c_int64, [c_int64, c_int64]
    assert gap(-(2**40), 1) == 2**40 + 1
