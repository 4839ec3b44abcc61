/* What Microsoft's wchar.h defines inline. */
#include "start_up.h"

#include <string.h>
#include <wchar.h>

/* The UCRT's streams have no orientation. */
REPLACEABLE int fwide(FILE *file, int mode) { return mode; }

REPLACEABLE wchar_t *wmemchr(const wchar_t *text, wchar_t wanted, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (text[i] == wanted)
            return (wchar_t *)text + i;
    return NULL;
}

REPLACEABLE int wmemcmp(const wchar_t *first, const wchar_t *second, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (first[i] != second[i])
            return first[i] < second[i] ? -1 : 1;
    return 0;
}

REPLACEABLE wchar_t *wmemcpy(wchar_t *target, const wchar_t *source, size_t count) {
    return memcpy(target, source, count * sizeof *source);
}

REPLACEABLE wchar_t *wmemmove(wchar_t *target, const wchar_t *source, size_t count) {
    return memmove(target, source, count * sizeof *source);
}

REPLACEABLE wchar_t *wmemset(wchar_t *target, wchar_t value, size_t count) {
    for (size_t i = 0; i < count; i++)
        target[i] = value;
    return target;
}
