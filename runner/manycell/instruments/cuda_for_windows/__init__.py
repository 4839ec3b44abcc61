"""CUDA in a clang-cl cell on Linux, where NVIDIA's nvcc cannot build for Windows.

clang makes the PTX and the host's code, the Linux toolkit's ptxas makes the machine code, and the
binaries link with NVIDIA's runtime for Windows. No kernel runs.
"""
