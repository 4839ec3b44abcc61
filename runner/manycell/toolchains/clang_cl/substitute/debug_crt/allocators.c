/* The other functions of the C runtime whose results a program frees. */
#include "debug_crt.h"

#include <direct.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Return a size that no allocation can have, if the product does not fit. */
static size_t multiply(size_t count, size_t size) {
    return size && count > SIZE_MAX / size ? SIZE_MAX : count * size;
}

static void *clear_from(size_t start, char *memory, size_t size) {
    if (memory && start < size)
        memset(memory + start, 0, size - start);
    return memory;
}

EXPORT void *_calloc_dbg(size_t count, size_t size, int type, const char *file, int line) {
    return clear_from(0, _malloc_dbg(multiply(count, size), type, file, line), count * size);
}

EXPORT void *debug_malloc(size_t size) { return _malloc_dbg(size, _NORMAL_BLOCK, NULL, 0); }
EXPORT void *debug_calloc(size_t count, size_t size) { return _calloc_dbg(count, size, _NORMAL_BLOCK, NULL, 0); }
EXPORT void *debug_realloc(void *memory, size_t size) { return _realloc_dbg(memory, size, _NORMAL_BLOCK, NULL, 0); }

EXPORT void *debug__recalloc(void *memory, size_t count, size_t size) {
    size_t old_size = memory ? debug__msize(memory) : 0;
    return clear_from(old_size, debug_realloc(memory, multiply(count, size)), count * size);
}

/* An aligned block ends where an ordinary one does, and has this in front of it. */
typedef struct __attribute__((packed)) {
    char *whole;
    size_t size;
    uint32_t guard;
} AlignedHead;
#define ALIGNED_GUARD 0xEDEDEDED

static AlignedHead *get_head(void *memory) { return (AlignedHead *)memory - 1; }

EXPORT void *debug__aligned_offset_malloc(size_t size, size_t alignment, size_t offset) {
    if (alignment == 0 || alignment & (alignment - 1) || (offset && offset >= size)) {
        errno = EINVAL;
        _invalid_parameter_noinfo();
        return NULL;
    }
    size_t slack = sizeof(AlignedHead) + alignment;
    char *whole = debug_malloc(size > SIZE_MAX - slack ? SIZE_MAX : size + slack);
    if (!whole)
        return NULL;
    char *memory = whole + slack - (uintptr_t)(whole + slack + offset) % alignment;
    *get_head(memory) = (AlignedHead){whole, size, ALIGNED_GUARD};
    debug__expand(whole, memory + size - whole);
    return memory;
}

EXPORT void debug__aligned_free(void *memory) {
    if (!memory)
        return;
    if (get_head(memory)->guard == ALIGNED_GUARD)
        debug_free(get_head(memory)->whole);
    else
        _RPTN(_CRT_ERROR, "HEAP CORRUPTION DETECTED: %p is no aligned block, or has a write before its start\n", memory);
}

EXPORT size_t debug__aligned_msize(void *memory, size_t alignment, size_t offset) { return get_head(memory)->size; }

EXPORT void *debug__aligned_offset_realloc(void *memory, size_t size, size_t alignment, size_t offset) {
    if (memory && size == 0) {
        debug__aligned_free(memory);
        return NULL;
    }
    void *moved = debug__aligned_offset_malloc(size, alignment, offset);
    if (memory && moved) {
        memcpy(moved, memory, min(size, get_head(memory)->size));
        debug__aligned_free(memory);
    }
    return moved;
}

EXPORT void *debug__aligned_offset_recalloc(void *memory, size_t count, size_t size, size_t alignment, size_t offset) {
    size_t old_size = memory ? get_head(memory)->size : 0;
    void *moved = debug__aligned_offset_realloc(memory, multiply(count, size), alignment, offset);
    return clear_from(old_size, moved, count * size);
}

EXPORT void *debug__aligned_malloc(size_t size, size_t alignment) {
    return debug__aligned_offset_malloc(size, alignment, 0);
}

EXPORT void *debug__aligned_realloc(void *memory, size_t size, size_t alignment) {
    return debug__aligned_offset_realloc(memory, size, alignment, 0);
}

EXPORT void *debug__aligned_recalloc(void *memory, size_t count, size_t size, size_t alignment) {
    return debug__aligned_offset_recalloc(memory, count, size, alignment, 0);
}

/* Move a function's result from the UCRT's heap into this one, unless it is the caller's buffer. */
static void *adopt(void *result, void *buffer) {
    if (!result || result == buffer)
        return result;
    void *copy = debug_malloc(_msize(result));
    if (copy)
        memcpy(copy, result, _msize(result));
    free(result);
    return copy;
}

#define STRING_FUNCTIONS(Char, duplicate, tempnam, fullpath, getcwd, getdcwd, dupenv)              \
    EXPORT Char *debug_##duplicate(const Char *text) { return adopt(duplicate(text), NULL); }      \
    EXPORT Char *debug_##tempnam(const Char *folder, const Char *prefix) {                         \
        return adopt(tempnam(folder, prefix), NULL);                                               \
    }                                                                                              \
    EXPORT Char *debug_##fullpath(Char *buffer, const Char *path, size_t size) {                   \
        return adopt(fullpath(buffer, path, size), buffer);                                        \
    }                                                                                              \
    EXPORT Char *debug_##getcwd(Char *buffer, int size) { return adopt(getcwd(buffer, size), buffer); } \
    EXPORT Char *debug_##getdcwd(int drive, Char *buffer, int size) {                              \
        return adopt(getdcwd(drive, buffer, size), buffer);                                        \
    }                                                                                              \
    EXPORT errno_t debug_##dupenv(Char **value, size_t *size, const Char *name) {                  \
        errno_t error = dupenv(value, size, name);                                                 \
        if (!error)                                                                                \
            *value = adopt(*value, NULL);                                                          \
        return error;                                                                              \
    }
STRING_FUNCTIONS(char, _strdup, _tempnam, _fullpath, _getcwd, _getdcwd, _dupenv_s)
STRING_FUNCTIONS(wchar_t, _wcsdup, _wtempnam, _wfullpath, _wgetcwd, _wgetdcwd, _wdupenv_s)

EXPORT char *debug__mbsdup(const char *text) { return debug__strdup(text); }
