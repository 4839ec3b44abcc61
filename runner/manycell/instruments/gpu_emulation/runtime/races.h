// Finding data races between the threads of one launch, and between those and other streams.
//
// Each place in memory remembers its last write and two reads. A new access races with one of those
// if either is a write, not both are atomic or volatile, and nothing has put them in order.
// ThreadSanitizer cannot do this: it loses races among more than about a hundred fibers.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "footprint.h"

namespace manycell::races {

// By rank, and then by lane: the time up to which a thread follows another of its warp.
using WarpClocks = std::vector<std::array<u32, WARP_SIZE>>;

// What has put the accesses of a block's threads in order. The clock ticks at each such event.
struct BlockHistory {
    u64 block_number;
    u32 clock = 0;
    u32 last_barrier = 0;
    // Any warp operation ends the reads before it, but only __syncwarp publishes the writes.
    WarpClocks after_reads = {}, after_writes = {};
    // Whether a thread has read an atomic or volatile value, which may be another's signal.
    bool has_listened = false;

    void note_barrier() { last_barrier = ++clock; }
    void note_meeting(u32 warp_number, u32 lanes, WarpOperation operation);
    void note_fence();
};

struct CheckedAccess {
    // The address that the kernel has used, and the one at which the bytes really are.
    const void *address;
    char *real;
    u64 size;
    u32 access;
    bool is_shared;
    void *return_address;

    Span get_span() const { return {real, real + size}; }
};

// Check an access that the running thread is about to make.
void check(const CheckedAccess &access);
// Call this before any access, so that the last write can be judged by what it has written.
void judge_last_write();
// Let no access to memory that is freed race with one after it is allocated again.
void forget(Span span);
void end_launch();

} // namespace manycell::races
