// Each way in which CUDA puts work in order, with no wait that is not needed.
#include "checks.h"

__global__ void add(int *value, int addend) { *value += addend; }
__global__ void triple(int *value) { *value *= 3; }
__global__ void set_flag(int *flag) { *flag = 1; }

__global__ void publish(int *value, volatile int *flag) {
    *value = 5;
    __threadfence_system();
    *flag = 1;
}

cudaStream_t make_stream(unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
}

void check_default_stream() {
    int *value = make_zeros<int>(1);
    cudaStream_t first = make_stream(cudaStreamDefault);
    add<<<1, 1, 0, first>>>(value, 1);
    cudaStreamDestroy(first);
    triple<<<1, 1>>>(value);
    add<<<1, 1, 0, cudaStreamPerThread>>>(value, 2);
    int back;
    cudaMemcpy(&back, value, 4, cudaMemcpyDeviceToHost);
    EXPECT(back == 5);
}

void check_events() {
    int *value = make_zeros<int>(1);
    cudaStream_t first = make_stream(), second = make_stream();
    cudaEvent_t start, event;
    cudaEventCreate(&start);
    cudaEventCreate(&event);
    cudaEventRecord(start, first);
    add<<<1, 1, 0, first>>>(value, 2);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event);
    triple<<<1, 1, 0, second>>>(value);
    cudaEventRecord(event, second);
    while (cudaEventQuery(event) == cudaErrorNotReady)
        ;
    float milliseconds;
    EXPECT(*value == 6 && !cudaEventElapsedTime(&milliseconds, start, event) && milliseconds >= 0);
}

void check_copies_of_own_memory() {
    cudaStream_t stream = make_stream();
    int *device, own = 4;
    cudaMallocAsync(&device, 4, stream);
    cudaMemcpyAsync(device, &own, 4, cudaMemcpyHostToDevice, stream);
    own = 0;
    for (int round = 0; round < 1000; round++)
        add<<<1, 1, 0, stream>>>(device, round % 2);
    cudaMemcpyAsync(&own, device, 4, cudaMemcpyDeviceToHost, stream);
    EXPECT(own == 504);
    cudaFreeAsync(device, stream);

    // This may get the same memory.
    stream = make_stream();
    cudaMallocAsync(&device, 4, stream);
    cudaMemsetAsync(device, 0, 4, stream);
    THEN(cudaFree(device) == cudaSuccess);
}

void check_neighbours_and_flags() {
    int *values = make_zeros<int>(5);
    for (int number = 0; number < 4; number++) {
        cudaStream_t stream = make_stream();
        add<<<1, 1, 0, stream>>>(values + number, number);
        set_flag<<<1, 1, 0, stream>>>(values + 4);
    }
    THEN(values[3] == 3 && values[4] == 1);
}

void check_watching_host() {
    int *value = make_zeros<int>(16), *flag, *back;
    cudaMallocHost(&flag, 4);
    cudaMallocHost(&back, 64);
    *flag = 0;
    cudaStream_t stream = make_stream();
    cudaMemcpyAsync(back, value, 64, cudaMemcpyDefault, stream);
    publish<<<1, 1, 0, stream>>>(value, flag);
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        ;
    EXPECT(back[15] == 0);

    // A copy may set the flag too.
    stream = make_stream();
    triple<<<1, 1, 0, stream>>>(value);
    cudaMemcpyAsync(flag, value, 4, cudaMemcpyDefault, stream);
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != 15)
        ;
    triple<<<1, 1, 0, make_stream()>>>(value);
    THEN(*value == 45);
}

int main() {
    check_default_stream();
    check_events();
    check_copies_of_own_memory();
    check_neighbours_and_flags();
    check_watching_host();
    return failures;
}
