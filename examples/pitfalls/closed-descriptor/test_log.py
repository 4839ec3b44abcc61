def test_a_log_that_was_never_opened(cell):
    assert not cell.load("demo").close_log(99)
