from fractions import Fraction
from math import inf, isnan, nan

import pytest
from bindings import floats, product

# A length, and how far the data is shifted: around the widths of the vector registers.
shapes = pytest.mark.parametrize(("n", "shift"), [(0, 0), (3, 0), (8, 0), (17, 1), (1003, 3)])


@shapes
def test_axpy(path, integers, n, shift):
    x = integers(n)
    y = integers(n + 1)
    result = floats(y, shift)
    path.axpy(n, -3, floats(x, shift), result)
    assert list(result) == [y[i] - 3 * x[i] for i in range(n)] + y[n:]


@shapes
def test_dot(path, integers, n, shift):
    x = integers(n)
    y = integers(n)
    assert path.dot(n, floats(x, shift), floats(y)) == sum(x[i] * y[i] for i in range(n))


@shapes
def test_sum(path, integers, n, shift):
    x = integers(n)
    assert path.sum(n, floats([*x, 1000], shift)) == sum(x)


def test_dot_rounds_no_more_than_theory_allows(path, cell):
    x = floats([0] * 501)
    path.uniform(cell.seed, 0, len(x), x)
    exact = sum(Fraction(value) ** 2 for value in x)
    assert abs(Fraction(path.dot(len(x), x, x)) - exact) <= exact * len(x) / 2**24


def test_nan_spreads_from_every_position(path):
    for position in range(11):
        x = floats(nan if i == position else 1 for i in range(11))
        y = floats([1] * 11)
        assert isnan(path.sum(11, x))
        assert isnan(path.dot(11, x, y))
        path.axpy(11, 0, x, y)
        assert [i for i in range(11) if isnan(y[i])] == [position]


@pytest.mark.parametrize(
    ("x", "expected"),
    [([], -1), ([0], 0), ([1, -5, 3], 1), ([2, -2, 2], 0), ([1, -inf], 1), ([inf, nan, nan], 1)],
    ids=["empty", "zero", "negative", "tie", "infinity", "nan"],
)
def test_isamax(kern, x, expected):
    assert kern.isamax(len(x), floats(x)) == expected


@pytest.mark.parametrize(("m", "n", "k"), [(0, 3, 2), (2, 3, 0), (5, 7, 3), (2, 259, 67)])
def test_gemm(path, integers, m, n, k):
    a = integers(m * k)
    b = integers(k * n)
    c = floats([nan] * (m * n), 1)
    path.gemm(m, n, k, floats(a), floats(b, 1), c)
    assert list(c) == product(m, n, k, a, b)
