// Rounding, half precision and bit fields, as a GPU does them.
#pragma once

#include "warps.h"

namespace manycell {

// To the nearest, towards zero, down and up. These are the processor's own numbers for them.
enum class Rounding : u32 { rn = 0, rd = 1, ru = 2, rz = 3 };

template <class To, class From> INLINE To cast_bits(From value) {
    return __builtin_bit_cast(To, value);
}

// Return `compute(values...)` with the processor in another rounding mode.
template <class Compute, class... Values>
__attribute__((noinline)) auto compute_in_mode(Rounding mode, Compute compute, Values... values) {
    constexpr u32 MODE_SHIFT = 13;
    const u32 usual = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(usual | u32(mode) << MODE_SHIFT);
    // Being volatile keeps the arithmetic between the two changes of mode.
    auto reload = [](auto value) {
        volatile auto copy = value;
        return copy;
    };
    const auto result = reload(compute(reload(values)...));
    __builtin_ia32_ldmxcsr(usual);
    return result;
}

template <class Compute, class... Values>
INLINE auto compute_rounded(Rounding mode, Compute compute, Values... values) {
    return mode == Rounding::rn ? compute(values...) : compute_in_mode(mode, compute, values...);
}

INLINE double round_to_whole(double value, Rounding mode) {
    switch (mode) {
    case Rounding::rn: return __builtin_rint(value);
    case Rounding::rd: return __builtin_floor(value);
    case Rounding::ru: return __builtin_ceil(value);
    case Rounding::rz: return __builtin_trunc(value);
    }
}

template <class T> constexpr bool IS_SIGNED = T(-1) < T(0);
template <class T> constexpr T LARGEST = T(~u64(0) >> (64 - 8 * sizeof(T) + IS_SIGNED<T>));
template <class T> constexpr T SMALLEST = T(~LARGEST<T>);

// Convert to an integer. A value that does not fit gives the nearest that does.
template <class T> INLINE T convert_to_integer(double value, Rounding mode, bool from_double) {
    if (value != value)
        return from_double || sizeof(T) == 8 ? T(u64(1) << (8 * sizeof(T) - 1)) : T(0);
    const double whole = round_to_whole(value, mode);
    if (whole <= double(SMALLEST<T>))
        return SMALLEST<T>;
    return whole >= double(LARGEST<T>) ? LARGEST<T> : T(whole);
}

// A floating-point format of 16 bits.
template <int FRACTION_BITS> struct Narrow {
    static constexpr int BIAS = (1 << (14 - FRACTION_BITS)) - 1;
    static constexpr u16 SIGN = 0x8000;
    static constexpr u16 NOT_A_NUMBER = 0x7fff;
    static constexpr u16 INFINITE = NOT_A_NUMBER >> FRACTION_BITS << FRACTION_BITS;

    static double power_of_two(int exponent) {
        return cast_bits<double>(u64(exponent + 1023) << 52);
    }

    static double decode(u16 bits) {
        const int magnitude = bits & ~SIGN;
        const int exponent = magnitude >> FRACTION_BITS;
        const int fraction = magnitude % (1 << FRACTION_BITS);
        double value = fraction * power_of_two(1 - BIAS - FRACTION_BITS);
        if (magnitude >= INFINITE)
            value = fraction ? __builtin_nan("") : __builtin_inf();
        else if (exponent)
            value = (1 + fraction * power_of_two(-FRACTION_BITS)) * power_of_two(exponent - BIAS);
        return bits & SIGN ? -value : value;
    }

    static u16 encode(double value, Rounding mode) {
        if (value != value)
            return NOT_A_NUMBER;
        const u16 sign = __builtin_signbit(value) ? SIGN : 0;
        if (__builtin_isinf(value))
            return sign | INFINITE;
        const int own_exponent = int(cast_bits<u64>(value) << 1 >> 53) - 1023;
        const int exponent = own_exponent < 1 - BIAS ? 1 - BIAS : own_exponent;
        const double steps = round_to_whole(value * power_of_two(FRACTION_BITS - exponent), mode);
        // The leading 1 of `steps`, or a carry from rounding, adds to the exponent.
        const int magnitude = ((exponent + BIAS - 1) << FRACTION_BITS) + int(__builtin_fabs(steps));
        if (magnitude < INFINITE)
            return sign | u16(magnitude);
        const Rounding outwards = sign ? Rounding::rd : Rounding::ru;
        return sign | (mode == Rounding::rn || mode == outwards ? INFINITE : INFINITE - 1);
    }
};

using Half = Narrow<10>;
using BrainFloat = Narrow<7>;

template <class T> INLINE T saturate(T value) { return value > 1 ? 1 : value > 0 ? value : 0; }

// What `.ftz` does to a float.
INLINE float flush_to_zero(float value) {
    return __builtin_fabsf(value) < __FLT_MIN__ ? __builtin_copysignf(0, value) : value;
}

// NaN loses against any number, and -0 is less than +0.
template <class T> INLINE T choose_smaller(T a, T b) {
    if (a == b)
        return __builtin_signbit(double(a)) ? a : b;
    return a < b || b != b ? a : b;
}

template <class T> INLINE T choose_larger(T a, T b) {
    if (a == b)
        return __builtin_signbit(double(a)) ? b : a;
    return a > b || b != b ? a : b;
}

// A shift by the width or more leaves no bit, where x86 would shift by the remainder.
template <class T> INLINE T shift_left(T value, u64 count) {
    return count < 8 * sizeof(T) ? T(u64(value) << count) : T(0);
}

template <class T> INLINE T shift_right(T value, u64 count) {
    if (count < 8 * sizeof(T))
        return value >> count;
    return value < 0 ? T(-1) : T(0);
}

// A GPU does not trap in a division. By zero it gives all ones.
template <class T> INLINE T divide(T a, T b) {
    if (b == 0)
        return T(-1);
    return IS_SIGNED<T> && b == T(-1) ? T(0 - u64(a)) : a / b;
}

template <class T> INLINE T take_remainder(T a, T b) {
    if (b == 0)
        return T(-1);
    return IS_SIGNED<T> && b == T(-1) ? T(0) : a % b;
}

template <class T> INLINE T multiply_high(T a, T b) {
    if (IS_SIGNED<T>)
        return T(__int128(a) * b >> 8 * sizeof(T));
    return T((unsigned __int128)(a)*b >> 8 * sizeof(T));
}

// Do PTX's `prmt`: each digit of the selector takes a byte of `b:a`, or with 8 added its sign.
INLINE u32 permute_bytes(u32 a, u32 b, u32 selector) {
    const u64 bytes = u64(b) << 32 | a;
    u32 result = 0;
    for (u32 place = 0; place < 4; place++) {
        const u32 digit = selector >> 4 * place;
        const s8 byte = s8(bytes >> 8 * (digit % 8));
        result |= u32(u8(digit & 8 ? byte >> 7 : byte)) << 8 * place;
    }
    return result;
}

} // namespace manycell
