from ctypes import c_uint64

import pytest
from bindings import floats

Pair = c_uint64 * 2
ONES = 2**64 - 1


def block(kern, counter, key):
    kern.threefry(Pair(*counter), Pair(*key), out := Pair())
    return tuple(out)


def stream(kern, seed, first, n):
    kern.uniform(seed, first, n, out := floats([0] * n))
    return list(out)


# The known answers for threefry2x64 with 20 rounds, from D. E. Shaw Research's Random123.
@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [
        ((0, 0), (0, 0), (0xC2B6E3A8C2C69865, 0x6F81ED42F350084D)),
        ((ONES, ONES), (ONES, ONES), (0xE02CB7C4D95D277A, 0xD06633D0893B8B68)),
        (
            (0x243F6A8885A308D3, 0x13198A2E03707344),
            (0xA4093822299F31D0, 0x082EFA98EC4E6C89),
            (0x263C7D30BB0F0AF1, 0x56BE8361D3311526),
        ),
    ],
    ids=["zeros", "ones", "pi"],
)
def test_published_vectors(kern, counter, key, expected):
    assert block(kern, counter, key) == expected


@pytest.mark.parametrize("seed", [0, 2**32 + 5, ONES])
def test_all_64_bits_of_the_seed_and_the_position_count(kern, seed):
    words = block(kern, (2**39, 0), (seed, 0))
    assert stream(kern, seed, 2**40, 2) == [(word >> 40) / 2**24 for word in words]


def test_a_stream_can_be_entered_anywhere(kern, cell):
    assert stream(kern, cell.seed, 3, 6) == stream(kern, cell.seed, 0, 9)[3:]


def test_every_cell_draws_the_same_numbers(kern, cell):
    numbers = stream(kern, cell.seed, 0, 64)
    assert all(0 <= number < 1 for number in numbers)
    cell.agree("uniform stream", numbers)
