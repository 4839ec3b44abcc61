/* NEON on 64-bit Arm. On 32-bit Arm it flushes tiny numbers to zero, so it is not used there. */
#include "paths.h"

#ifdef KERN_NEON
#include <arm_neon.h>

#ifdef __linux__
#include <sys/auxv.h>
static int has_neon(void) { return (getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0; }
#else
static int has_neon(void) { return 1; }
#endif

static void axpy(size_t n, float a, const float *x, float *y) {
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        vst1q_f32(y + i, vmlaq_n_f32(vld1q_f32(y + i), vld1q_f32(x + i), a));
    scalar_path.axpy(n - i, a, x + i, y + i);
}

static float dot(size_t n, const float *x, const float *y) {
    float32x4_t total = vdupq_n_f32(0);
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        total = vmlaq_f32(total, vld1q_f32(x + i), vld1q_f32(y + i));
    return vaddvq_f32(total) + scalar_path.dot(n - i, x + i, y + i);
}

static float sum(size_t n, const float *x) {
    float32x4_t total = vdupq_n_f32(0);
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        total = vaddq_f32(total, vld1q_f32(x + i));
    return vaddvq_f32(total) + scalar_path.sum(n - i, x + i);
}

const struct path neon_path = {"neon", has_neon, axpy, dot, sum};
#endif
