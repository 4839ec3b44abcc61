from ctypes import c_float


def test_half(cell):
    half = cell.load("demo").half
    half.restype = c_float
    assert half(c_float(3)) == 1.5
