// What the C++ that translation/ptx_instructions.py writes for inline PTX is made of.
//
// Each register is a u64 that holds bits. A type of PTX is a struct that reads a value from those,
// and writes one back.
#pragma once

#include "numbers.h"

namespace manycell::ptx {

template <class T> struct Integer {
    using Value = T;
    using Bits = T;
    static INLINE T read(u64 bits) { return T(bits); }
    // A signed value fills a wider register with its sign.
    static INLINE u64 write(T value, Rounding = Rounding::rn) { return u64(value); }
};

template <class T, class SameSize> struct Float {
    using Value = T;
    using Bits = SameSize;
    static INLINE T read(u64 bits) { return cast_bits<T>(Bits(bits)); }
    template <class From> static INLINE u64 write(From value, Rounding mode = Rounding::rn) {
        return cast_bits<Bits>(compute_rounded(mode, [](From x) { return T(x); }, value));
    }
};

// Arithmetic on 16 bits is done with doubles, and rounded once.
template <class Format> struct NarrowFloat {
    using Value = double;
    using Bits = u16;
    static INLINE double read(u64 bits) { return Format::decode(u16(bits)); }
    static INLINE u64 write(double value, Rounding mode = Rounding::rn) {
        return Format::encode(value, mode);
    }
};

using Pred = Integer<bool>;
using U8 = Integer<u8>;
using U16 = Integer<u16>;
using U32 = Integer<u32>;
using U64 = Integer<u64>;
using S8 = Integer<s8>;
using S16 = Integer<s16>;
using S32 = Integer<s32>;
using S64 = Integer<s64>;
using F32 = Float<float, u32>;
using F64 = Float<double, u64>;
using F16 = NarrowFloat<Half>;
using BF16 = NarrowFloat<BrainFloat>;

INLINE u64 join_halves(u64 low, u64 high) { return u32(u16(high)) << 16 | u16(low); }

// What `.relu` does.
template <class T> INLINE T clamp_negative(T value) { return value <= 0 ? 0 : value; }

template <class T> INLINE T take_absolute(T value) {
    return __builtin_signbit(double(value)) ? -value : value;
}

INLINE float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
INLINE double multiply_add(double a, double b, double c) { return __builtin_fma(a, b, c); }

template <class T, class From> INLINE T clamp_to(From value) {
    if (__int128(value) < SMALLEST<T>)
        return SMALLEST<T>;
    return __int128(value) > LARGEST<T> ? LARGEST<T> : T(value);
}

// Do `bfe`.
template <class T> INLINE T extract_field(T value, u8 start, u8 length) {
    constexpr u32 WIDTH = 8 * sizeof(T);
    if (length == 0)
        return 0;
    const u32 unused = length < WIDTH ? WIDTH - length : 0;
    return shift_right(shift_left(shift_right(value, start), unused), unused);
}

// Do `bfi`.
template <class T> INLINE T insert_field(T field, T into, u8 start, u8 length) {
    const T mask = shift_left(T(shift_left(T(1), length) - 1), start);
    return (into & ~mask) | (shift_left(field, start) & mask);
}

// Do `bfind`: return the position of the highest bit that is not a sign.
template <class T> INLINE u32 find_highest_bit(T value) {
    return 63 - __builtin_clzg(u64(value < 0 ? T(~value) : value), 64);
}

// Do `lop3`. Each bit of the table is the result for one combination of three bits.
INLINE u32 apply_truth_table(u32 a, u32 b, u32 c, u8 table) {
    u32 result = 0;
    for (u32 row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

// Return one of the bytes or half words in a register.
template <class Part> INLINE s32 take_part(u64 bits, u32 number) {
    return Part(bits >> 8 * sizeof(Part) * number);
}

// Do an instruction such as `vadd4` on each part, and pack the results.
template <class Part, class Compute> INLINE u32 pack_parts(u64 a, u64 b, Compute compute) {
    constexpr u32 WIDTH = 8 * sizeof(Part);
    u32 packed = 0;
    for (u32 number = 0; number < 4 / sizeof(Part); number++) {
        const u32 result = compute(take_part<Part>(a, number), take_part<Part>(b, number));
        packed |= result % (1u << WIDTH) << WIDTH * number;
    }
    return packed;
}

template <class Part, class Compute> INLINE u32 add_parts(u64 a, u64 b, Compute compute) {
    u32 sum = 0;
    for (u32 number = 0; number < 4 / sizeof(Part); number++)
        sum += compute(take_part<Part>(a, number), take_part<Part>(b, number));
    return sum;
}

// Return the generic address of one in shared memory, which may have been cut to 32 bits.
INLINE u64 widen_shared_address(u64 address) {
    const u32 low = nvvm_read_ptx_sreg_shared_start_low();
    return (u64(nvvm_read_ptx_sreg_shared_start_high()) << 32 | low) + u32(address - low);
}

template <class Bits, u32 COUNT> struct alignas(sizeof(Bits) * COUNT) Vector {
    Bits parts[COUNT];
};

// Load a vector in one access, since a reader may rely on seeing all of it or none.
template <class Bits, u32 COUNT, bool IS_STRONG> INLINE Vector<Bits, COUNT> load(u64 address) {
    using Whole = Bits __attribute__((vector_size(sizeof(Bits) * COUNT)));
    if (IS_STRONG)
        return cast_bits<Vector<Bits, COUNT>>(Whole(*reinterpret_cast<volatile Whole *>(address)));
    return cast_bits<Vector<Bits, COUNT>>(*reinterpret_cast<Whole *>(address));
}

template <class Bits, u32 COUNT, bool IS_STRONG>
INLINE void store(u64 address, Vector<Bits, COUNT> values) {
    using Whole = Bits __attribute__((vector_size(sizeof(Bits) * COUNT)));
    if (IS_STRONG)
        *reinterpret_cast<volatile Whole *>(address) = cast_bits<Whole>(values);
    else
        *reinterpret_cast<Whole *>(address) = cast_bits<Whole>(values);
}

// Do `atom`: replace the bits at an address by `change(bits)`, and return the old ones.
template <class Bits, class Change> INLINE u64 change_atomically(u64 address, Change change) {
    Bits *place = reinterpret_cast<Bits *>(address);
    Bits old = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(place, &old, Bits(change(u64(old))), false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return u64(old);
}

// Do `cp.async` at once. The bytes beyond `source_size` become 0.
INLINE void copy_to_shared(u64 to, u64 from, u64 size, u64 source_size) {
    char *target = reinterpret_cast<char *>(to);
    __builtin_memcpy(target, reinterpret_cast<char *>(from), source_size);
    __builtin_memset(target + source_size, 0, size - source_size);
}

} // namespace manycell::ptx
