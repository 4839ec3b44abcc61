#include <stddef.h>
#include <stdint.h>

#ifdef __ARM_NEON
#include <arm_neon.h>

static size_t sum_vectors(const uint32_t *values, size_t count, uint32_t *total) {
    uint32x4_t sums = vdupq_n_u32(0);
    size_t done = 0;
    for (; done + 4 <= count; done += 4)
        sums = vaddq_u32(sums, vld1q_u32(values + done));
    *total = vaddvq_u32(sums);
    return done;
}
#endif

uint32_t sum(const uint32_t *values, size_t count) {
    uint32_t total = 0;
    size_t done = 0;
#ifdef __ARM_NEON
    done = sum_vectors(values, count, &total);
#endif
    for (; done < count; done++)
        total += values[done];
    return total;
}
