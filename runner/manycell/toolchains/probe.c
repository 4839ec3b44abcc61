/* Records what the compiler builds for. It is compiled and never run: facts.py searches the
 * object file for the markers MCNUM, MCBIGEND and MCTXT. */
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>

/* TEXT gives a macro's value as a string. DIGITS gives a number as three digits and a space,
 * and serves for values such as sizeof that the preprocessor does not know. */
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
#define DIGITS(n) (char)('0' + (n) / 100), (char)('0' + (n) / 10 % 10), (char)('0' + (n) % 10), ' '

/* The widths of four types in bits, and whether char is signed. */
const char manycell_numbers[] = {
    'M', 'C', 'N', 'U', 'M', '[',
    DIGITS(8 * sizeof(void *)), DIGITS(8 * sizeof(long)), DIGITS(8 * sizeof(wchar_t)),
    DIGITS(8 * sizeof(long double)), DIGITS(CHAR_MIN < 0), ']', 0};

/* These bytes spell the marker for big-endian only where the most significant byte comes first. */
const unsigned int manycell_order[] = {0x4D434249, 0x47454E44};

/* Pairs of name=value, separated by semicolons. */
const char manycell_words[] = "MCTXT[compiler="
#if defined(__clang__) && defined(_MSC_VER)
    "clang-cl " TEXT(__clang_major__) "." TEXT(__clang_minor__) "." TEXT(__clang_patchlevel__)
#elif defined(__clang__)
    "clang " TEXT(__clang_major__) "." TEXT(__clang_minor__) "." TEXT(__clang_patchlevel__)
#elif defined(_MSC_VER)
    "msvc " TEXT(_MSC_VER)
#else
    "gcc " TEXT(__GNUC__) "." TEXT(__GNUC_MINOR__) "." TEXT(__GNUC_PATCHLEVEL__)
#endif
    ";os="
#if defined(_WIN32)
    "windows;path_separator=\\"
#elif defined(__APPLE__)
    "macos;path_separator=/"
#else
    "linux;path_separator=/"
#endif
    ";c_runtime="
#if defined(__GLIBC__)
    "glibc " TEXT(__GLIBC__) "." TEXT(__GLIBC_MINOR__)
#elif defined(__linux__) && defined(__DEFINED_wchar_t)
    /* musl has no macro that names it. Its headers guard each type with a macro of this form. */
    "musl"
#elif defined(_UCRT) || defined(_MSC_VER)
    "ucrt"
#elif defined(_WIN32)
    "msvcrt"
#elif defined(__APPLE__)
    "libSystem"
#else
    "unknown"
#endif
    ";fast_math="
#if defined(__FAST_MATH__) || defined(_M_FP_FAST)
    "1"
#endif
    ";cpu_features="
#if defined(__SSE2__) || defined(_M_X64) || (defined(_M_IX86_FP) && _M_IX86_FP >= 2)
    "sse2 "
#endif
#ifdef __SSE4_2__
    "sse4.2 "
#endif
#ifdef __AVX__
    "avx "
#endif
#ifdef __AVX2__
    "avx2 "
#endif
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    "fma "
#endif
#ifdef __AVX512F__
    "avx512f "
#endif
#if defined(__ARM_NEON) || defined(_M_ARM64)
    "neon "
#endif
#ifdef __ARM_FEATURE_SVE
    "sve "
#endif
#ifdef __VX__
    "vx "
#endif
    "]";
