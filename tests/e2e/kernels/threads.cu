#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>

#include "checks.h"

namespace cg = cooperative_groups;

__global__ void return_early(int *out, int count) {
    __shared__ int values[64];
    if (threadIdx.x >= count)
        return;
    values[threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 0)
        out[0] = values[count - 1];
}

__global__ void return_early_with_work(int *out) {
    if (threadIdx.x % 2) {
        atomicAdd(out, 1);
        return;
    }
    __syncthreads();
    atomicAdd(out, 100);
}

#define LEAVE_IF(condition) do { if (condition) return; } while (0)

__global__ void return_from_loop(int *out) {
    for (int count = 64;; count /= 2) {
        if (threadIdx.x >= count)
            return;
        atomicAdd(out, 1);
        __syncthreads();
    }
}

__global__ void return_from_else() {
    if (threadIdx.x < 32) {
        __syncthreads();
    } else {
        return;
    }
}

__global__ void return_from_switch_and_macro() {
    switch (threadIdx.x / 32) {
    case 0:
        LEAVE_IF(threadIdx.x > 7);
        __syncthreads();
        break;
    default:
        return;
    }
}

__device__ bool wait_if_low() {
    if (threadIdx.x >= 32)
        return false;
    __syncthreads();
    return true;
}

__global__ void return_from_helper() { wait_if_low(); }

// Before __syncwarp, this was the usual end of a reduction.
__global__ void sum_in_lockstep(int *out) {
    __shared__ volatile int parts[64];
    parts[threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x < 32)
        for (int distance = 32; distance; distance /= 2)
            parts[threadIdx.x] += parts[threadIdx.x + distance];
    if (threadIdx.x == 0)
        out[0] = parts[0];
}

__global__ void exchange_in_warp(int *out) {
    __shared__ int values[64];
    values[threadIdx.x] = threadIdx.x;
    __syncwarp();
    out[threadIdx.x] = values[threadIdx.x ^ 31];
}

__global__ void sum_in_part_of_warp(int *out) {
    int sum = 1;
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x == 0)
        out[0] = sum;
}

__global__ void count_under_lock(int *lock, int *count) {
    while (atomicCAS(lock, 0, 1)) {
    }
    __threadfence();
    *count += 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void sum_in_last_block(int *parts, unsigned *finished, int *total) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = blockIdx.x;
        __threadfence();
        is_last = atomicInc(finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last)
        atomicAdd(total, parts[threadIdx.x]);
}

__global__ void raise_flag(int *flag) { *flag = 1; }

__global__ void multiply_by_compare(int *product) {
    int old = *product, assumed;
    do {
        assumed = old;
        old = atomicCAS(product, assumed, assumed * 2);
    } while (old != assumed);
}

__global__ void pass_between_warps(int *out) {
    __shared__ int message;
    if (threadIdx.x < 32) {
        if (threadIdx.x == 5)
            message = 9;
        asm volatile("bar.arrive 1, 64;" : : : "memory");
    } else {
        asm volatile("bar.sync 1, 64;" : : : "memory");
        atomicAdd(out, message);
    }
}

__global__ void wait_for_other_block(int *flag, int *data, int *out) {
    cuda::atomic_ref<int, cuda::thread_scope_device> signal(*flag);
    if (blockIdx.x == 1) {
        *data = 33;
        signal.store(1, cuda::memory_order_release);
        return;
    }
    while (!signal.load(cuda::memory_order_acquire)) {
    }
    *out = *data + signal.fetch_add(1);
}

__global__ void rotate_over_grid(int *values, int *out) {
    const cg::grid_group grid = cg::this_grid();
    values[grid.thread_rank()] = grid.thread_rank();
    grid.sync();
    out[grid.thread_rank()] = values[(grid.thread_rank() + 40) % grid.size()];
}

__global__ void use_groups(const int *in, int *out) {
    __shared__ int staged[128];
    __shared__ cg::block_tile_memory<128> scratch;
    const cg::thread_block block = cg::this_thread_block(scratch);
    cg::memcpy_async(block, staged, in, sizeof staged);
    cg::wait(block);
    const int value = staged[127 - threadIdx.x];
    const int total = cg::reduce(cg::tiled_partition<64>(block), value, cg::plus<int>());
    const auto warp = cg::tiled_partition<32>(block);
    const int before = cg::exclusive_scan(warp, 1);
    const int alike = cg::labeled_partition(warp, int(threadIdx.x % 4)).size();
    int are_equal;
    __match_all_sync(~0u, blockIdx.x, &are_equal);
    out[threadIdx.x] = total + 10000 * before + 1000000 * alike * are_equal;
}

__global__ void use_wide_atomics(long long *wide, unsigned *wrapping, unsigned short *narrow) {
    atomicMin(wide, -(long long)threadIdx.x);
    atomicMax_block((unsigned long long *)wide + 1, ~0ull - threadIdx.x);
    atomicAdd_system((unsigned long long *)wide + 2, 1ull << 33);
    atomicDec(wrapping, 9);
    atomicCAS(narrow, (unsigned short)0, (unsigned short)7);
}

int main() {
    int *out = make_zeros<int>(128);
    return_early<<<1, 64>>>(out, 40);
    THEN(out[0] == 39);

    out[0] = 0;
    return_early_with_work<<<1, 64>>>(out);
    THEN(out[0] == 3232);

    out[0] = 0;
    return_from_loop<<<1, 64>>>(out);
    return_from_else<<<1, 64>>>();
    return_from_switch_and_macro<<<1, 64>>>();
    return_from_helper<<<1, 64>>>();
    THEN(out[0] == 127);

    sum_in_lockstep<<<1, 64>>>(out);
    THEN(out[0] == 2016);

    exchange_in_warp<<<1, 64>>>(out);
    THEN(out[0] == 31 && out[33] == 62);

    sum_in_part_of_warp<<<1, 8>>>(out);
    THEN(out[0] == 8);

    int *state = make_zeros<int>(8);
    count_under_lock<<<4, 64>>>(state, state + 1);
    THEN(state[1] == 256);

    sum_in_last_block<<<32, 32>>>(out, (unsigned *)state + 2, state + 3);
    THEN(state[3] == 496);

    raise_flag<<<4, 64>>>(state + 4);
    multiply_by_compare<<<2, 8>>>(state + 4);
    THEN(state[4] == 1 << 16);

    pass_between_warps<<<1, 64>>>(state + 5);
    THEN(state[5] == 9 * 32);

    wait_for_other_block<<<2, 1>>>(state + 6, state + 7, out);
    THEN(out[0] == 34);

    int *values = make_zeros<int>(128);
    void *arguments[] = {&values, &out};
    EXPECT(cudaLaunchCooperativeKernel((void *)rotate_over_grid, 4, 32, arguments) == cudaSuccess);
    THEN(out[0] == 40 && out[127] == 39);

    use_groups<<<1, 128>>>(values, out);
    THEN(out[3] == 6112 + 30000 + 8000000 && out[127] == 2016 + 310000 + 8000000);

    long long *wide = make_zeros<long long>(3);
    unsigned *wrapping = make_zeros<unsigned>(1);
    unsigned short *narrow = make_zeros<unsigned short>(2);
    use_wide_atomics<<<1, 32>>>(wide, wrapping, narrow);
    THEN(wide[0] == -31 && wide[1] == -1 && wide[2] == 1ll << 38 && *wrapping == 8 && *narrow == 7);
    return failures;
}
