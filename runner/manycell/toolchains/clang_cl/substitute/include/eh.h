/* MSVC's eh.h, whose functions have C's names in the UCRT. */
#pragma once
#include <corecrt.h>

struct _EXCEPTION_POINTERS;
typedef void (*terminate_function)(void), (*terminate_handler)(void);
typedef void (*unexpected_function)(void), (*unexpected_handler)(void);
typedef void (*_se_translator_function)(unsigned, struct _EXCEPTION_POINTERS *);

#ifdef __cplusplus
extern "C" {
__declspec(noreturn) void terminate() throw();
terminate_handler set_terminate(terminate_handler) throw(), _get_terminate();
void unexpected();
unexpected_handler set_unexpected(unexpected_handler) throw(), _get_unexpected();
_se_translator_function _set_se_translator(_se_translator_function);
bool __uncaught_exception();
int __uncaught_exceptions();
}
#endif
