// From CUDA 13.2 on, this header needs a macro of crt/math_functions.h, which clang does not read.
#pragma clang system_header

#if __GLIBC_PREREQ(2, 42)
#define _NV_RSQRT_SPECIFIER noexcept(true)
#else
#define _NV_RSQRT_SPECIFIER
#endif

#include_next <crt/math_functions.hpp>
