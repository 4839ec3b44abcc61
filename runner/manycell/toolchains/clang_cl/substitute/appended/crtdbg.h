
/* mingw-w64 has only the forms for a release build, which do nothing. debug_crt/ has these. */
#ifndef _INC_CRTDBG_APPENDED
#define _INC_CRTDBG_APPENDED
#ifdef _DEBUG
#include <malloc.h>
#include <stdlib.h>

__BEGIN_C_NAMES
int _CrtDbgReport(int kind, const char *file, int line, const char *module, const char *format, ...);
int _CrtDbgReportW(int, const wchar_t *, int, const wchar_t *, const wchar_t *, ...);
int _CrtSetReportMode(int kind, int mode);
_HFILE _CrtSetReportFile(int kind, _HFILE file);
_CRT_REPORT_HOOK _CrtGetReportHook(void);
_CRT_REPORT_HOOK _CrtSetReportHook(_CRT_REPORT_HOOK hook);
int _CrtSetReportHook2(int action, _CRT_REPORT_HOOK hook);
int _CrtSetReportHookW2(int action, _CRT_REPORT_HOOKW hook);

void *_malloc_dbg(size_t size, int type, const char *file, int line);
void *_calloc_dbg(size_t count, size_t size, int type, const char *file, int line);
void *_realloc_dbg(void *memory, size_t size, int type, const char *file, int line);
int *__p__crtDbgFlag(void);
long *__p__crtBreakAlloc(void);
int _CrtSetDbgFlag(int flags);
long _CrtSetBreakAlloc(long number);
_CRT_ALLOC_HOOK _CrtGetAllocHook(void);
_CRT_ALLOC_HOOK _CrtSetAllocHook(_CRT_ALLOC_HOOK hook);
int _CrtCheckMemory(void);
int _CrtIsValidHeapPointer(const void *memory);

void _CrtMemCheckpoint(_CrtMemState *state);
int _CrtMemDifference(_CrtMemState *difference, const _CrtMemState *before, const _CrtMemState *after);
void _CrtMemDumpAllObjectsSince(const _CrtMemState *state);
void _CrtMemDumpStatistics(const _CrtMemState *state);
int _CrtDumpMemoryLeaks(void);
__END_C_NAMES

#define _crtDbgFlag (*__p__crtDbgFlag())
#define _crtBreakAlloc (*__p__crtBreakAlloc())
#define _CrtDbgBreak() __debugbreak()
#define _CrtIsValidPointer(address, size, is_written) ((address) != NULL)

#define _RPT_BASE(...) ((void)(_CrtDbgReport(__VA_ARGS__) != 1 || (_CrtDbgBreak(), 0)))
#define _RPT_BASE_W(...) ((void)(_CrtDbgReportW(__VA_ARGS__) != 1 || (_CrtDbgBreak(), 0)))
#define _RPTN(kind, ...) _RPT_BASE(kind, NULL, 0, NULL, __VA_ARGS__)
#define _RPTWN(kind, ...) _RPT_BASE_W(kind, NULL, 0, NULL, __VA_ARGS__)
#define _RPTFN(kind, ...) _RPT_BASE(kind, __FILE__, __LINE__, NULL, __VA_ARGS__)
#define _RPTFWN(kind, ...) _RPT_BASE_W(kind, _CRT_WIDE(__FILE__), __LINE__, NULL, __VA_ARGS__)

#define _ASSERT_EXPR(condition, message) ((condition) ? (void)0 : _RPTFWN(_CRT_ASSERT, L"%ls", message))
#define _ASSERTE(condition) _ASSERT_EXPR(condition, _CRT_WIDE(#condition))
#define _ASSERT(condition) _ASSERTE(condition)

#ifdef _CRTDBG_MAP_ALLOC
#define malloc(size) _malloc_dbg(size, _NORMAL_BLOCK, __FILE__, __LINE__)
#define calloc(count, size) _calloc_dbg(count, size, _NORMAL_BLOCK, __FILE__, __LINE__)
#define realloc(memory, size) _realloc_dbg(memory, size, _NORMAL_BLOCK, __FILE__, __LINE__)
#ifdef __cplusplus
/* libc++'s headers call `std::realloc`. */
namespace std {
using ::_realloc_dbg;
}
#endif
#endif
#else
#define _RPTN(kind, ...)
#define _RPTWN(kind, ...)
#define _RPTFN(kind, ...)
#define _RPTFWN(kind, ...)
#endif
#define _RPT5 _RPTN
#define _RPTW5 _RPTWN
#define _RPTF5 _RPTFN
#define _RPTFW5 _RPTFWN

/* These are templates, so that a project may define its own. */
#ifdef __cplusplus
#pragma push_macro("new")
#undef new
extern "C++" {
template <int = 0> void *operator new(size_t size, int type, const char *file, int line) {
#ifdef _DEBUG
    if (void *memory = _malloc_dbg(size, type, file, line))
        return memory;
#endif
    return operator new(size);
}
template <int = 0> void *operator new[](size_t size, int type, const char *file, int line) {
    return operator new(size, type, file, line);
}
template <int = 0> void operator delete(void *memory, int, const char *, int) { operator delete(memory); }
template <int = 0> void operator delete[](void *memory, int, const char *, int) { operator delete[](memory); }
}
#pragma pop_macro("new")
#endif
#endif
