from ctypes import c_int64


def test_multiply(cell):
    multiply = cell.load("products").multiply
    multiply.restype, multiply.argtypes = c_int64, [c_int64, c_int64]
    assert multiply(2**20, 2**20) == 2**40
