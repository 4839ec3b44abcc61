#include <stdint.h>
#include <string.h>

int store(int count, unsigned char *out) {
    int32_t field = count;
    memcpy(out, &field, sizeof field);
    return sizeof field;
}
