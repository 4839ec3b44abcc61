/* The functions of printf's and scanf's families that Microsoft's headers define inline, and
 * mingw-w64's only declare. Each hands its arguments to a general function of the UCRT. */
#include "start_up.h"

#include <conio.h>
#include <stdarg.h>
#include <stdio.h>

#define PRINTING _CRT_INTERNAL_LOCAL_PRINTF_OPTIONS
#define AS_IN_C99 (PRINTING | _CRT_INTERNAL_PRINTF_STANDARD_SNPRINTF_BEHAVIOR)
#define AS_BEFORE_C99 (PRINTING | _CRT_INTERNAL_PRINTF_LEGACY_VSPRINTF_NULL_TERMINATION)
#define SCANNING _CRT_INTERNAL_LOCAL_SCANF_OPTIONS
#define WITH_SIZES (SCANNING | _CRT_INTERNAL_SCANF_SECURECRT)
#define UNBOUNDED ((size_t)-1)

typedef const char *Text;
typedef const wchar_t *WideText;

int __conio_common_vcprintf_s(unsigned long long options, Text, _locale_t, va_list);
int __conio_common_vcwprintf_s(unsigned long long options, WideText, _locale_t, va_list);

/* Defines a function whose last parameter is `va_list rest`. */
#define WITH_LIST(name, result, ...)                                                               \
    REPLACEABLE int name(__VA_ARGS__, va_list rest) {                                              \
        int count = result;                                                                        \
        return count < 0 ? -1 : count;                                                             \
    }

/* Defines a function with `...` after the parameter `last`, which `result` gets as `rest`. */
#define VARIADIC(name, last, result, ...)                                                          \
    REPLACEABLE int name(__VA_ARGS__, ...) {                                                       \
        va_list rest;                                                                              \
        va_start(rest, last);                                                                      \
        int count = result;                                                                        \
        va_end(rest);                                                                              \
        return count < 0 ? -1 : count;                                                             \
    }

#define BOTH(name, list_name, last, result, ...)                                                   \
    VARIADIC(name, last, result, __VA_ARGS__) WITH_LIST(list_name, result, __VA_ARGS__)

BOTH(printf, vprintf, format, __stdio_common_vfprintf(PRINTING, stdout, format, NULL, rest), Text format)
BOTH(fprintf, vfprintf, format, __stdio_common_vfprintf(PRINTING, file, format, NULL, rest),
     FILE *file, Text format)
BOTH(sprintf, vsprintf, format,
     __stdio_common_vsprintf(AS_BEFORE_C99, text, UNBOUNDED, format, NULL, rest), char *text, Text format)
BOTH(snprintf, vsnprintf, format, __stdio_common_vsprintf(AS_IN_C99, text, size, format, NULL, rest),
     char *text, size_t size, Text format)
BOTH(_snprintf, _vsnprintf, format,
     __stdio_common_vsprintf(AS_BEFORE_C99, text, size, format, NULL, rest),
     char *text, size_t size, Text format)
BOTH(_snwprintf, _vsnwprintf, format,
     __stdio_common_vswprintf(AS_BEFORE_C99, text, size, format, NULL, rest),
     wchar_t *text, size_t size, WideText format)
VARIADIC(fwprintf, format, __stdio_common_vfwprintf(PRINTING, file, format, NULL, rest),
         FILE *file, WideText format)
BOTH(_scprintf, _vscprintf, format,
     __stdio_common_vsprintf(AS_IN_C99, NULL, 0, format, NULL, rest), Text format)

BOTH(scanf, vscanf, format, __stdio_common_vfscanf(SCANNING, stdin, format, NULL, rest), Text format)
BOTH(fscanf, vfscanf, format, __stdio_common_vfscanf(SCANNING, file, format, NULL, rest),
     FILE *file, Text format)
BOTH(sscanf, vsscanf, format, __stdio_common_vsscanf(SCANNING, text, UNBOUNDED, format, NULL, rest),
     Text text, Text format)
VARIADIC(_snwscanf, format, __stdio_common_vswscanf(SCANNING, text, size, format, NULL, rest),
         WideText text, size_t size, WideText format)
VARIADIC(_snscanf, format, __stdio_common_vsscanf(SCANNING, text, size, format, NULL, rest),
         Text text, size_t size, Text format)

BOTH(_cprintf_s, _vcprintf_s, format, __conio_common_vcprintf_s(PRINTING, format, NULL, rest), Text format)
BOTH(_cprintf_s_l, _vcprintf_s_l, locale, __conio_common_vcprintf_s(PRINTING, format, locale, rest),
     Text format, _locale_t locale)
BOTH(_cwprintf_s, _vcwprintf_s, format, __conio_common_vcwprintf_s(PRINTING, format, NULL, rest),
     WideText format)
BOTH(_cwprintf_s_l, _vcwprintf_s_l, locale, __conio_common_vcwprintf_s(PRINTING, format, locale, rest),
     WideText format, _locale_t locale)
VARIADIC(_cscanf_s, format, __conio_common_vcscanf(WITH_SIZES, format, NULL, rest), Text format)
VARIADIC(_cscanf_s_l, locale, __conio_common_vcscanf(WITH_SIZES, format, locale, rest),
         Text format, _locale_t locale)
VARIADIC(_cwscanf_s, format, __conio_common_vcwscanf(WITH_SIZES, format, NULL, rest), WideText format)
VARIADIC(_cwscanf_s_l, locale, __conio_common_vcwscanf(WITH_SIZES, format, locale, rest),
         WideText format, _locale_t locale)
