#include <cuda_runtime.h>

#include "kern.h"

namespace {

constexpr unsigned THREADS = 256, MOST_BLOCKS = 1024, TILE = 16;

// The device memory of one call. After the first error it does nothing more, and keeps that error.
class Call {
  public:
    ~Call() {
        while (count_)
            cudaFree(buffers_[--count_]);
    }

    bool ok() const { return status_ == cudaSuccess; }

    float *buffer(size_t n, const float *from) {
        void *memory = nullptr;
        if (ok() && (status_ = cudaMalloc(&memory, (n + 1) * sizeof(float))) == cudaSuccess)
            buffers_[count_++] = memory;
        if (ok() && from)
            status_ = cudaMemcpy(memory, from, n * sizeof(float), cudaMemcpyHostToDevice);
        return static_cast<float *>(memory);
    }

    int finish(size_t n, const float *result, float *to) {
        if (ok())
            status_ = cudaGetLastError();
        if (ok())
            status_ = cudaMemcpy(to, result, n * sizeof(float), cudaMemcpyDeviceToHost);
        return status_;
    }

  private:
    cudaError_t status_ = cudaSuccess;
    void *buffers_[3] = {};
    int count_ = 0;
};

unsigned blocks_for(size_t n, unsigned each) {
    return n / each < MOST_BLOCKS ? unsigned(n / each) + 1 : MOST_BLOCKS;
}

__global__ void axpy(size_t n, float a, const float *x, float *y) {
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS)
        y[i] += a * x[i];
}

// One sum for each block. A second launch with one block adds those, in a fixed order.
__global__ void sum(size_t n, const float *x, float *totals) {
    __shared__ float parts[THREADS];
    float own = 0;
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS)
        own += x[i];
    parts[threadIdx.x] = own;
    for (unsigned half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            parts[threadIdx.x] += parts[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        totals[blockIdx.x] = parts[0];
}

__global__ void gemm(size_t m, size_t n, size_t k, const float *a, const float *b, float *c) {
    __shared__ float from_a[TILE][TILE], from_b[TILE][TILE];
    const unsigned down = threadIdx.y, across = threadIdx.x;
    for (size_t top = blockIdx.y * TILE; top < m; top += gridDim.y * TILE)
        for (size_t left = blockIdx.x * TILE; left < n; left += gridDim.x * TILE) {
            const size_t row = top + down, column = left + across;
            float total = 0;
            for (size_t p = 0; p < k; p += TILE) {
                from_a[down][across] = row < m && p + across < k ? a[row * k + p + across] : 0;
                from_b[down][across] = column < n && p + down < k ? b[(p + down) * n + column] : 0;
                __syncthreads();
                for (unsigned q = 0; q < TILE; q++)
                    total += from_a[down][q] * from_b[q][across];
                __syncthreads();
            }
            if (row < m && column < n)
                c[row * n + column] = total;
        }
}

} // namespace

int kern_cuda_runtime_version(void) {
    int version = 0;
    // Without a driver, CUDA 13's runtime for Windows answers nothing at all.
    if (cudaRuntimeGetVersion(&version) == cudaErrorNotSupported)
        return CUDART_VERSION;
    return version;
}

int kern_cuda_axpy(size_t n, float a, const float *x, float *y) {
    Call call;
    float *device_x = call.buffer(n, x), *device_y = call.buffer(n, y);
    if (call.ok())
        axpy<<<blocks_for(n, THREADS), THREADS>>>(n, a, device_x, device_y);
    return call.finish(n, device_y, y);
}

int kern_cuda_sum(size_t n, const float *x, float *total) {
    Call call;
    const unsigned blocks = blocks_for(n, THREADS);
    float *device_x = call.buffer(n, x), *totals = call.buffer(blocks, nullptr);
    float *result = call.buffer(1, nullptr);
    if (call.ok()) {
        sum<<<blocks, THREADS>>>(n, device_x, totals);
        sum<<<1, THREADS>>>(blocks, totals, result);
    }
    return call.finish(1, result, total);
}

int kern_cuda_gemm(size_t m, size_t n, size_t k, const float *a, const float *b, float *c) {
    Call call;
    float *device_a = call.buffer(m * k, a), *device_b = call.buffer(k * n, b);
    float *device_c = call.buffer(m * n, nullptr);
    const dim3 grid(blocks_for(n, TILE), blocks_for(m, TILE)), block(TILE, TILE);
    if (call.ok())
        gemm<<<grid, block>>>(m, n, k, device_a, device_b, device_c);
    return call.finish(m * n, device_c, c);
}
