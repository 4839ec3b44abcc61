/* Every header of the substitute SDK reads this first.
 *
 * The headers from mingw-w64 ask for gcc's macros under private names, so they take the paths that
 * are written for gcc while a project sees only MSVC's macros. */
#pragma once

#define __hidden__GNUC__ 4
#define __hidden__GNUC_MINOR__ 2
#define __hidden__GNUC_PATCHLEVEL__ 1
#define __hidden__GXX_EXPERIMENTAL_CXX0X__ 1
#define __hidden__MINGW32__ 1
#define __hidden__MSVCRT__ 1
#ifdef _WIN64
#define __hidden__MINGW64__ 1
#else
#define _X86_ 1
#endif

#define _UCRT
#define __MINGW_USE_VC2005_COMPAT
#define __CRT__NO_INLINE 1
#define __MINGW_IMPORT extern __declspec(dllimport)
/* Some functions of the C runtime are in its DLL, and some in a static library. */
#define _CRTIMP
#define _SECIMP
#define _CRT_INTERNAL_LOCAL_PRINTF_OPTIONS                                                         \
    (_CRT_INTERNAL_PRINTF_LEGACY_WIDE_SPECIFIERS | _CRT_INTERNAL_PRINTF_STANDARD_ROUNDING)
#define _CRT_INTERNAL_PRINTF_STANDARD_ROUNDING 0x0020ULL

#ifdef __cplusplus
#define __BEGIN_C_NAMES extern "C" {
#define __END_C_NAMES }
/* mingw-w64 has templates in the place of `__uuidof`, which is a keyword here. */
#define DECLSPEC_UUID(id) __declspec(uuid(id))
#else
#define __BEGIN_C_NAMES
#define __END_C_NAMES
#endif

#ifndef NULL
#ifdef __cplusplus
#define NULL 0
#else
#define NULL ((void *)0)
#endif
#endif
