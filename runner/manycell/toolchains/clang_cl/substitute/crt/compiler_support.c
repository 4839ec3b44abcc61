/* What code from clang-cl or cl calls without being asked: the checks of /GS and /guard:cf. Static
 * libraries from cl, such as NumPy's and CUDA's, need more of this than clang-cl's code does. */
#include "start_up.h"

#define STACK_COOKIE_FAILURE 2
#define RANGE_CHECK_FAILURE 8

/* An object that uses floating point refers to this. */
int _fltused = 1;
/* cl's code takes SSE2 for granted with this value, and nothing newer. */
int __isa_available = 1;

uintptr_t __security_cookie = (uintptr_t)0x5A3C9671B4D2ULL;

void __report_rangecheckfailure(void) { __fastfail(RANGE_CHECK_FAILURE); }

/* cl's code expects these to keep each register. */
#ifdef _WIN64
__attribute__((naked)) void __security_check_cookie(uintptr_t cookie) {
    __asm__("cmpq __security_cookie(%%rip), %%rcx; jne 1f; ret; 1: movl %0, %%ecx; int $0x29"
            : : "i"(STACK_COOKIE_FAILURE));
}

__attribute__((naked)) static void call_without_check(void) { __asm__("jmpq *%rax"); }

void (*const __guard_dispatch_icall_fptr)(void) = call_without_check;
#else
__attribute__((naked)) void __fastcall __security_check_cookie(uintptr_t cookie) {
    __asm__("cmpl ___security_cookie, %%ecx; jne 1f; ret; 1: movl %0, %%ecx; int $0x29"
            : : "i"(STACK_COOKIE_FAILURE));
}
#endif

__attribute__((naked)) static void accept_any_target(void) { __asm__("ret"); }

void (*const __guard_check_icall_fptr)(void) = accept_any_target;

/* These handlers would test the cookie as an exception passes. */
#ifdef _WIN64
int __CxxFrameHandler3(EXCEPTION_RECORD *, void *frame, CONTEXT *, void *dispatcher);

int __GSHandlerCheck(EXCEPTION_RECORD *record, void *frame, CONTEXT *context, void *dispatcher) {
    return ExceptionContinueSearch;
}

int __GSHandlerCheck_SEH(EXCEPTION_RECORD *record, void *frame, CONTEXT *context, void *dispatcher) {
    return __C_specific_handler(record, frame, context, dispatcher);
}

int __GSHandlerCheck_EH(EXCEPTION_RECORD *record, void *frame, CONTEXT *context, void *dispatcher) {
    return __CxxFrameHandler3(record, frame, context, dispatcher);
}
#else
int _except_handler4_common(
    uintptr_t *cookie, void *check, EXCEPTION_RECORD *, void *frame, CONTEXT *, void *dispatcher);

int _except_handler4(EXCEPTION_RECORD *record, void *frame, CONTEXT *context, void *dispatcher) {
    return _except_handler4_common(
        &__security_cookie, __security_check_cookie, record, frame, context, dispatcher);
}
#endif

/* The compiler puts this table of virtual functions into each record of a C++ type. Nothing
 * destroys such a record, so the table's one entry is never called. */
void (*const type_info_table[1])(void) __asm__("??_7type_info@@6B@") = {NULL};
