from ctypes import c_char_p


def test_version(cell):
    version = cell.load("demo").version
    version.restype = c_char_p
    assert version() == b"1.2.3"
