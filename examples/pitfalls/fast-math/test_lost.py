from ctypes import c_double


def test_what_rounding_loses(cell):
    lost = cell.load("demo").lost
    lost.restype = c_double
    assert lost(c_double(1e20), c_double(1)) == 1
