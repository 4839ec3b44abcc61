// What nvcc gives each CUDA source, and clang does not. It is read before the source.
#pragma once
#pragma clang system_header

// nvcc's own headers include these, and sources rely on that.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#undef __grid_constant__
#define __grid_constant__

// To clang, a __device__ lambda is a lambda like any other.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false

#define MANYCELL_CHOICE(name, comparison, Result, A, B)                                            \
    static inline __host__ Result name(A a, B b) {                                                 \
        const Result first = a, second = b;                                                        \
        return second comparison first || first != first ? second : first;                         \
    }
#define MANYCELL_MIN_AND_MAX(Result, A, B)                                                         \
    MANYCELL_CHOICE(min, <, Result, A, B) MANYCELL_CHOICE(max, >, Result, A, B)
#define MANYCELL_MIXED_MIN_AND_MAX(Narrow, Wide)                                                   \
    MANYCELL_MIN_AND_MAX(Narrow, Narrow, Narrow) MANYCELL_MIN_AND_MAX(Wide, Wide, Wide)            \
    MANYCELL_MIN_AND_MAX(Wide, Narrow, Wide) MANYCELL_MIN_AND_MAX(Wide, Wide, Narrow)
MANYCELL_MIXED_MIN_AND_MAX(int, unsigned)
MANYCELL_MIXED_MIN_AND_MAX(long, unsigned long)
MANYCELL_MIXED_MIN_AND_MAX(long long, unsigned long long)
MANYCELL_MIXED_MIN_AND_MAX(float, double)
MANYCELL_CHOICE(umin, <, unsigned, unsigned, unsigned)
MANYCELL_CHOICE(umax, >, unsigned, unsigned, unsigned)
MANYCELL_CHOICE(llmin, <, long long, long long, long long)
MANYCELL_CHOICE(llmax, >, long long, long long, long long)
MANYCELL_CHOICE(ullmin, <, unsigned long long, unsigned long long, unsigned long long)
MANYCELL_CHOICE(ullmax, >, unsigned long long, unsigned long long, unsigned long long)

// clang declares these two, and does not define them.
static inline __device__ double nan(const char *) { return __builtin_nan(""); }
static inline __device__ float nanf(const char *) { return __builtin_nanf(""); }
