// Barriers, and the meetings of a warp's lanes for shuffles and votes.
#include <string.h>

#include "block.h"

namespace manycell {
namespace {

template <class Visit> void for_each_lane(u32 lanes, Visit visit) {
    for (; lanes; lanes &= lanes - 1)
        visit(u32(__builtin_ctz(lanes)));
}

} // namespace

Block::Barrier &Block::get_barrier(u32 number) {
    if (!is_interleaved_)
        begin_interleaving();
    if (number >= BARRIER_COUNT)
        fail(cudaErrorIllegalInstruction, "barrier",
             format("%s uses barrier %u, and the last is 15", describe_thread().c_str(), number));
    return barriers_[number];
}

u32 Block::wait_at_barrier(BarrierWait wait) {
    Barrier &barrier = get_barrier(wait.number);
    const u32 rank = manycell_running.thread.rank;
    threads_[rank].frame = __builtin_frame_address(0);
    if (!barrier.is_awaited) {
        barrier.is_awaited = true;
        barrier.is_for_whole_block = wait.thread_count == 0;
        barrier.first_rank = rank;
        barrier.site = wait.site;
    } else if (wait.site != barrier.site && wait.site && barrier.site) {
        fail(cudaErrorLaunchFailure, "barrier", "not all threads reach this barrier",
             {{"", describe_wait(barrier.first_rank).stack}, describe_wait(rank)});
    }
    const u32 lane_bit = 1u << rank % WARP_SIZE;
    warps_[rank / WARP_SIZE].ready &= ~lane_bit;
    barrier.waiting[rank / WARP_SIZE] |= lane_bit;
    barrier.vote_count += wait.vote;
    barrier.arrived_count++;
    release_if_complete(barrier, wait.thread_count);
    suspend();
    return barrier.vote_result;
}

void Block::arrive_at_barrier(u32 number, u32 thread_count) {
    Barrier &barrier = get_barrier(number);
    barrier.arrived_count++;
    release_if_complete(barrier, thread_count);
    // The rest of the warp must arrive before this lane can do so again.
    yield();
}

bool Block::release_if_complete(Barrier &barrier, u32 thread_count) {
    if (barrier.arrived_count < (thread_count ? thread_count : live_count_))
        return false;
    if (!thread_count) {
        if (stray_rank_ != NOBODY)
            fail(cudaErrorLaunchFailure, "barrier",
                 format(
                     "not all threads reach this barrier: %s has gone past it to the kernel's end",
                     describe_thread(stray_rank_).c_str()),
                 {{"", describe_wait(barrier.first_rank).stack}});
        memset(has_returned_early_, false, grid_->start_order.size());
    }
    for (u32 warp = 0; warp < warp_count_; warp++) {
        warps_[warp].ready |= barrier.waiting[warp];
        barrier.waiting[warp] = 0;
    }
    barrier.vote_result = barrier.vote_count;
    barrier.arrived_count = barrier.vote_count = 0;
    barrier.is_awaited = barrier.is_for_whole_block = false;
    history.note_barrier();
    return true;
}

u64 Block::meet_warp(WarpOperation operation, u32 mask, u64 value, u32 argument) {
    if (!is_interleaved_)
        begin_interleaving();
    const u32 rank = manycell_running.thread.rank;
    const u32 lane_bit = 1u << rank % WARP_SIZE;
    if (operation != WarpOperation::ACTIVE_MASK && !(mask & lane_bit))
        fail(cudaErrorIllegalInstruction, "barrier",
             format("%s is not in the mask 0x%x of its own warp operation",
                    describe_thread().c_str(), mask));
    Thread &thread = threads_[rank];
    thread.operation = operation;
    thread.mask = mask;
    thread.value = value;
    thread.argument = argument;
    warps_[rank / WARP_SIZE].ready &= ~lane_bit;
    warps_[rank / WARP_SIZE].meeting |= lane_bit;
    suspend();
    return thread.value;
}

// Hold each meeting to which all lanes have come. No lane is expected for the active mask, so that
// waits until the others have gone as far as they can.
void Block::settle_meetings(u32 warp_number, bool is_turn_over) {
    const Warp &warp = warps_[warp_number];
    const Thread *lanes = &threads_[warp_number * WARP_SIZE];
    for (u32 unsettled = warp.meeting; unsettled;) {
        const u32 lane = __builtin_ctz(unsettled);
        const u32 partners = find_partners(warp_number, lane);
        if (lanes[lane].operation != WarpOperation::ACTIVE_MASK &&
            partners == (lanes[lane].mask & warp.live))
            hold_meeting(warp_number, partners);
        unsettled &= ~partners;
    }
    if (warp.ready && !is_turn_over)
        return;
    for (u32 unsettled = warp.meeting; unsettled;) {
        const u32 lane = __builtin_ctz(unsettled);
        const u32 partners = find_partners(warp_number, lane);
        if (lanes[lane].operation == WarpOperation::ACTIVE_MASK)
            hold_meeting(warp_number, partners);
        unsettled &= ~partners;
    }
}

// Return the lanes that wait for the same meeting as this one.
u32 Block::find_partners(u32 warp_number, u32 lane) const {
    const Warp &warp = warps_[warp_number];
    const Thread *lanes = &threads_[warp_number * WARP_SIZE];
    const Thread &own = lanes[lane];
    const bool goes_by_site = own.operation == WarpOperation::ACTIVE_MASK;
    u32 partners = 0;
    for_each_lane(warp.meeting, [&](u32 number) {
        const Thread &other = lanes[number];
        const bool is_same = goes_by_site ? other.argument == own.argument
                                          : ((other.mask ^ own.mask) & warp.live) == 0;
        partners |= u32(is_same && other.operation == own.operation) << number;
    });
    return partners;
}

void Block::hold_meeting(u32 warp_number, u32 partners) {
    Thread *lanes = &threads_[warp_number * WARP_SIZE];
    // CUDA leaves open what a lane reads from one that does not take part. Reductions rely on 0,
    // among them NVIDIA's own sample.
    u64 values[WARP_SIZE] = {};
    u32 votes = 0;
    for_each_lane(partners, [&](u32 lane) {
        values[lane] = lanes[lane].value;
        votes |= u32(values[lane] != 0) << lane;
    });
    for_each_lane(partners, [&](u32 lane) {
        Thread &thread = lanes[lane];
        if (thread.operation == WarpOperation::SHUFFLE) {
            thread.value = values[thread.argument];
        } else if (thread.operation == WarpOperation::MATCH) {
            thread.value = 0;
            for_each_lane(partners, [&](u32 other) {
                thread.value |= u64(values[other] == values[lane]) << other;
            });
        } else {
            thread.value = thread.operation == WarpOperation::BALLOT ? votes : partners;
        }
    });
    warps_[warp_number].meeting &= ~partners;
    warps_[warp_number].ready |= partners;
    if (finds_races_)
        history.note_meeting(warp_number, partners, lanes[__builtin_ctz(partners)].operation);
}

void Block::report_deadlock() {
    for (u32 number = 0; number < warp_count_; number++) {
        const Warp &warp = warps_[number];
        if (!warp.meeting)
            continue;
        const u32 lane = __builtin_ctz(warp.meeting);
        const u32 rank = number * WARP_SIZE + lane;
        const u32 absent = threads_[rank].mask & warp.live & ~find_partners(number, lane);
        const u32 absent_rank = number * WARP_SIZE + __builtin_ctz(absent);
        fail(
            cudaErrorLaunchFailure, "barrier",
            format("not all lanes in the mask 0x%x reach this warp operation", threads_[rank].mask),
            {{"", describe_wait(rank).stack}, describe_wait(absent_rank)});
    }
    std::vector<TitledStack> stacks;
    for (const Barrier &barrier : barriers_)
        if (barrier.is_awaited)
            stacks.push_back(describe_wait(barrier.first_rank));
    fail(cudaErrorLaunchFailure, "barrier", "fewer threads reach this barrier than it waits for",
         stacks);
}

TitledStack Block::describe_wait(u32 rank) const {
    return {describe_thread(rank) + " waits", capture_stack_of(rank, threads_[rank].frame)};
}

u32 manycell_wait_at_barrier(BarrierWait wait) { return running_block->wait_at_barrier(wait); }

void manycell_arrive_at_barrier(u32 number, u32 thread_count) {
    running_block->arrive_at_barrier(number, thread_count);
}

u64 manycell_meet_warp(WarpOperation operation, u32 mask, u64 value, u32 argument) {
    return running_block->meet_warp(operation, mask, value, argument);
}

} // namespace manycell
