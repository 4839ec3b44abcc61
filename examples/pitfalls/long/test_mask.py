def test_mask(cell):
    assert cell.load("demo").is_below_mask(7)
