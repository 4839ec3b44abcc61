#include <stdint.h>

int64_t multiply(int64_t a, int64_t b);

int main(void) { return multiply(6, 7) != 42; }
