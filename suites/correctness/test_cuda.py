import pytest
from bindings import floats, product

lengths = pytest.mark.parametrize("n", [0, 1, 257, 300_001])


def test_the_runtime_is_the_cells(cuda, cell):
    major, rest = divmod(cuda.runtime_version(), 1000)
    assert f"{major}.{rest // 10}" == cell.axes["cuda"]


@pytest.mark.gpu
@lengths
def test_axpy(cuda, integers, n):
    x = integers(n)
    y = integers(n)
    assert cuda.axpy(n, 5, floats(x), result := floats(y)) == 0
    assert list(result) == [y[i] + 5 * x[i] for i in range(n)]


@pytest.mark.gpu
@lengths
def test_sum(cuda, integers, n):
    x = integers(n)
    assert cuda.sum(n, floats(x), total := floats([-1])) == 0
    assert total[0] == sum(x)


@pytest.mark.gpu
@pytest.mark.parametrize(("m", "n", "k"), [(2, 3, 0), (16, 16, 16), (17, 35, 33)])
def test_gemm(cuda, integers, m, n, k):
    a = integers(m * k)
    b = integers(k * n)
    c = floats([-1] * (m * n))
    assert cuda.gemm(m, n, k, floats(a), floats(b), c) == 0
    assert list(c) == product(m, n, k, a, b)
