#include "checks.h"

__managed__ int shared_with_host = 40;
__device__ float table[3] = {1, 2, 3};
__constant__ int weights[2] = {5, 6};
static __device__ int own_counter;

struct Shape {
    __device__ virtual int count_corners() const = 0;
    __device__ virtual ~Shape() {}
};

struct Square : Shape {
    __device__ int count_corners() const override { return 4; }
};

struct Wide {
    char letter;
    double values[20];
};

struct Empty {};

__device__ int twice(int x) { return 2 * x; }
__device__ int (*operation)(int) = twice;
__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ double take_last(Wide wide) { return wide.values[19] += 1; }
__device__ __noinline__ void set(int &place, int value) { place = value; }

__global__ void use_variables(int *out) {
    shared_with_host += 2;
    out[0] = int(table[out[0] + 2]) + weights[1] + ++own_counter;
}

__global__ void call_indirectly(int *out) {
    Shape *shape = new Square;
    out[0] = shape->count_corners() + operation(10) + fibonacci(10);
    delete shape;
}

__global__ void take_structs(Empty, Wide wide, char letter, const Wide *in_memory, double *out) {
    int local;
    set(local, letter);
    wide.values[threadIdx.x] = 100;
    out[threadIdx.x] = take_last(wide) + wide.values[1 - threadIdx.x] + take_last(*in_memory) + local;
}

__global__ void leave_cxx_open(unsigned *out, int zero, float huge) {
    out[0] = (1u << (32 + zero)) - 1;
    out[1] = 0x80000000u >> (40 + zero);
    out[2] = int(huge);
    out[3] = unsigned(-huge);
    out[4] = int(huge * huge * zero);
    out[5] = (unsigned char)(zero - 5.0f);
    out[6] = 7 / zero;
}

__global__ void read_through_cache(const float4 *in, float *out) {
    const float4 value = __ldg(in);
    out[0] = value.x + value.w + __ldcg(&in->y);
}

__global__ void tell_spaces(int *out) {
    __shared__ int in_shared;
    int in_local;
    out[0] = __isShared(&in_shared) && __isLocal(&in_local) && __isGlobal(out) &&
             __isConstant(weights) && !__isShared(out);
}

__global__ void use_ptx(unsigned *out) {
    __shared__ unsigned word;
    const unsigned address = unsigned(__cvta_generic_to_shared(&word));
    asm volatile("st.shared.u32 [%0], %1;" : : "r"(address), "r"(77) : "memory");
    out[0] = word;
    unsigned sum = 0;
    asm("{ .reg .pred more; .reg .u32 i; mov.u32 i, 0;\n"
        "again: add.u32 i, i, 1; mad.lo.u32 %0, i, i, %0; // a comment; with a semicolon\n"
        "setp.lt.u32 more, i, %1; @more bra again; }"
        : "+r"(sum)
        : "n"(3));
    out[1] = sum;
    asm("lop3.b32 %0, %1, %2, %3, 0x96;" : "=r"(out[2]) : "r"(12), "r"(10), "r"(1));
    asm("bfe.s32 %0, %1, 4, 4;" : "=r"(out[3]) : "r"(0xa5));
    asm("bfi.b32 %0, %1, %2, 8, 4;" : "=r"(out[4]) : "r"(0xff), "r"(1));
}

__global__ void __launch_bounds__(64) bounded() {}

int main() {
    int *ints = make_zeros<int>(1);
    use_variables<<<1, 1>>>(ints);
    THEN(shared_with_host == 42 && ints[0] == 10);

    call_indirectly<<<1, 1>>>(ints);
    THEN(ints[0] == 4 + 20 + 55);

    double *doubles = make_zeros<double>(2);
    Wide *wide = make_zeros<Wide>(1);
    wide->values[19] = 2;
    take_structs<<<1, 2>>>({}, *wide, 10, wide, doubles);
    THEN(doubles[0] == 16 && doubles[1] == 16 && wide->values[19] == 2);

    unsigned *words = make_zeros<unsigned>(7);
    leave_cxx_open<<<1, 1>>>(words, 0, 1e30f);
    THEN(words[0] == ~0u && words[1] == 0 && words[2] == 0x7fffffff && words[3] == 0 && words[4] == 0);
    EXPECT(words[5] == 0);

    float4 *vector = make_zeros<float4>(2);
    *vector = {1, 2, 3, 4};
    read_through_cache<<<1, 1>>>(vector, &vector[1].x);
    THEN(vector[1].x == 7);

    tell_spaces<<<1, 1>>>(ints);
    THEN(ints[0] == 1);

    use_ptx<<<1, 1>>>(words);
    THEN(words[0] == 77 && words[1] == 14 && words[2] == 7 && int(words[3]) == -6 && words[4] == 0xf01);

    bounded<<<1, 65>>>();
    EXPECT(cudaGetLastError() != cudaSuccess);
    EXPECT(min(1, 2) == 1 && max(1.5f, 2.0) == 2);

    run_lambda<<<1, 1>>>([] __device__ {
        printf("[%5d|%-3s|%.2f|%lld|%c|%#x|%*d|%%]\n", 42, "ab", 1.5f, 1ll << 40, 'z', 255, 3, 7);
    });
    THEN(true);
    return failures;
}
