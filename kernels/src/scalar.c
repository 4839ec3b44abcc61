/* The portable path. The vector paths use it for the elements that fill no whole register. */
#include "paths.h"

static int always(void) { return 1; }

static void axpy(size_t n, float a, const float *x, float *y) {
    for (size_t i = 0; i < n; i++)
        y[i] += a * x[i];
}

static float dot(size_t n, const float *x, const float *y) {
    float total = 0;
    for (size_t i = 0; i < n; i++)
        total += x[i] * y[i];
    return total;
}

static float sum(size_t n, const float *x) {
    float total = 0;
    for (size_t i = 0; i < n; i++)
        total += x[i];
    return total;
}

const struct path scalar_path = {"scalar", always, axpy, dot, sum};
