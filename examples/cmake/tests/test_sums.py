from ctypes import c_int64


def test_add(cell):
    add = cell.load("sums").add
    add.restype, add.argtypes = c_int64, [c_int64, c_int64]
    assert add(2**40, 2) == 2**40 + 2
