/* Constructors, `atexit`, and what `thread_local` objects and static ones in functions need.
 *
 * The linker sorts sections by what follows the `$`. So the compiler's pointers to constructors lie
 * between the markers that end in A and in Z. */
#include "start_up.h"

#include <limits.h>
#include <stdlib.h>

IN_SECTION(".CRT$XIA") const _PIFV __xi_a = NULL;
IN_SECTION(".CRT$XIZ") const _PIFV __xi_z = NULL;
IN_SECTION(".CRT$XCA") const _PVFV __xc_a = NULL;
IN_SECTION(".CRT$XCZ") const _PVFV __xc_z = NULL;
IN_SECTION(".CRT$XDA") const _PVFV __xd_a = NULL;
IN_SECTION(".CRT$XDZ") const _PVFV __xd_z = NULL;
IN_SECTION(".CRT$XLA") const PIMAGE_TLS_CALLBACK __xl_a = NULL;
IN_SECTION(".CRT$XLZ") const PIMAGE_TLS_CALLBACK __xl_z = NULL;
IN_SECTION(".tls") char _tls_start = 0;
IN_SECTION(".tls$ZZZ") char _tls_end = 0;

ULONG _tls_index;
/* The linker looks for this name. */
const IMAGE_TLS_DIRECTORY _tls_used = {
    .StartAddressOfRawData = (ULONG_PTR)&_tls_start,
    .EndAddressOfRawData = (ULONG_PTR)&_tls_end,
    .AddressOfIndex = (ULONG_PTR)&_tls_index,
    .AddressOfCallBacks = (ULONG_PTR)(&__xl_a + 1),
};
#ifndef _WIN64
/* This is where a thread's own block has the pointer to its variables. */
__asm__(".globl __tls_array\n__tls_array = 0x2c");
#endif

_onexit_table_t *manycell_exit_table;

int atexit(_PVFV function) {
    if (manycell_exit_table)
        return _register_onexit_function(manycell_exit_table, (_onexit_t)function);
    return _crt_atexit(function);
}

REPLACEABLE _onexit_t _onexit(_onexit_t function) {
    return atexit((_PVFV)function) == 0 ? function : NULL;
}

REPLACEABLE _onexit_t onexit(_onexit_t function) { return _onexit(function); }

/* Whether this thread's objects are constructed. The compiler tests it before it uses one. */
__declspec(thread) char __tls_guard;

void __dyn_tls_on_demand_init(void) {
    if (!__tls_guard) {
        __tls_guard = 1;
        _initterm((_PVFV *)&__xd_a, (_PVFV *)&__xd_z);
    }
}

void NTAPI __dyn_tls_init(void *module, DWORD reason, void *reserved) {
    if (reason == DLL_THREAD_ATTACH)
        __dyn_tls_on_demand_init();
}

struct destructor {
    _PVFV function;
    struct destructor *earlier;
};
static __declspec(thread) struct destructor *last_destructor;

/* With malloc, the debug runtime would take these for the program's leaks. */
int __tlregdtor(_PVFV function) {
    struct destructor *added = HeapAlloc(GetProcessHeap(), 0, sizeof *added);
    if (!added)
        return -1;
    *added = (struct destructor){function, last_destructor};
    last_destructor = added;
    return 0;
}

void NTAPI manycell_destroy_thread_objects(void *module, DWORD reason, void *reserved) {
    if (reason != DLL_THREAD_DETACH && reason != DLL_PROCESS_DETACH)
        return;
    while (last_destructor) {
        struct destructor *taken = last_destructor;
        last_destructor = taken->earlier;
        taken->function();
        HeapFree(GetProcessHeap(), 0, taken);
    }
}

IN_SECTION(".CRT$XLC") const PIMAGE_TLS_CALLBACK __xl_c = __dyn_tls_init;
IN_SECTION(".CRT$XLD") const PIMAGE_TLS_CALLBACK __xl_d = manycell_destroy_thread_objects;

int manycell_construct(void) {
    int error = _initterm_e((_PIFV *)&__xi_a, (_PIFV *)&__xi_z);
    if (error)
        return error;
    _initterm((_PVFV *)&__xc_a, (_PVFV *)&__xc_z);
    __dyn_tls_on_demand_init();
    return 0;
}

/* Each static object in a function has a guard. Once it is constructed, the guard has the number of
 * that event, and a thread that has seen a later number takes no lock. */
enum { NOT_CONSTRUCTED = 0, UNDER_CONSTRUCTION = -1 };
int _Init_global_epoch = INT_MIN;
__declspec(thread) int _Init_thread_epoch = INT_MIN;
static SRWLOCK guards_lock = SRWLOCK_INIT;
static CONDITION_VARIABLE guard_changed = CONDITION_VARIABLE_INIT;

void _Init_thread_header(volatile int *guard) {
    AcquireSRWLockExclusive(&guards_lock);
    while (*guard == UNDER_CONSTRUCTION)
        SleepConditionVariableSRW(&guard_changed, &guards_lock, INFINITE, 0);
    if (*guard == NOT_CONSTRUCTED)
        *guard = UNDER_CONSTRUCTION;
    else
        _Init_thread_epoch = _Init_global_epoch;
    ReleaseSRWLockExclusive(&guards_lock);
}

void _Init_thread_footer(volatile int *guard) {
    AcquireSRWLockExclusive(&guards_lock);
    *guard = _Init_thread_epoch = ++_Init_global_epoch;
    ReleaseSRWLockExclusive(&guards_lock);
    WakeAllConditionVariable(&guard_changed);
}

void _Init_thread_abort(volatile int *guard) {
    AcquireSRWLockExclusive(&guards_lock);
    *guard = NOT_CONSTRUCTED;
    ReleaseSRWLockExclusive(&guards_lock);
    WakeAllConditionVariable(&guard_changed);
}
