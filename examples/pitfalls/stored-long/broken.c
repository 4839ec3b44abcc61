#include <string.h>

int store(int count, unsigned char *out) {
    long field = count;
    memcpy(out, &field, sizeof field);
    return sizeof field;
}
