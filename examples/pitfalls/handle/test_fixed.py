from ctypes import c_void_p


def test_counter(cell):
    demo = cell.load("demo")
    demo.counter_new.restype = c_void_p
    demo.counter_next.argtypes = [c_void_p]
    assert demo.counter_next(demo.counter_new()) == 1
