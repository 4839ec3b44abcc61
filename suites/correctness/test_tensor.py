import math
import struct
from ctypes import c_float, c_uint64, create_string_buffer

import pytest


def stored(shape, values):
    return struct.pack(f"<4sI{len(shape)}Q{len(values)}f", b"KTN1", len(shape), *shape, *values)


def new(kern, shape):
    return kern.tensor_new(len(shape), (c_uint64 * len(shape))(*shape))


def elements(kern, tensor):
    return (c_float * kern.tensor_count(tensor)).from_address(kern.tensor_data(tensor))


def save(kern, tensor):
    out = create_string_buffer(kern.tensor_save(tensor, None, 0))
    kern.tensor_save(tensor, out, len(out))
    return out.raw


@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 1), (2**40, 0)], ids=str)
def test_the_stored_form(kern, cell, integers, shape):
    values = [number / 4 for number in integers(math.prod(shape))]
    tensor = new(kern, shape)
    assert list(elements(kern, tensor)) == [0] * len(values)
    elements(kern, tensor)[:] = values
    assert save(kern, tensor) == stored(shape, values)
    cell.agree("stored tensor", save(kern, tensor))
    kern.tensor_free(tensor)


def test_loading(kern):
    data = stored((1, 3), [1.5, -math.inf, 2**-140])
    tensor = kern.tensor_load(data, len(data))
    assert [kern.tensor_extent(tensor, axis) for axis in range(kern.tensor_rank(tensor))] == [1, 3]
    assert list(elements(kern, tensor)) == [1.5, -math.inf, 2**-140]
    kern.tensor_free(tensor)


DAMAGED = {
    "empty": b"",
    "magic": b"KTN2" + stored((1,), [1])[4:],
    "short": stored((2,), [1]),
    "long": stored((1,), [1, 2]),
    "rank": stored((1,) * 9, [1]),
    "wraps at 32 bits": stored((2**32 + 1,), [1]),
    "wraps at 64 bits": stored((2**32, 2**32), []),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_damaged_data_is_refused(kern, damage):
    assert kern.tensor_load(DAMAGED[damage], len(DAMAGED[damage])) is None


def test_a_tensor_beyond_the_address_space_is_refused(kern):
    assert new(kern, (2**31, 2**31)) is None
