def test_counter(cell):
    demo = cell.load("demo")
    # Unless it is told otherwise, ctypes takes every result for a C int.
    assert demo.counter_next(demo.counter_new()) == 1
