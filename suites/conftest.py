import random

import pytest
from bindings import CPU, CUDA, Library


@pytest.fixture(scope="session")
def kern(cell):
    return Library(cell.load("kern"), "kern_", CPU)


@pytest.fixture(scope="session")
def cuda(cell):
    if cell.axes["cuda"] == "none":
        pytest.skip("this cell has no CUDA")
    return Library(cell.load("kern_cuda"), "kern_cuda_", CUDA)


@pytest.fixture(params=["scalar", "sse2", "avx2", "neon"])
def path(request, kern):
    """The library, set to each of its implementations in turn."""
    if not kern.use_path(request.param.encode()):
        pytest.skip(f"this CPU has no {request.param}")
    yield kern
    kern.use_path(None)


@pytest.fixture
def integers(cell):
    """Small whole numbers. Their sums and products are exact as floats, in any order."""
    generator = random.Random(cell.seed)
    return lambda count: [generator.randint(-8, 8) for _ in range(count)]
