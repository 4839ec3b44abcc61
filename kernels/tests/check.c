/* Tests that need no Python, for ctest. The argument names one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kern.h"

/* Not assert, which a release build removes. */
#define CHECK(condition)                                                                          \
    if (!(condition)) {                                                                           \
        printf("check.c:%d: not true: %s\n", __LINE__, #condition);                               \
        exit(1);                                                                                  \
    }

static void blas(void) {
    static const char *const paths[] = {"scalar", "sse2", "avx2", "neon"};
    CHECK(kern_use_path("scalar"));
    for (int p = 0; p < 4; p++) {
        float x[38], y[38];
        if (!kern_use_path(paths[p]))
            continue;
        for (int i = 0; i < 38; i++)
            x[i] = (float)i, y[i] = 1;
        CHECK(kern_sum(37, x + 1) == 37 * 38 / 2);
        CHECK(kern_dot(37, x + 1, x + 1) == 37 * 38 * 75 / 6);
        kern_axpy(37, -2, x, y);
        CHECK(y[0] == 1 && y[36] == -71 && y[37] == 1);
        CHECK(kern_isamax(38, y) == 36);
    }
}

static void gemm(void) {
    const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 0, 0, 1, 2, -1};
    float c[4];
    kern_gemm(2, 2, 3, a, b, c);
    CHECK(c[0] == 7 && c[1] == -1 && c[2] == 16 && c[3] == -1);
}

static void threefry(void) {
    const uint64_t ones[2] = {UINT64_MAX, UINT64_MAX};
    uint64_t out[2];
    kern_threefry(ones, ones, out);
    CHECK(out[0] == UINT64_C(0xe02cb7c4d95d277a) && out[1] == UINT64_C(0xd06633d0893b8b68));
}

static void tensor(void) {
    static const unsigned char stored[20] = "KTN1\1\0\0\0\1\0\0\0\0\0\0\0\0\0\xC0\x3F";
    unsigned char again[20];
    kern_tensor *loaded = kern_tensor_load(stored, 20);
    CHECK(loaded && kern_tensor_data(loaded)[0] == 1.5f);
    CHECK(kern_tensor_save(loaded, again, 20) == 20 && !memcmp(stored, again, 20));
    CHECK(!kern_tensor_load(stored, 19));
    kern_tensor_free(loaded);
}

static void platform(void) {
    const char *bits = getenv("MANYCELL_AXIS_BITS");
    printf("%d-bit, %s-endian, %s\n", kern_pointer_bits(), kern_byte_order(), kern_compiler());
    CHECK(kern_pointer_bits() == (bits ? atoi(bits) : 8 * (int)sizeof bits));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {{"blas", blas}, {"gemm", gemm}, {"threefry", threefry}, {"tensor", tensor},
                 {"platform", platform}};
    for (size_t i = 0; argc == 2 && i < sizeof tests / sizeof *tests; i++)
        if (!strcmp(argv[1], tests[i].name)) {
            tests[i].run();
            return 0;
        }
    puts("name one test");
    return 2;
}
