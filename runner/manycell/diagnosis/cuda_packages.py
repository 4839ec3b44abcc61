"""Which of conda-forge's packages has a header or a library of CUDA's that a bare toolkit lacks."""

import re

# Each pattern is for the start of a header's path, or of a library's name.
_PACKAGES = {
    r"cublas|nvblas": "libcublas-dev",
    r"cufft|cudalibxt": "libcufft-dev",
    r"curand": "libcurand-dev",
    r"cusolver": "libcusolver-dev",
    r"cusparse(?!Lt)": "libcusparse-dev",
    r"cufile": "libcufile-dev",
    r"cudnn": "libcudnn-dev",
    r"cudss": "libcudss-dev",
    r"cutensor": "cutensor",
    r"cupti|nvperf": "cuda-cupti-dev",
    r"cuda_profiler_api|cudaProfiler": "cuda-profiler-api",
    r"nccl": "nccl",
    r"npp(?:[cis.]|def)": "libnpp-dev",
    r"nvjpeg(?!2k)": "libnvjpeg-dev",
    r"nvJitLink": "libnvjitlink-dev",
    r"nv[Ff]atbin": "libnvfatbin-dev",
    r"nvml|nvidia-ml": "cuda-nvml-dev",
    r"nvrtc": "cuda-nvrtc-dev",
    r"nvtx3|nvToolsExt": "cuda-nvtx-dev",
}


def find_cuda_package(name: str) -> str | None:
    """Return the package for a name such as "cublas_v2.h", "cufft" or "CUDA::cufft"."""
    bare_name = name.removeprefix("CUDA::").removeprefix("lib")
    for pattern, package in _PACKAGES.items():
        if re.match(pattern, bare_name):
            return package
    return None
