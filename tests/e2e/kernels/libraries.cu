#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/merge.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include <algorithm>
#include <cub/cub.cuh>
#include <numeric>

#include "checks.h"

// Enough for the scan's blocks to wait for each other.
constexpr int COUNT = 100000;

struct IsOdd {
    __host__ __device__ bool operator()(int value) const { return value % 2; }
};

struct Greater {
    __host__ __device__ bool operator()(int a, int b) const { return a > b; }
};

__global__ void count_odd(const int *numbers, int *count) {
    *count = thrust::count_if(thrust::device, numbers, numbers + COUNT, IsOdd());
}

int main() {
    thrust::host_vector<int> numbers(COUNT), wanted(COUNT);
    for (int index = 0; index < COUNT; index++)
        numbers[index] = unsigned(index) * 7919 % 1009;
    const thrust::device_vector<int> given = numbers;
    thrust::device_vector<int> got(COUNT);

    thrust::inclusive_scan(given.begin(), given.end(), got.begin());
    std::partial_sum(numbers.begin(), numbers.end(), wanted.begin());
    THEN(got == wanted);

    const auto end = thrust::copy_if(given.begin(), given.end(), got.begin(), IsOdd());
    const int odd_count = std::count_if(numbers.begin(), numbers.end(), IsOdd());
    THEN(end - got.begin() == odd_count);
    THEN(thrust::transform_reduce(given.begin(), given.end(), IsOdd(), 0, thrust::plus<int>()) == odd_count);

    got = given;
    wanted = numbers;
    thrust::sort(got.begin(), got.end());
    std::sort(wanted.begin(), wanted.end());
    THEN(got == wanted);

    thrust::stable_sort(got.begin(), got.end(), Greater());
    std::reverse(wanted.begin(), wanted.end());
    THEN(got == wanted);

    int *in_kernel = make_zeros<int>(1);
    count_odd<<<1, 1>>>(given.data().get(), in_kernel);
    THEN(*in_kernel == odd_count);

    int *bins = make_zeros<int>(2);
    void *scratch = nullptr;
    size_t size = 0;
    for (int call = 0; call < 2; call++) {
        cub::DeviceHistogram::HistogramEven(scratch, size, given.data().get(), bins, 3, 0, 1010, COUNT);
        if (!scratch)
            cudaMalloc(&scratch, size);
    }
    THEN(bins[0] == std::count_if(numbers.begin(), numbers.end(), [](int x) { return x < 505; }));
    return failures;
}
