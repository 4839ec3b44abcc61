/* Threefry, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3". */
#include "kern.h"

void kern_threefry(const uint64_t counter[2], const uint64_t key[2], uint64_t out[2]) {
    static const unsigned turns[8] = {16, 42, 12, 31, 16, 32, 24, 21};
    const uint64_t keys[3] = {key[0], key[1], key[0] ^ key[1] ^ UINT64_C(0x1BD11BDAA9FC1A22)};
    uint64_t left = counter[0] + keys[0], right = counter[1] + keys[1];
    for (unsigned round = 0; round < 20; round++) {
        unsigned turn = turns[round % 8];
        left += right;
        right = (right << turn | right >> (64 - turn)) ^ left;
        if (round % 4 == 3) {
            unsigned step = round / 4 + 1;
            left += keys[step % 3];
            right += keys[(step + 1) % 3] + step;
        }
    }
    out[0] = left;
    out[1] = right;
}

void kern_uniform(uint64_t seed, uint64_t first, size_t n, float *out) {
    const uint64_t key[2] = {seed, 0};
    uint64_t block[2] = {0, 0};
    for (size_t i = 0; i < n; i++) {
        const uint64_t place = first + i, counter[2] = {place / 2, 0};
        if (i == 0 || place % 2 == 0)
            kern_threefry(counter, key, block);
        /* 24 bits fit a float exactly, so no platform has anything to round. */
        out[i] = (float)(uint32_t)(block[place % 2] >> 40) / 16777216.0f;
    }
}
