// Running the threads of one block on one thread of the host.
//
// Threads run one after the other, on one stack, until the first has to wait. From then on each has
// a fiber. The lanes of a warp then take turns until none can go on, and the next warp follows.
#pragma once

#include "fibers.h"
#include "grid.h"
#include "locals.h"
#include "races.h"
#include "reports.h"

namespace manycell {

constexpr u32 MOST_WARPS = MOST_THREADS / WARP_SIZE;
constexpr u32 BARRIER_COUNT = 16;

// One object runs many blocks, of many grids, one at a time.
class Block {
  public:
    // Get ready for the blocks of a grid, on the calling thread of the host.
    void join(Grid &grid);
    // Run the block that has this place in the grid, counted along x first.
    void run(u64 number);

    // The running thread calls the rest.

    u32 wait_at_barrier(BarrierWait wait);
    void arrive_at_barrier(u32 number, u32 thread_count);
    u64 meet_warp(WarpOperation operation, u32 mask, u64 value, u32 argument);
    void yield();
    [[noreturn]] void end_thread();
    // Report a fault, and end the launch with an error.
    [[noreturn]] void fail(cudaError_t error, const char *kind, const std::string &message,
                           std::vector<TitledStack> stacks = {});

    Stack capture_stack() const;
    std::string describe_thread() const;
    bool is_own_local(const void *address) const;
    Locals &get_own_locals() { return locals_[get_stack(manycell_running.thread.rank)]; }
    bool is_any_local(const void *address) const { return stacks_.is_on_any_stack(address); }
    const Launch &get_launch() const { return grid_->launch; }

    races::BlockHistory history;

  private:
    struct Thread {
        // It is null until the thread has started.
        void *stack_pointer;
        u32 stack;
        Index index;
        // For reports: the frame in which it waits.
        void *frame;
        // What it brings to a meeting of its warp. `value` then gets the result.
        WarpOperation operation;
        u32 mask, argument;
        u64 value;
    };

    // Each member has a bit for each lane.
    struct Warp {
        u32 live, ready, meeting;
    };

    struct Barrier {
        u32 arrived_count, vote_count;
        // These are about the first thread that waits.
        u32 first_rank, site;
        bool is_awaited, is_for_whole_block;
        u32 waiting[MOST_WARPS];
        u32 vote_result;
    };

    static constexpr u32 NOBODY = ~0u;

    // block.cpp
    static void run_in_line();
    static void run_in_fiber();
    void fill_shared_memory();
    void begin_interleaving();
    void note_end(u32 rank);
    void suspend();
    void switch_to(u32 rank, void **save);
    u32 choose_next();
    u32 choose_after_round();
    u32 choose_first_lane(u32 lanes) const;
    [[noreturn]] void leave();
    u32 get_stack(u32 rank) const { return is_interleaved_ ? threads_[rank].stack : first_stack_; }
    Stack capture_stack_of(u32 rank, void *frame) const;

    // waiting.cpp
    Barrier &get_barrier(u32 number);
    bool release_if_complete(Barrier &barrier, u32 thread_count);
    void settle_meetings(u32 warp_number, bool is_turn_over);
    u32 find_partners(u32 warp_number, u32 lane) const;
    void hold_meeting(u32 warp_number, u32 partners);
    [[noreturn]] void report_deadlock();
    std::string describe_thread(u32 rank) const;
    TitledStack describe_wait(u32 rank) const;

    Grid *grid_ = nullptr;
    bool reverses_order_ = false, finds_races_ = false;
    u32 warp_count_ = 0;
    FiberStacks stacks_;
    // By the number of a stack.
    Locals locals_[MOST_THREADS];
    std::vector<char> shared_memory_;
    void *host_stack_pointer_ = nullptr;
    u32 first_stack_ = 0;

    bool is_interleaved_ = false;
    u32 live_count_ = 0;
    // How often the lanes of the present warp have taken turns.
    u32 round_count_ = 0;
    u32 yield_count_ = 0;
    // A thread that has come to the kernel's end since the last barrier, without a `return`.
    u32 stray_rank_ = NOBODY;
    Thread threads_[MOST_THREADS];
    Warp warps_[MOST_WARPS];
    Barrier barriers_[BARRIER_COUNT];
    bool has_returned_early_[MOST_THREADS];
};

// The block that this thread of the host is in, if any.
extern __thread Block *running_block __attribute__((tls_model("initial-exec")));

// Return a text such as "thread (3,0,0) of block (1,0,0)".
std::string describe_thread(const Launch &launch, u64 block_number, u32 rank);

} // namespace manycell
