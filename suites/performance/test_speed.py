"""`bytes` and `flops` in extra_info become GB/s and GFLOP/s in the reports."""

import pytest
from bindings import floats

pytestmark = pytest.mark.benchmark(max_time=0.05)
N = 1 << 15
SIDE = 96


@pytest.fixture(scope="module")
def ones():
    return floats([1] * N)


def test_axpy(benchmark, path, ones):
    benchmark.extra_info["bytes"] = 12 * N
    benchmark(path.axpy, N, 1, ones, y := floats([0] * N))
    assert y[0] == y[N - 1] > 0


def test_dot(benchmark, path, ones):
    benchmark.extra_info["bytes"] = 8 * N
    assert benchmark(path.dot, N, ones, ones) == N


def test_sum(benchmark, path, ones):
    benchmark.extra_info["bytes"] = 4 * N
    assert benchmark(path.sum, N, ones) == N


def test_gemm(benchmark, path, ones):
    benchmark.extra_info["flops"] = 2 * SIDE**3
    benchmark(path.gemm, SIDE, SIDE, SIDE, ones, ones, c := floats([0] * SIDE**2))
    assert set(c) == {SIDE}


def test_uniform(benchmark, kern, cell):
    benchmark.extra_info["bytes"] = 4 * N
    benchmark(kern.uniform, cell.seed, 0, N, out := floats([0] * N))
    assert 0.45 < sum(out) / N < 0.55


@pytest.mark.gpu
def test_gemm_on_the_gpu_with_its_copies(benchmark, cuda, ones):
    benchmark.extra_info["flops"] = 2 * SIDE**3
    assert benchmark(cuda.gemm, SIDE, SIDE, SIDE, ones, ones, c := floats([0] * SIDE**2)) == 0
    assert set(c) == {SIDE}
