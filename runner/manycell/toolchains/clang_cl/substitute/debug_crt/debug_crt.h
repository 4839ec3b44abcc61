/* The DLL that programs from /MDd and /MTd get beside the C runtime: the functions of crtdbg.h,
 * and a heap that they can look into. An export named `debug_X` takes the place of the UCRT's X. */
#pragma once
#define _DEBUG
#define WIN32_LEAN_AND_MEAN
#include <crtdbg.h>
#include <windows.h>

#define EXPORT __declspec(dllexport)
#define GUARD_SIZE 4

/* The head of an allocation. After it come the caller's bytes, and then a second guard. */
typedef struct _CrtMemBlockHeader {
    struct _CrtMemBlockHeader *older, *newer;
    const char *file;
    int line;
    int type;
    size_t size;
    long number;
    unsigned char guard[GUARD_SIZE];
} Block;
_Static_assert(sizeof(Block) % MEMORY_ALLOCATION_ALIGNMENT == 0, "malloc's results must be aligned");

/* The lock may be taken again by a hook. It protects the state, which starts the list of blocks. */
extern CRITICAL_SECTION heap_lock;
extern _CrtMemState heap_state;

EXPORT void debug_free(void *memory);
EXPORT size_t debug__msize(void *memory);
EXPORT void *debug__expand(void *memory, size_t size);
