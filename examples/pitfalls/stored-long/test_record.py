from ctypes import create_string_buffer


def test_the_stored_bytes(cell):
    size = cell.load("demo").store(258, record := create_string_buffer(8))
    cell.agree("record", record.raw[:size])
