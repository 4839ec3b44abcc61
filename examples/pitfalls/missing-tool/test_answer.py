def test_answer(cell):
    assert cell.load("demo").answer() == 42
