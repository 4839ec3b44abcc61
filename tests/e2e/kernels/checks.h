// Each program here is correct CUDA. It prints each check that fails, and exits with their number.
#pragma once

#include <cuda_runtime.h>
#include <stdio.h>

static int failures;

#define EXPECT(...)                                                                                \
    do {                                                                                           \
        if (!(__VA_ARGS__)) {                                                                      \
            printf("%s:%d: not so: %s\n", __FILE__, __LINE__, #__VA_ARGS__);                       \
            failures++;                                                                            \
        }                                                                                          \
    } while (0)

// Wait for the kernels, and then check their result.
#define THEN(...)                                                                                  \
    do {                                                                                           \
        EXPECT(cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess);       \
        EXPECT(__VA_ARGS__);                                                                       \
    } while (0)

template <class T> T *make_zeros(size_t count) {
    T *values;
    cudaMallocManaged(&values, count * sizeof(T));
    cudaMemset(values, 0, count * sizeof(T));
    cudaDeviceSynchronize();
    return values;
}

template <class Work> __global__ void run_lambda(Work work) { work(); }
