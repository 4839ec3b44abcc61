// LLVM's intrinsics for NVIDIA's GPUs. `llvm.nvvm.vote.any.sync` is here as `nvvm_vote_any_sync`.
#include "numbers.h"

using namespace manycell;

#define INTRINSIC extern "C" __attribute__((always_inline))

// Barriers and fences

INTRINSIC void nvvm_barrier0() { manycell_sync_threads(0, false); }
INTRINSIC u32 nvvm_barrier0_popc(u32 vote) { return manycell_sync_threads(0, vote); }
INTRINSIC u32 nvvm_barrier0_or(u32 vote) { return manycell_sync_threads(0, vote) != 0; }
INTRINSIC u32 nvvm_barrier0_and(u32 vote) { return manycell_sync_threads(0, !vote) == 0; }
INTRINSIC void nvvm_bar_sync(u32 number) { wait_at_barrier(number); }
INTRINSIC void nvvm_barrier_sync(u32 number) { wait_at_barrier(number); }
INTRINSIC void nvvm_barrier_sync_cnt(u32 number, u32 count) { wait_at_barrier(number, count); }
INTRINSIC void nvvm_bar_warp_sync(u32 mask) { meet_warp(WarpOperation::SYNC, mask, 0); }
INTRINSIC void nvvm_membar_cta() { manycell_fence(); }
INTRINSIC void nvvm_membar_gl() { manycell_fence(); }
INTRINSIC void nvvm_membar_sys() { manycell_fence(); }

// Warps. The forms without a mask are for the lanes that have come there together.

INTRINSIC u32 nvvm_activemask() { return manycell_find_active_lanes(0); }

#define SHUFFLE(mode, suffix, T)                                                                   \
    INTRINSIC T nvvm_shfl_sync_##mode##_##suffix(u32 mask, T value, u32 distance, u32 limits) {    \
        const u32 bits = cast_bits<u32>(value);                                                    \
        return cast_bits<T>(shuffle(ShuffleMode::mode, mask, bits, distance, limits).value);       \
    }                                                                                              \
    INTRINSIC T nvvm_shfl_##mode##_##suffix(T value, u32 distance, u32 limits) {                   \
        return nvvm_shfl_sync_##mode##_##suffix(nvvm_activemask(), value, distance, limits);       \
    }
#define SHUFFLES(mode) SHUFFLE(mode, i32, u32) SHUFFLE(mode, f32, float)
SHUFFLES(up) SHUFFLES(down) SHUFFLES(bfly) SHUFFLES(idx)

#define VOTE(name, T, function)                                                                    \
    INTRINSIC T nvvm_vote_##name##_sync(u32 mask, bool vote) { return function(mask, vote); }      \
    INTRINSIC T nvvm_vote_##name(bool vote) { return function(nvvm_activemask(), vote); }
VOTE(ballot, u32, ballot) VOTE(any, bool, vote_any) VOTE(all, bool, vote_all)
VOTE(uni, bool, vote_uni)

INTRINSIC u32 nvvm_match_any_sync_i32(u32 mask, u32 value) { return match_any(mask, value); }
INTRINSIC u32 nvvm_match_any_sync_i64(u32 mask, u64 value) { return match_any(mask, value); }

// intrinsics.ll has the callers of this, whose result C++ cannot spell.
INTRINSIC u32 manycell_match_all(u32 mask, u64 value) {
    return match_any(mask, value) == ballot(mask, true) ? mask : 0;
}

// LLVM wants the mask last, but clang 19's header passes it first.
#define REDUCTION(name, T, expression)                                                             \
    INTRINSIC T nvvm_redux_sync_##name(u32 mask, T value) {                                        \
        return reduce_warp(mask, value, [](T a, T b) { return expression; });                      \
    }
REDUCTION(add, u32, a + b) REDUCTION(and, u32, a & b) REDUCTION(or, u32, a | b)
REDUCTION(xor, u32, a ^ b) REDUCTION(min, s32, a < b ? a : b) REDUCTION(max, s32, a > b ? a : b)
REDUCTION(umin, u32, a < b ? a : b) REDUCTION(umax, u32, a > b ? a : b)

// Atomic operations for one block or for the whole system. clang spells most others in plain IR.

template <class T> static T exchange_if_equal(T *address, T expected, T value) {
    constexpr int ORDER = __ATOMIC_RELAXED;
    __atomic_compare_exchange_n(address, &expected, value, false, ORDER, ORDER);
    return expected;
}

INTRINSIC u16 manycell_exchange_short_if_equal(u16 *address, u16 expected, u16 value) {
    return exchange_if_equal(address, expected, value);
}

#define ATOMIC(name, scope, suffix, T, builtin)                                                    \
    INTRINSIC T nvvm_atomic_##name##_##scope##_##suffix##_p0(T *address, T value) {                \
        return builtin(address, value, __ATOMIC_RELAXED);                                          \
    }
#define INTEGER_ATOMICS(scope, suffix, T)                                                          \
    ATOMIC(add_gen_i, scope, suffix, T, __atomic_fetch_add)                                        \
    ATOMIC(and_gen_i, scope, suffix, T, __atomic_fetch_and)                                        \
    ATOMIC(or_gen_i, scope, suffix, T, __atomic_fetch_or)                                          \
    ATOMIC(xor_gen_i, scope, suffix, T, __atomic_fetch_xor)                                        \
    ATOMIC(exch_gen_i, scope, suffix, T, __atomic_exchange_n)                                      \
    INTRINSIC T nvvm_atomic_cas_gen_i_##scope##_##suffix##_p0(T *address, T expected, T value) {   \
        return exchange_if_equal(address, expected, value);                                        \
    }
#define SCOPED_ATOMICS(scope)                                                                      \
    INTEGER_ATOMICS(scope, i32, u32)                                                               \
    INTEGER_ATOMICS(scope, i64, u64)                                                               \
    ATOMIC(add_gen_f, scope, f32, float, __atomic_fetch_add)                                       \
    ATOMIC(add_gen_f, scope, f64, double, __atomic_fetch_add)
SCOPED_ATOMICS(cta) SCOPED_ATOMICS(sys)

// The rest

INTRINSIC u32 nvvm_read_ptx_sreg_clock() { return u32(manycell_read_clock()); }
INTRINSIC u64 nvvm_read_ptx_sreg_clock64() { return manycell_read_clock(); }
INTRINSIC void nvvm_nanosleep(u32) { manycell_yield(); }

INTRINSIC float manycell_flush_to_zero(float value) { return flush_to_zero(value); }

#define IS_IN_SPACE(name, space)                                                                   \
    INTRINSIC bool nvvm_isspacep_##name(const void *address) {                                     \
        return manycell_find_space(address) == Space::space;                                       \
    }
IS_IN_SPACE(global, GLOBAL) IS_IN_SPACE(shared, SHARED) IS_IN_SPACE(const, CONSTANT)
IS_IN_SPACE(local, LOCAL)

// Return the position of the `count`th set bit from `start` on. A negative count goes back.
INTRINSIC u32 nvvm_fns(u32 mask, u32 start, s32 count) {
    if (count == 0)
        return shift_right(mask, start) & 1 ? start : ~0u;
    const s32 step = count > 0 ? 1 : -1;
    for (u32 position = start; position < WARP_SIZE; position += step) {
        if (mask >> position & 1)
            count -= step;
        if (count == 0)
            return position;
    }
    return ~0u;
}

// These stand for the IR's instructions whose result a GPU defines, and C++ does not.
#define DEFINED_INSTRUCTIONS(bits)                                                                 \
    INTRINSIC u##bits manycell_shl_i##bits(u##bits a, u##bits b) { return shift_left(a, b); }      \
    INTRINSIC u##bits manycell_lshr_i##bits(u##bits a, u##bits b) { return shift_right(a, b); }    \
    INTRINSIC s##bits manycell_ashr_i##bits(s##bits a, u##bits b) { return shift_right(a, b); }    \
    INTRINSIC u##bits manycell_udiv_i##bits(u##bits a, u##bits b) { return divide(a, b); }         \
    INTRINSIC s##bits manycell_sdiv_i##bits(s##bits a, s##bits b) { return divide(a, b); }         \
    INTRINSIC u##bits manycell_urem_i##bits(u##bits a, u##bits b) { return take_remainder(a, b); } \
    INTRINSIC s##bits manycell_srem_i##bits(s##bits a, s##bits b) { return take_remainder(a, b); }
DEFINED_INSTRUCTIONS(32) DEFINED_INSTRUCTIONS(64)

// nvcc converts to at least 32 bits, and then drops the upper ones.
#define CONVERSION(name, bits, To, Wide, From)                                                     \
    INTRINSIC To manycell_##name##_i##bits##_##From(From value) {                                  \
        return To(convert_to_integer<Wide>(value, Rounding::rz, sizeof(From) == 8));               \
    }
#define CONVERSIONS(bits, wide_bits, From)                                                         \
    CONVERSION(fptosi, bits, s##bits, s##wide_bits, From)                                          \
    CONVERSION(fptoui, bits, u##bits, u##wide_bits, From)
#define ALL_CONVERSIONS(From)                                                                      \
    CONVERSIONS(8, 32, From) CONVERSIONS(16, 32, From) CONVERSIONS(32, 32, From)                   \
    CONVERSIONS(64, 64, From)
ALL_CONVERSIONS(float) ALL_CONVERSIONS(double)
