#include "grid.h"

#include <pthread.h>
#include <sched.h>
#include <xmmintrin.h>

#include <algorithm>
#include <chrono>

#include "block.h"
#include "races.h"
#include "settings.h"

namespace manycell {
namespace {

// A shorter launch is not worth the start of a thread, and then has one fixed order too.
constexpr std::chrono::microseconds TIME_ALONE(100);
// Code may rely on earlier blocks having started, as CUB's scan does. So only as many are reversed
// as can run at once.
constexpr u64 REVERSED_BLOCKS = MOST_RESIDENT_BLOCKS / 2;
// The host may flush tiny numbers to zero, or round in another way.
constexpr u32 DEFAULT_FLOAT_MODE = 0x1f80;

// Only one grid runs at a time, and its mutex guards this.
std::vector<Block *> &get_idle_blocks() {
    static auto &blocks = *new std::vector<Block *>;
    return blocks;
}

// Linux may leave a new thread waiting on its parent's core for longer than a launch takes.
void move_to_other_cores(std::thread &thread) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return;
    cpu_set_t other_cores = cores;
    CPU_CLR(sched_getcpu(), &other_cores);
    pthread_setaffinity_np(thread.native_handle(), sizeof other_cores, &other_cores);
    pthread_setaffinity_np(thread.native_handle(), sizeof cores, &cores);
}

} // namespace

Grid::Grid(const Launch &launch)
    : launch(launch),
      block_count_(u64(launch.grid_size.x) * launch.grid_size.y * launch.grid_size.z) {
    const Index size = launch.block_size;
    start_order.reserve(size.x * size.y * size.z);
    for (u32 z = 0; z < size.z; z++)
        for (u32 y = 0; y < size.y; y++)
            for (u32 x = 0; x < size.x; x++)
                start_order.push_back({{x, y, z}, u32(start_order.size())});
    if (get_settings().reverses_order)
        std::reverse(start_order.begin(), start_order.end());
}

cudaError_t Grid::run() {
    work(true);
    // No block is left to start, so no helper is added any more.
    std::unique_lock lock(mutex_);
    std::vector<std::thread> helpers = std::move(helpers_);
    lock.unlock();
    for (std::thread &helper : helpers)
        helper.join();
    races::end_launch();
    return error_;
}

void Grid::work(bool is_first) {
    std::unique_lock lock(mutex_);
    auto &idle_blocks = get_idle_blocks();
    if (idle_blocks.empty())
        idle_blocks.push_back(new Block);
    Block *block = idle_blocks.back();
    idle_blocks.pop_back();
    lock.unlock();

    const u32 hosts_float_mode = _mm_getcsr();
    _mm_setcsr(DEFAULT_FLOAT_MODE);
    await_turn();
    block->join(*this);
    bool may_add_helpers = is_first && !get_settings().checks_each_access();
    for (u64 position; !has_failed() && (position = started_count_++) < block_count_;) {
        block->run(choose_block(position));
        if (may_add_helpers && std::chrono::steady_clock::now() - launch.start_time > TIME_ALONE) {
            add_helpers(get_settings().cores - 1);
            may_add_helpers = false;
        }
    }
    end_turn();
    _mm_setcsr(hosts_float_mode);

    lock.lock();
    idle_blocks.push_back(block);
}

u64 Grid::choose_block(u64 position) const {
    if (!get_settings().reverses_order)
        return position;
    const u64 first = position / REVERSED_BLOCKS * REVERSED_BLOCKS;
    const u64 last = std::min(first + REVERSED_BLOCKS, block_count_) - 1;
    return last - (position - first);
}

void Grid::add_helpers(u32 count) {
    const std::lock_guard lock(mutex_);
    const u64 wanted = std::min<u64>(helpers_.size() + count, MOST_RESIDENT_BLOCKS - 1);
    while (helpers_.size() < wanted && started_count_ < block_count_ && !has_failed())
        move_to_other_cores(helpers_.emplace_back([this] { work(false); }));
}

void Grid::let_others_run() {
    add_helpers(1);
    end_turn();
    std::this_thread::yield();
    await_turn();
}

void Grid::await_turn() {
    if (!get_settings().checks_each_access())
        return;
    std::unique_lock lock(mutex_);
    const u64 ticket = next_ticket_++;
    turn_has_ended_.wait(lock, [&] { return served_ticket_ == ticket; });
}

void Grid::end_turn() {
    if (!get_settings().checks_each_access())
        return;
    const std::lock_guard lock(mutex_);
    served_ticket_++;
    turn_has_ended_.notify_all();
}

bool Grid::note_failure(cudaError_t error) {
    cudaError_t none = cudaSuccess;
    return error_.compare_exchange_strong(none, error);
}

} // namespace manycell
