#include <stdint.h>

int64_t multiply(int64_t a, int64_t b) { return a * b; }
