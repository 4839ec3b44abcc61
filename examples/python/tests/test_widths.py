import struct

import widths


def test_the_extension_and_python_agree_on_long():
    assert widths.long_bits() == 8 * struct.calcsize("l")
