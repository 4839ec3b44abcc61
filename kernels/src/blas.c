#include "paths.h"

/* A block of b this size, 64 kB, stays in the cache while every row of a passes over it. */
enum { BLOCK_ROWS = 64, BLOCK_COLUMNS = 256 };

void kern_axpy(size_t n, float a, const float *x, float *y) { current_path()->axpy(n, a, x, y); }

float kern_dot(size_t n, const float *x, const float *y) { return current_path()->dot(n, x, y); }

float kern_sum(size_t n, const float *x) { return current_path()->sum(n, x); }

int64_t kern_isamax(size_t n, const float *x) {
    int64_t best = -1;
    float largest = -1;
    for (size_t i = 0; i < n; i++) {
        float magnitude = x[i] < 0 ? -x[i] : x[i];
        if (magnitude != magnitude)
            return (int64_t)i;
        if (magnitude > largest) {
            largest = magnitude;
            best = (int64_t)i;
        }
    }
    return best;
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

void kern_gemm(size_t m, size_t n, size_t k, const float *a, const float *b, float *c) {
    const struct path *path = current_path();
    for (size_t i = 0; i < m * n; i++)
        c[i] = 0;
    for (size_t left = 0; left < n; left += BLOCK_COLUMNS) {
        size_t width = smaller(BLOCK_COLUMNS, n - left);
        for (size_t top = 0; top < k; top += BLOCK_ROWS)
            for (size_t i = 0; i < m; i++)
                for (size_t p = top; p < smaller(top + BLOCK_ROWS, k); p++)
                    path->axpy(width, a[i * k + p], b + p * n + left, c + i * n + left);
    }
}
