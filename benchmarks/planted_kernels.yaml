# Correct CUDA programs, each with one edit that plants a bug. planted_kernels.py runs them.
# A program is `kernel` and then `host`, which is the body of main and returns 0 if all is well.
# `bug` is [the correct text, the wrong text]. `blame` has the start of each line that may be named.
# The kernels and the labels are model-written.

- name: guard off by one
  kernel: |
    __global__ void scale(float *x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n)
            x[i] *= 2;
    }
  host: |
    float *x = upload<float>(1000, 1);
    scale<<<4, 256>>>(x, 1000);
    return download(x, 999) != 2;
  bug: ["i < n", "i <= n"]
  blame: ["x[i] *= 2"]

- name: stencil reads before the start
  kernel: |
    __global__ void difference(const int *in, int *out) {
        int i = threadIdx.x;
        int left = i > 0 ? in[i - 1] : 0;
        out[i] = in[i] - left;
    }
  host: |
    int *in = upload<int>(64, 3), *out = upload<int>(64, 0);
    difference<<<1, 64>>>(in, out);
    return download(out, 5) != 0;
  bug: ["i > 0 ?", "i >= 0 ?"]
  blame: ["int left"]

- name: allocation counts elements, not bytes
  kernel: |
    __global__ void number(double *out) {
        out[threadIdx.x] = threadIdx.x;
    }
  host: |
    double *out;
    cudaMalloc(&out, 32 * sizeof(double));
    number<<<1, 32>>>(out);
    return download(out, 2) != 2;
  bug: ["32 * sizeof(double)", "32"]
  blame: ["out[threadIdx.x]"]

- name: tile without room for its halo
  kernel: |
    __global__ void smooth(const int *in, int *out) {
        __shared__ int tile[64 + 2];
        tile[threadIdx.x + 1] = in[threadIdx.x];
        if (threadIdx.x < 2)
            tile[threadIdx.x * 65] = 0;
        __syncthreads();
        out[threadIdx.x] = tile[threadIdx.x] + tile[threadIdx.x + 2];
    }
  host: |
    int *in = upload<int>(64, 1), *out = upload<int>(64, 0);
    smooth<<<1, 64>>>(in, out);
    return download(out, 9) != 2;
  bug: ["tile[64 + 2]", "tile[64 + 1]"]
  blame: ["tile[threadIdx.x * 65]", "out[threadIdx.x]"]

- name: too little dynamic shared memory
  kernel: |
    __global__ void reverse(double *x) {
        extern __shared__ double staged[];
        staged[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
    }
  host: |
    double *x = upload<double>(64, 4);
    reverse<<<1, 64, 64 * sizeof(double)>>>(x);
    return download(x, 0) != 4;
  bug: ["64 * sizeof(double)>>>", "64 * sizeof(float)>>>"]
  blame: ["staged[threadIdx.x]"]

- name: local array too short
  kernel: |
    __global__ void count_digits(const int *in, int *out) {
        int counts[10] = {};
        for (int rest = in[threadIdx.x]; rest; rest /= 10)
            counts[rest % 10]++;
        out[threadIdx.x] = counts[1];
    }
  host: |
    int *in = upload<int>(8, 1911), *out = upload<int>(8, 0);
    count_digits<<<1, 8>>>(in, out);
    return download(out, 0) != 3;
  bug: ["counts[10]", "counts[9]"]
  blame: ["counts[rest % 10]"]

- name: scratch freed before its last use
  kernel: |
    __global__ void copy(const int *from, int *to) {
        to[threadIdx.x] = from[threadIdx.x];
    }
  host: |
    int *scratch = upload<int>(32, 7), *out = upload<int>(32, 0);
    copy<<<1, 32>>>(scratch, out); cudaFree(scratch);
    return download(out, 0) != 7;
  bug: ["copy<<<1, 32>>>(scratch, out); cudaFree(scratch);", "cudaFree(scratch); copy<<<1, 32>>>(scratch, out);"]
  blame: ["to[threadIdx.x]"]

- name: reduction without its barrier
  kernel: |
    __global__ void sum(const int *in, int *out) {
        __shared__ int parts[128];
        parts[threadIdx.x] = in[threadIdx.x];
        __syncthreads();
        for (int half = 64; half; half /= 2) {
            if (threadIdx.x < half)
                parts[threadIdx.x] += parts[threadIdx.x + half];
            __syncthreads(); // each step
        }
        if (threadIdx.x == 0)
            *out = parts[0];
    }
  host: |
    int *in = upload<int>(128, 1), *out = upload<int>(1, 0);
    sum<<<1, 128>>>(in, out);
    return download(out, 0) != 128;
  bug: ["__syncthreads(); // each step", ""]
  blame: ["parts[threadIdx.x] +="]

- name: tile overwritten while it is read
  kernel: |
    __global__ void total(const int *in, int *out) {
        __shared__ int tile[64];
        int sum = 0;
        for (int start = 0; start < 256; start += 64) {
            tile[threadIdx.x] = in[start + threadIdx.x] + start;
            __syncthreads();
            for (int k = 0; k < 64; k++)
                sum += tile[k];
            __syncthreads(); // before the next tile
        }
        out[threadIdx.x] = sum;
    }
  host: |
    int *in = upload<int>(256, 0), *out = upload<int>(64, 0);
    total<<<1, 64>>>(in, out);
    return download(out, 0) != 64 * (64 + 128 + 192);
  bug: ["__syncthreads(); // before the next tile", ""]
  blame: ["tile[threadIdx.x] =", "sum += tile[k]"]

- name: histogram without atomics
  kernel: |
    __global__ void histogram(const int *in, int *bins) {
        atomicAdd(&bins[in[blockIdx.x * blockDim.x + threadIdx.x]], 1);
    }
  host: |
    int *in = upload<int>(256, 2), *bins = upload<int>(4, 0);
    histogram<<<2, 128>>>(in, bins);
    return download(bins, 2) != 256;
  bug: ["atomicAdd(&bins[in[blockIdx.x * blockDim.x + threadIdx.x]], 1)", "bins[in[blockIdx.x * blockDim.x + threadIdx.x]]++"]
  blame: ["bins[in["]

- name: shared counters read too early
  kernel: |
    __global__ void count(int *out) {
        __shared__ int total;
        if (threadIdx.x == 0)
            total = 0;
        __syncthreads();
        atomicAdd(&total, 1);
        __syncthreads(); // all have added
        if (threadIdx.x == blockDim.x - 1)
            *out = total;
    }
  host: |
    int *out = upload<int>(1, 0);
    count<<<1, 96>>>(out);
    return download(out, 0) < 1;
  bug: ["__syncthreads(); // all have added", ""]
  blame: ["*out = total", "atomicAdd(&total"]

- name: a block reads what another writes
  kernel: |
    __global__ void shift(const int *in, int *out) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        int next = in[(i + 32) % 128];
        out[i] = next + 1;
    }
  host: |
    int *in = upload<int>(128, 0), *out = upload<int>(128, 0);
    shift<<<4, 32>>>(in, out);
    return download(out, 0) != 1;
  bug: ["(in, out);", "(out, out);"]
  blame: ["int next", "out[i] ="]

- name: barrier under a condition
  kernel: |
    __global__ void rotate(int *x, int n) {
        __shared__ int staged[64];
        if (threadIdx.x < n)
            staged[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = staged[(threadIdx.x + 1) % n];
    }
  host: |
    int *x = upload<int>(64, 5);
    rotate<<<1, 64>>>(x, 40);
    return download(x, 0) != 5;
  bug: ["    __syncthreads();", "    if (threadIdx.x < n) __syncthreads();"]
  blame: ["if (threadIdx.x < n) __sync"]

- name: barrier in a loop of unequal length
  kernel: |
    __global__ void stride(int *x, int n) {
        for (int start = 0, i = threadIdx.x; start < n; start += 64, i += 64) {
            if (i < n)
                x[i]++;
            __syncthreads();
        }
    }
  host: |
    int *x = upload<int>(100, 0);
    stride<<<1, 64>>>(x, 100);
    return download(x, 99) != 1;
  bug: ["start < n", "i < n"]
  blame: ["__syncthreads"]

- name: shuffle with absent lanes in its mask
  kernel: |
    __global__ void share(int *x) {
        int value = x[threadIdx.x];
        if (threadIdx.x < 8)
            value += __shfl_xor_sync(0xff, value, 1);
        __syncthreads();
        x[threadIdx.x] = value;
    }
  host: |
    int *x = upload<int>(32, 1);
    share<<<1, 32>>>(x);
    return download(x, 0) != 2;
  bug: ["0xff,", "0xffffffff,"]
  blame: ["value += __shfl"]

- name: host pointer inside a struct
  kernel: |
    struct Table { const int *values; };
    __global__ void look_up(Table table, int *out) {
        *out = table.values[1];
    }
  host: |
    int on_host[2] = {6, 6}, *on_device = upload<int>(2, 6), *out = upload<int>(1, 0);
    look_up<<<1, 1>>>(Table{on_device}, out);
    return download(out, 0) != on_host[0];
  bug: ["Table{on_device}", "Table{on_host}"]
  blame: ["*out = table"]

- name: result read without a copy
  kernel: |
    __global__ void answer(int *out) {
        *out = 42;
    }
  host: |
    int *out = upload<int>(1, 0);
    answer<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    return download(out, 0) != 42;
  bug: ["return download(out, 0)", "return out[0]"]
  blame: ["return out[0]"]

- name: accumulator never cleared
  kernel: |
    __global__ void add_up(float *total) {
        atomicAdd(total, 1.0f);
    }
  host: |
    float *total;
    cudaMalloc(&total, sizeof(float));
    cudaMemset(total, 0, sizeof(float));
    add_up<<<2, 32>>>(total);
    return download(total, 0) != 64;
  bug: ["cudaMemset(total, 0, sizeof(float));", ""]
  blame: ["atomicAdd(total"]

- name: last block's padding left unset
  kernel: |
    __global__ void largest(const int *in, int n, int *out) {
        __shared__ unsigned staged[64];
        if (threadIdx.x < n) staged[threadIdx.x] = in[threadIdx.x]; else staged[threadIdx.x] = 0;
        __syncthreads();
        atomicMax((unsigned *)out, staged[threadIdx.x]);
    }
  host: |
    int *in = upload<int>(50, 9), *out = upload<int>(1, 0);
    largest<<<1, 64>>>(in, 50, out);
    return download(out, 0) != 9;
  bug: [" else staged[threadIdx.x] = 0;", ""]
  blame: ["atomicMax("]

- name: vector load at an odd offset
  kernel: |
    __global__ void add_four(const float *x, float *out) {
        float4 four = *reinterpret_cast<const float4 *>(x);
        *out = four.x + four.y + four.z + four.w;
    }
  host: |
    float *x = upload<float>(16, 1), *out = upload<float>(1, 0);
    add_four<<<1, 1>>>(x + 4, out);
    return download(out, 0) != 4;
  bug: ["x + 4, out", "x + 3, out"]
  blame: ["float4 four"]
