/* Counting and listing the blocks that have not been freed. */
#include "debug_crt.h"

static const char *const TYPE_NAMES[_MAX_BLOCKS] = {"free", "normal", "crt", "ignore", "client"};

static BOOL counts_as_leak(int type) {
    return type == _NORMAL_BLOCK || type == _CLIENT_BLOCK ||
           (type == _CRT_BLOCK && _crtDbgFlag & _CRTDBG_CHECK_CRT_DF);
}

EXPORT void _CrtMemCheckpoint(_CrtMemState *state) {
    EnterCriticalSection(&heap_lock);
    *state = heap_state;
    for (const Block *block = state->pBlockHeader; block; block = block->older) {
        int type = _BLOCK_TYPE(block->type);
        if (type < _MAX_BLOCKS && type != _IGNORE_BLOCK) {
            state->lCounts[type]++;
            state->lSizes[type] += block->size;
        }
    }
    LeaveCriticalSection(&heap_lock);
}

EXPORT int _CrtMemDifference(_CrtMemState *difference, const _CrtMemState *before, const _CrtMemState *after) {
    BOOL differs = FALSE;
    for (int type = 0; type < _MAX_BLOCKS; type++) {
        difference->lCounts[type] = after->lCounts[type] - before->lCounts[type];
        difference->lSizes[type] = after->lSizes[type] - before->lSizes[type];
        differs |= counts_as_leak(type) && (difference->lCounts[type] || difference->lSizes[type]);
    }
    difference->pBlockHeader = NULL;
    difference->lHighWaterCount = after->lHighWaterCount - before->lHighWaterCount;
    difference->lTotalCount = after->lTotalCount - before->lTotalCount;
    return differs;
}

EXPORT void _CrtMemDumpStatistics(const _CrtMemState *state) {
    for (int type = 0; type < _MAX_BLOCKS; type++)
        _RPTN(_CRT_WARN, "%zd bytes in %zd %s blocks.\n", state->lSizes[type], state->lCounts[type], TYPE_NAMES[type]);
    _RPTN(_CRT_WARN, "Largest number used: %zd bytes.\n", state->lHighWaterCount);
    _RPTN(_CRT_WARN, "Total allocations: %zd bytes.\n", state->lTotalCount);
}

static void describe_block(const Block *block) {
    /* The name may have been in a DLL that is gone. */
    if (block->file && !IsBadReadPtr(block->file, 1))
        _RPTN(_CRT_WARN, "%s(%d) : ", block->file, block->line);
    _RPTN(_CRT_WARN, "{%ld} %s block at 0x%p, %zu bytes long.\n", block->number,
          TYPE_NAMES[_BLOCK_TYPE(block->type)], block + 1, block->size);
}

/* Programs and scripts look for the words of Microsoft's reports, so these are the same. */
EXPORT void _CrtMemDumpAllObjectsSince(const _CrtMemState *state) {
    const Block *end = state ? state->pBlockHeader : NULL;
    _RPTN(_CRT_WARN, "Dumping objects ->\n");
    EnterCriticalSection(&heap_lock);
    for (const Block *block = heap_state.pBlockHeader; block && block != end; block = block->older)
        if (counts_as_leak(_BLOCK_TYPE(block->type)))
            describe_block(block);
    LeaveCriticalSection(&heap_lock);
    _RPTN(_CRT_WARN, "Object dump complete.\n");
}

EXPORT int _CrtDumpMemoryLeaks(void) {
    _CrtMemState empty = {0}, now, difference;
    _CrtMemCheckpoint(&now);
    if (!_CrtMemDifference(&difference, &empty, &now))
        return FALSE;
    _RPTN(_CRT_WARN, "Detected memory leaks!\n");
    _CrtMemDumpAllObjectsSince(NULL);
    return TRUE;
}
