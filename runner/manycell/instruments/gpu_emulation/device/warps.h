// Barriers, shuffles and votes, for both the compiler's intrinsics and inline PTX.
#pragma once

#include "registers.h"

#define COLLECTIVE extern "C" __attribute__((convergent, nomerge))
// These are in hooks.cpp. The 0 stands for the place in the source, which is filled in later.
COLLECTIVE manycell::u32 manycell_sync_threads(manycell::u32 site, bool vote);
COLLECTIVE manycell::u32 manycell_find_active_lanes(manycell::u32 site);

#define INLINE inline __attribute__((always_inline))

namespace manycell {

enum class ShuffleMode { up, down, bfly, idx };

struct Shuffled {
    u32 value;
    bool is_in_range;
};

INLINE u64 meet_warp(WarpOperation operation, u32 mask, u64 value, u32 argument = 0) {
    [[clang::nomerge]] return manycell_meet_warp(operation, mask, value, argument);
}

// Do PTX's `shfl.sync`. `limits` has the last lane of a segment, and above it the segment's mask.
INLINE Shuffled shuffle(ShuffleMode mode, u32 mask, u32 value, u32 distance, u32 limits) {
    const s32 lane = s32(nvvm_read_ptx_sreg_laneid());
    const s32 step = distance % WARP_SIZE;
    const s32 segment_mask = (limits >> 8) % WARP_SIZE;
    const s32 first = lane & segment_mask;
    const s32 bound = first | (s32(limits % WARP_SIZE) & ~segment_mask);
    s32 source = first | (step & ~segment_mask);
    if (mode == ShuffleMode::up)
        source = lane - step;
    else if (mode == ShuffleMode::down)
        source = lane + step;
    else if (mode == ShuffleMode::bfly)
        source = lane ^ step;
    const bool is_in_range = mode == ShuffleMode::up ? source >= bound : source <= bound;
    const u32 from = u32(is_in_range ? source : lane);
    return {u32(meet_warp(WarpOperation::SHUFFLE, mask, value, from)), is_in_range};
}

INLINE u32 ballot(u32 mask, bool vote) { return u32(meet_warp(WarpOperation::BALLOT, mask, vote)); }

INLINE bool vote_any(u32 mask, bool vote) { return ballot(mask, vote) != 0; }

INLINE bool vote_all(u32 mask, bool vote) { return ballot(mask, !vote) == 0; }

INLINE bool vote_uni(u32 mask, bool vote) {
    const u32 agreeing = u32(meet_warp(WarpOperation::MATCH, mask, vote));
    return agreeing == ballot(mask, true);
}

INLINE u32 match_any(u32 mask, u64 value) {
    return u32(meet_warp(WarpOperation::MATCH, mask, value));
}

INLINE void wait_at_barrier(u32 number, u32 thread_count = 0) {
    [[clang::nomerge]] manycell_wait_at_barrier({number, thread_count, 0, false});
}

// Combine the values of the lanes in a mask.
template <class T, class Combine> INLINE T reduce_warp(u32 mask, T value, Combine combine) {
    u32 lanes = ballot(mask, true);
    T total = T(meet_warp(WarpOperation::SHUFFLE, mask, u32(value), __builtin_ctz(lanes)));
    for (lanes &= lanes - 1; lanes; lanes &= lanes - 1) {
        const u32 lane = __builtin_ctz(lanes);
        total = combine(total, T(meet_warp(WarpOperation::SHUFFLE, mask, u32(value), lane)));
    }
    return total;
}

} // namespace manycell
