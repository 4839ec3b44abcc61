/* SSE2 and AVX2. Only these functions are compiled for them, so the library loads on any x86. */
#include "paths.h"

#ifdef KERN_X86
#include <immintrin.h>

/* cl takes any intrinsic in any function. clang-cl, like gcc and clang, must be told. */
#if defined(_MSC_VER) && !defined(__clang__)
#define TARGET(features)
#else
#define TARGET(features) __attribute__((target(features)))
#endif

#ifdef _MSC_VER
#include <intrin.h>
#define ask_cpu(leaf, r) __cpuidex((int *)(r), leaf, 0)
TARGET("xsave") static unsigned saved_registers(void) { return (unsigned)_xgetbv(0); }
#else
#include <cpuid.h>
#define ask_cpu(leaf, r) __cpuid_count(leaf, 0, (r)[0], (r)[1], (r)[2], (r)[3])
static unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static int has_sse2(void) {
    unsigned r[4];
    ask_cpu(1, r);
    return r[3] >> 26 & 1;
}

/* The system must also save the wide registers when it switches threads. */
static int has_avx2(void) {
    unsigned top[4], basic[4], extended[4];
    ask_cpu(0, top);
    ask_cpu(1, basic);
    if (top[0] < 7 || !(basic[2] >> 27 & 1) || (saved_registers() & 6) != 6)
        return 0;
    ask_cpu(7, extended);
    return extended[1] >> 5 & 1;
}

#define DEFINE_PATH(name, vector, op, lanes)                                                      \
    TARGET(#name) static void name##_axpy(size_t n, float a, const float *x, float *y) {          \
        size_t i = 0;                                                                             \
        for (; i + lanes <= n; i += lanes) {                                                      \
            vector scaled = op##_mul_ps(op##_set1_ps(a), op##_loadu_ps(x + i));                   \
            op##_storeu_ps(y + i, op##_add_ps(scaled, op##_loadu_ps(y + i)));                     \
        }                                                                                         \
        scalar_path.axpy(n - i, a, x + i, y + i);                                                 \
    }                                                                                             \
    TARGET(#name) static float name##_dot(size_t n, const float *x, const float *y) {             \
        float parts[lanes];                                                                       \
        vector total = op##_setzero_ps();                                                         \
        size_t i = 0;                                                                             \
        for (; i + lanes <= n; i += lanes)                                                        \
            total = op##_add_ps(total, op##_mul_ps(op##_loadu_ps(x + i), op##_loadu_ps(y + i)));  \
        op##_storeu_ps(parts, total);                                                             \
        return scalar_path.sum(lanes, parts) + scalar_path.dot(n - i, x + i, y + i);              \
    }                                                                                             \
    TARGET(#name) static float name##_sum(size_t n, const float *x) {                             \
        float parts[lanes];                                                                       \
        vector total = op##_setzero_ps();                                                         \
        size_t i = 0;                                                                             \
        for (; i + lanes <= n; i += lanes)                                                        \
            total = op##_add_ps(total, op##_loadu_ps(x + i));                                     \
        op##_storeu_ps(parts, total);                                                             \
        return scalar_path.sum(lanes, parts) + scalar_path.sum(n - i, x + i);                     \
    }                                                                                             \
    const struct path name##_path = {#name, has_##name, name##_axpy, name##_dot, name##_sum};

DEFINE_PATH(sse2, __m128, _mm, 4)
DEFINE_PATH(avx2, __m256, _mm256, 8)
#endif
