#include <stdint.h>

int is_below_mask(int value) {
    int64_t mask = 0xFFFFFFFF;
    return value < mask;
}
