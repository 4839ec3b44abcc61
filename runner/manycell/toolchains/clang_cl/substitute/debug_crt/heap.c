/* A heap that lists its blocks, fills them with known bytes, and has guards around each. */
#include "debug_crt.h"

#include <errno.h>
#include <string.h>

enum { NEW_BYTE = 0xCD, FREED_BYTE = 0xDD, GUARD_BYTE = 0xFD };

CRITICAL_SECTION heap_lock;
_CrtMemState heap_state;
static HANDLE heap;
static int flags = _CRTDBG_ALLOC_MEM_DF;
static long next_number = 1, number_to_break_at = -1;
static size_t bytes_in_use;
static _CRT_ALLOC_HOOK hook;

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_ATTACH) {
        InitializeCriticalSection(&heap_lock);
        heap = HeapCreate(0, 0, 0);
    }
    if (reason == DLL_PROCESS_DETACH && flags & _CRTDBG_LEAK_CHECK_DF)
        _CrtDumpMemoryLeaks();
    return heap != NULL;
}

EXPORT int *__p__crtDbgFlag(void) { return &flags; }
EXPORT long *__p__crtBreakAlloc(void) { return &number_to_break_at; }
EXPORT long _CrtSetBreakAlloc(long number) { return InterlockedExchange(&number_to_break_at, number); }
EXPORT _CRT_ALLOC_HOOK _CrtGetAllocHook(void) { return hook; }

EXPORT _CRT_ALLOC_HOOK _CrtSetAllocHook(_CRT_ALLOC_HOOK new_hook) {
    return InterlockedExchangePointer((void **)&hook, new_hook);
}

EXPORT int _CrtSetDbgFlag(int new_flags) {
    return new_flags == _CRTDBG_REPORT_FLAG ? flags : InterlockedExchange((long *)&flags, new_flags);
}

static Block *get_block(const void *memory) { return (Block *)memory - 1; }

static BOOL is_filled_with(unsigned char byte, const void *start, size_t size) {
    for (size_t index = 0; index < size; index++)
        if (((const unsigned char *)start)[index] != byte)
            return FALSE;
    return TRUE;
}

/* Report a block that was written to where it must not be, and return whether it is sound. */
static BOOL check_block(const Block *block, int report_kind) {
    const char *memory = (const char *)(block + 1), *place = NULL;
    if (!is_filled_with(GUARD_BYTE, block->guard, GUARD_SIZE))
        place = "before the start of";
    else if (!is_filled_with(GUARD_BYTE, memory + block->size, GUARD_SIZE))
        place = "past the end of";
    else if (block->type == _FREE_BLOCK && !is_filled_with(FREED_BYTE, memory, block->size))
        place = "into the freed";
    if (place)
        _RPTN(report_kind, "HEAP CORRUPTION DETECTED: a write %s block {%ld}, of %zu bytes\n", place,
              block->number, block->size);
    return place == NULL;
}

static BOOL check_all_blocks(int report_kind) {
    BOOL is_sound = TRUE;
    EnterCriticalSection(&heap_lock);
    for (const Block *block = heap_state.pBlockHeader; block; block = block->older)
        is_sound &= check_block(block, report_kind);
    LeaveCriticalSection(&heap_lock);
    return is_sound;
}

EXPORT int _CrtCheckMemory(void) {
    return !(flags & _CRTDBG_ALLOC_MEM_DF) || check_all_blocks(_CRT_WARN);
}

/* The upper half of the flags says after how many calls the whole heap is checked. */
static void check_heap_if_due(void) {
    static long calls;
    unsigned interval = flags & _CRTDBG_CHECK_ALWAYS_DF ? 1 : HIWORD(flags);
    if (interval && InterlockedIncrement(&calls) % interval == 0)
        check_all_blocks(_CRT_ASSERT);
}

EXPORT int _CrtIsValidHeapPointer(const void *memory) {
    return memory && HeapValidate(heap, 0, get_block(memory)) && get_block(memory)->type != _FREE_BLOCK;
}

static BOOL require_block(const void *memory) {
    BOOL is_valid = _CrtIsValidHeapPointer(memory);
    if (!is_valid)
        _RPTN(_CRT_ERROR, "HEAP CORRUPTION DETECTED: %p was freed before, or is from another heap\n", memory);
    return is_valid;
}

static void add_to_list(Block *block) {
    EnterCriticalSection(&heap_lock);
    block->older = heap_state.pBlockHeader;
    if (block->older)
        block->older->newer = block;
    heap_state.pBlockHeader = block;
    heap_state.lTotalCount += block->size;
    bytes_in_use += block->size;
    heap_state.lHighWaterCount = max(heap_state.lHighWaterCount, bytes_in_use);
    LeaveCriticalSection(&heap_lock);
}

/* `action` is what the hook is told, and `old_memory` is what is being resized, if anything. */
static void *allocate(int action, void *old_memory, size_t size, int type, const char *file, int line) {
    check_heap_if_due();
    long number = InterlockedIncrement(&next_number) - 1;
    if (number == number_to_break_at)
        _CrtDbgBreak();
    BOOL is_allowed = !hook || hook(action, old_memory, size, type, number, (const void *)file, line);
    Block *block = NULL;
    if (is_allowed && size <= _HEAP_MAXREQ - sizeof(Block) - GUARD_SIZE)
        block = HeapAlloc(heap, 0, sizeof(Block) + size + GUARD_SIZE);
    if (!block) {
        errno = ENOMEM;
        return NULL;
    }
    *block = (Block){.file = file, .line = line, .size = size, .number = number};
    block->type = flags & _CRTDBG_ALLOC_MEM_DF ? type : _IGNORE_BLOCK;
    char *memory = (char *)(block + 1);
    memset(block->guard, GUARD_BYTE, GUARD_SIZE);
    memset(memory, NEW_BYTE, size);
    memset(memory + size, GUARD_BYTE, GUARD_SIZE);
    add_to_list(block);
    return memory;
}

static void release(Block *block) {
    check_block(block, _CRT_ERROR);
    EnterCriticalSection(&heap_lock);
    memset(block + 1, FREED_BYTE, block->size);
    block->type = _FREE_BLOCK;
    bytes_in_use -= block->size;
    if (!(flags & _CRTDBG_DELAY_FREE_MEM_DF)) {
        if (block->older)
            block->older->newer = block->newer;
        if (block->newer)
            block->newer->older = block->older;
        else
            heap_state.pBlockHeader = block->older;
        HeapFree(heap, 0, block);
    }
    LeaveCriticalSection(&heap_lock);
}

EXPORT void *_malloc_dbg(size_t size, int type, const char *file, int line) {
    return allocate(_HOOK_ALLOC, NULL, size, type, file, line);
}

EXPORT void debug_free(void *memory) {
    check_heap_if_due();
    if (!memory || !require_block(memory))
        return;
    if (!hook || hook(_HOOK_FREE, memory, 0, get_block(memory)->type, 0, NULL, 0))
        release(get_block(memory));
}

EXPORT void *_realloc_dbg(void *memory, size_t size, int type, const char *file, int line) {
    if (!memory)
        return _malloc_dbg(size, type, file, line);
    if (size == 0) {
        debug_free(memory);
        return NULL;
    }
    if (!require_block(memory))
        return NULL;
    Block *old = get_block(memory);
    void *moved = allocate(_HOOK_REALLOC, memory, size, type, file, line);
    if (moved) {
        if (old->type == _IGNORE_BLOCK)
            get_block(moved)->type = _IGNORE_BLOCK;
        memcpy(moved, memory, min(size, old->size));
        release(old);
    }
    return moved;
}

EXPORT size_t debug__msize(void *memory) { return require_block(memory) ? get_block(memory)->size : -1; }

/* A block can shrink where it is, but not grow. */
EXPORT void *debug__expand(void *memory, size_t size) {
    if (!require_block(memory) || size > get_block(memory)->size)
        return NULL;
    Block *block = get_block(memory);
    check_block(block, _CRT_ERROR);
    EnterCriticalSection(&heap_lock);
    bytes_in_use -= block->size - size;
    block->size = size;
    memset((char *)memory + size, GUARD_BYTE, GUARD_SIZE);
    LeaveCriticalSection(&heap_lock);
    return memory;
}
