#include <stdint.h>

int64_t gap(int64_t a, int64_t b) { return a < b ? b - a : a - b; }
