#ifndef KERN_PATHS_H
#define KERN_PATHS_H

#include "kern.h"

#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
#define KERN_X86
#elif defined(__aarch64__) || defined(_M_ARM64)
#define KERN_NEON
#endif

struct path {
    const char *name;
    int (*usable)(void);
    void (*axpy)(size_t n, float a, const float *x, float *y);
    float (*dot)(size_t n, const float *x, const float *y);
    float (*sum)(size_t n, const float *x);
};

extern const struct path scalar_path, sse2_path, avx2_path, neon_path;

const struct path *current_path(void);

#endif
