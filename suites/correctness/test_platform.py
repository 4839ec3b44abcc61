"""The built code says what it is, and that must be what the cell claims."""

import sys


def test_pointer_size(kern, cell):
    assert kern.pointer_bits() == int(cell.axes["bits"])


def test_byte_order(kern, cell):
    expected = "big" if cell.axes["arch"] == "s390x" else "little"
    assert kern.byte_order().decode() == sys.byteorder == expected


def test_compiler(kern, cell):
    wanted = cell.axes["compiler"]
    assert kern.compiler().decode().startswith("msvc" if "msvc" in wanted else wanted)


def test_an_old_cpu_gets_an_old_path(kern, cell):
    usable = {b"scalar", b"sse2", b"avx2", b"neon"}
    assert kern.path() in ({b"sse2"} if cell.axes.get("cpu") == "Nehalem" else usable)
    assert not kern.use_path(b"no such path")
