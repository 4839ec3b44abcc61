// One launch of a kernel: handing its blocks to threads of the host.
#pragma once

#include <driver_types.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "units.h"

namespace manycell {

// So many blocks can run at once, and so wait for each other.
constexpr u32 MOST_RESIDENT_BLOCKS = 16;

struct Launch {
    const LoadedKernel &loaded;
    Index grid_size, block_size;
    u32 dynamic_shared_size;
    const char *parameters;
    // It is 0 unless the launch is cooperative.
    u64 grid_workspace;
    std::chrono::steady_clock::time_point start_time = std::chrono::steady_clock::now();
};

class Grid {
  public:
    explicit Grid(const Launch &launch);

    // Run all blocks, and return the error of the first that has failed.
    cudaError_t run();

    // Let other blocks go on, since the calling one may be waiting for them.
    void let_others_run();

    // Return whether this is the first failure.
    bool note_failure(cudaError_t error);
    bool has_failed() const { return error_ != cudaSuccess; }

    const Launch &launch;
    // The threads of a block, in the order in which they start.
    std::vector<ThreadIndex> start_order;

  private:
    void work(bool is_first);
    void add_helpers(u32 count);
    u64 choose_block(u64 position) const;
    void await_turn();
    void end_turn();

    const u64 block_count_;
    std::atomic<u64> started_count_{0};
    std::atomic<cudaError_t> error_{cudaSuccess};
    std::mutex mutex_;
    std::vector<std::thread> helpers_;
    // While each access is checked, only one worker runs at a time.
    std::condition_variable turn_has_ended_;
    u64 next_ticket_ = 0, served_ticket_ = 0;
};

} // namespace manycell
