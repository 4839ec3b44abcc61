// The functions of CUDA's maths library on integers and bits, under the names that clang calls.
#include "numbers.h"

using namespace manycell;

#define FUNCTION extern "C" __attribute__((always_inline))

FUNCTION u32 __nv_abs(s32 x) { return x < 0 ? 0 - u32(x) : x; }
FUNCTION u64 __nv_llabs(s64 x) { return x < 0 ? 0 - u64(x) : x; }
FUNCTION u32 __nv_brev(u32 x) { return __builtin_bitreverse32(x); }
FUNCTION u64 __nv_brevll(u64 x) { return __builtin_bitreverse64(x); }
FUNCTION s32 __nv_clz(u32 x) { return __builtin_clzg(x, 32); }
FUNCTION s32 __nv_clzll(u64 x) { return __builtin_clzg(x, 64); }
FUNCTION s32 __nv_ffs(s32 x) { return __builtin_ffs(x); }
FUNCTION s32 __nv_ffsll(s64 x) { return __builtin_ffsl(x); }
FUNCTION s32 __nv_popc(u32 x) { return __builtin_popcount(x); }
FUNCTION s32 __nv_popcll(u64 x) { return __builtin_popcountl(x); }
FUNCTION u32 __nv_byte_perm(u32 x, u32 y, u32 selector) {
    return permute_bytes(x, y, selector & 0x7777);
}

#define SMALLER_AND_LARGER(prefix, T)                                                              \
    FUNCTION T __nv_##prefix##min(T x, T y) { return x < y ? x : y; }                              \
    FUNCTION T __nv_##prefix##max(T x, T y) { return x > y ? x : y; }
SMALLER_AND_LARGER(, s32) SMALLER_AND_LARGER(u, u32)
SMALLER_AND_LARGER(ll, s64) SMALLER_AND_LARGER(ull, u64)

#define ARITHMETIC(prefix, T, Wide)                                                                \
    FUNCTION T __nv_##prefix##hadd(T x, T y) { return T((Wide(x) + y) >> 1); }                     \
    FUNCTION T __nv_##prefix##rhadd(T x, T y) { return T((Wide(x) + y + 1) >> 1); }                \
    FUNCTION T __nv_##prefix##mulhi(T x, T y) { return multiply_high(x, y); }                      \
    FUNCTION Wide __nv_##prefix##mul64hi(Wide x, Wide y) { return multiply_high(x, y); }           \
    FUNCTION T __nv_##prefix##mul24(T x, T y) {                                                    \
        return T(Wide(T(u32(x) << 8) >> 8) * (T(u32(y) << 8) >> 8));                               \
    }                                                                                              \
    FUNCTION u32 __nv_##prefix##sad(T x, T y, u32 sum) {                                           \
        return sum + (x > y ? u32(x) - u32(y) : u32(y) - u32(x));                                  \
    }
ARITHMETIC(, s32, s64) ARITHMETIC(u, u32, u64)

#define SAME_BITS(name, To, From) FUNCTION To __nv_##name(From x) { return cast_bits<To>(x); }
SAME_BITS(float_as_int, s32, float) SAME_BITS(int_as_float, float, s32)
SAME_BITS(float_as_uint, u32, float) SAME_BITS(uint_as_float, float, u32)
SAME_BITS(double_as_longlong, s64, double) SAME_BITS(longlong_as_double, double, s64)

FUNCTION u32 __nv_double2hiint(double x) { return u32(cast_bits<u64>(x) >> 32); }
FUNCTION u32 __nv_double2loint(double x) { return u32(cast_bits<u64>(x)); }
FUNCTION double __nv_hiloint2double(u32 high, u32 low) {
    return cast_bits<double>(u64(high) << 32 | low);
}
