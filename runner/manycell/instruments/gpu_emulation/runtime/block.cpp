// Starting a block's threads, and choosing which one runs. waiting.cpp has what they wait for.
#include "block.h"

#include <string.h>

#include "memory.h"
#include "settings.h"

namespace manycell {

__thread Running manycell_running;
__thread Block *running_block;

namespace {

constexpr u64 SHARED_ALIGNMENT = 4096;
// A warp that waits in a loop lets the next one run after so many rounds.
constexpr u32 ROUNDS_PER_TURN = 64;
// A block lets other blocks run after so many yields.
constexpr u32 YIELDS_PER_TURN = 1024;
constexpr u32 DEEPEST_STACK = 24;

Index split_number(u64 number, Index size) {
    return {u32(number % size.x), u32(number / size.x % size.y), u32(number / size.x / size.y)};
}

} // namespace

void Block::join(Grid &grid) {
    const Launch &launch = grid.launch;
    const Unit &unit = *launch.loaded.unit;
    const Settings &settings = get_settings();
    grid_ = &grid;
    reverses_order_ = settings.reverses_order;
    finds_races_ = settings.finds_races;
    warp_count_ = (grid.start_order.size() + WARP_SIZE - 1) / WARP_SIZE;
    for (Locals &locals : locals_)
        locals.clear();

    const u64 shared_size = unit.shared_end - unit.shared_start;
    if (shared_memory_.size() < shared_size + 2 * SHARED_ALIGNMENT)
        shared_memory_.resize(shared_size + 2 * SHARED_ALIGNMENT);
    const u64 distance = u64(shared_memory_.data()) - u64(unit.shared_start);

    Running &running = manycell_running;
    running.block_size = launch.block_size;
    running.grid_size = launch.grid_size;
    running.dynamic_shared_size = launch.dynamic_shared_size;
    running.checks_each_access = settings.checks_each_access();
    running.arena_start = get_arena_start();
    running.arena_size = running.checks_each_access ? 0 : 2 * ARENA_HALF;
    running.shared_start = u64(unit.shared_start);
    running.shared_size = running.checks_each_access ? 0 : shared_size;
    running.shared_shift = (distance + SHARED_ALIGNMENT - 1) & ~(SHARED_ALIGNMENT - 1);
    running.reserved_shared = u64(unit.dynamic_shared) + RESERVED_SHARED_OFFSET;
    running.has_returned_early = has_returned_early_;
    running.grid_workspace = launch.grid_workspace;
}

void Block::run(u64 number) {
    manycell_running.block = split_number(number, grid_->launch.grid_size);
    history = {number};
    is_interleaved_ = false;
    memset(has_returned_early_, false, grid_->start_order.size());
    fill_shared_memory();
    stacks_.give_back_all();
    first_stack_ = stacks_.take();
    running_block = this;
    manycell_switch_fiber(&host_stack_pointer_, stacks_.prepare(first_stack_, run_in_line));
    running_block = nullptr;
    if (finds_races_)
        races::judge_last_write();
}

void Block::fill_shared_memory() {
    const Launch &launch = grid_->launch;
    const Unit &unit = *launch.loaded.unit;
    const Kernel &kernel = *launch.loaded.kernel;
    auto fill = [](const char *placeholder, u64 size) {
        void *copy = reinterpret_cast<void *>(u64(placeholder) + manycell_running.shared_shift);
        memset(copy, get_settings().fill, size);
    };
    for (u64 index = 0; index < kernel.shared_variable_count; index++) {
        const Variable &variable = unit.variables[kernel.shared_variables[index]];
        fill(variable.address, variable.size);
    }
    if (launch.dynamic_shared_size)
        fill(unit.dynamic_shared, launch.dynamic_shared_size);
    const u64 reserved = manycell_running.reserved_shared + manycell_running.shared_shift;
    if (unit.architecture >= 80)
        memset(reinterpret_cast<void *>(reserved), 0, RESERVED_SHARED_SIZE);
}

void Block::run_in_line() {
    Block &block = *running_block;
    const auto entry = block.grid_->launch.loaded.kernel->entry;
    const char *parameters = block.grid_->launch.parameters;
    for (const ThreadIndex &thread : block.grid_->start_order) {
        manycell_running.thread = thread;
        entry(parameters);
        if (block.is_interleaved_)
            block.end_thread();
    }
    block.stacks_.give_back(block.first_stack_);
    block.leave();
}

void Block::run_in_fiber() {
    const Launch &launch = running_block->grid_->launch;
    launch.loaded.kernel->entry(launch.parameters);
    running_block->end_thread();
}

// Set up what only threads that wait need. Those before the running one have ended.
void Block::begin_interleaving() {
    is_interleaved_ = true;
    live_count_ = round_count_ = yield_count_ = 0;
    stray_rank_ = NOBODY;
    memset(warps_, 0, warp_count_ * sizeof(Warp));
    memset(barriers_, 0, sizeof barriers_);
    const u32 own_rank = manycell_running.thread.rank;
    bool has_ended = true;
    for (const auto &[index, rank] : grid_->start_order) {
        has_ended = has_ended && rank != own_rank;
        if (has_ended) {
            note_end(rank);
            continue;
        }
        threads_[rank].stack_pointer = nullptr;
        threads_[rank].index = index;
        Warp &warp = warps_[rank / WARP_SIZE];
        warp.ready = warp.live |= 1u << rank % WARP_SIZE;
        live_count_++;
    }
    threads_[own_rank].stack = first_stack_;
}

void Block::note_end(u32 rank) {
    if (!has_returned_early_[rank] && stray_rank_ == NOBODY)
        stray_rank_ = rank;
}

void Block::end_thread() {
    if (!is_interleaved_)
        begin_interleaving();
    const u32 rank = manycell_running.thread.rank;
    Warp &warp = warps_[rank / WARP_SIZE];
    warp.live &= ~(1u << rank % WARP_SIZE);
    warp.ready &= warp.live;
    live_count_--;
    note_end(rank);
    const u32 next = live_count_ ? choose_next() : NOBODY;
    stacks_.give_back(threads_[rank].stack);
    if (next == NOBODY)
        leave();
    void *unused;
    switch_to(next, &unused);
    __builtin_unreachable();
}

void Block::yield() {
    if (!is_interleaved_)
        begin_interleaving();
    if (++yield_count_ % YIELDS_PER_TURN == 0) {
        grid_->let_others_run();
        if (grid_->has_failed())
            leave();
    }
    suspend();
}

// Run other threads until this one is ready, and its turn has come.
void Block::suspend() {
    const u32 rank = manycell_running.thread.rank;
    threads_[rank].frame = __builtin_frame_address(0);
    const u32 next = choose_next();
    if (next != rank)
        switch_to(next, &threads_[rank].stack_pointer);
}

void Block::switch_to(u32 rank, void **save) {
    Thread &thread = threads_[rank];
    if (!thread.stack_pointer) {
        thread.stack = stacks_.take();
        thread.stack_pointer = stacks_.prepare(thread.stack, run_in_fiber);
    }
    manycell_running.thread = {thread.index, rank};
    manycell_switch_fiber(save, thread.stack_pointer);
}

u32 Block::choose_first_lane(u32 lanes) const {
    return reverses_order_ ? WARP_SIZE - 1 - __builtin_clz(lanes) : __builtin_ctz(lanes);
}

u32 Block::choose_next() {
    const u32 rank = manycell_running.thread.rank;
    const u32 lane = rank % WARP_SIZE;
    const u32 later_lanes = reverses_order_ ? (1u << lane) - 1 : ~1u << lane;
    const u32 candidates = warps_[rank / WARP_SIZE].ready & later_lanes;
    return candidates ? rank - lane + choose_first_lane(candidates) : choose_after_round();
}

u32 Block::choose_after_round() {
    const u32 own_warp = manycell_running.thread.rank / WARP_SIZE;
    const Warp &warp = warps_[own_warp];
    const bool is_turn_over = ++round_count_ >= ROUNDS_PER_TURN;
    if (warp.meeting)
        settle_meetings(own_warp, is_turn_over);
    if (warp.ready && !is_turn_over)
        return own_warp * WARP_SIZE + choose_first_lane(warp.ready);

    round_count_ = 0;
    while (true) {
        for (u32 step = 1; step <= warp_count_; step++) {
            const u32 number =
                (own_warp + (reverses_order_ ? warp_count_ - step : step)) % warp_count_;
            if (warps_[number].ready)
                return number * WARP_SIZE + choose_first_lane(warps_[number].ready);
        }
        // The threads that a barrier still lacked may have ended.
        bool has_released = false;
        for (Barrier &barrier : barriers_)
            has_released |= barrier.is_for_whole_block && release_if_complete(barrier, 0);
        if (!has_released)
            report_deadlock();
    }
}

// Go back to `run`. Threads that have not ended are dropped.
void Block::leave() {
    void *unused;
    manycell_switch_fiber(&unused, host_stack_pointer_);
    __builtin_unreachable();
}

void Block::fail(cudaError_t error, const char *kind, const std::string &message,
                 std::vector<TitledStack> stacks) {
    if (stacks.empty())
        stacks.push_back({"", capture_stack()});
    if (grid_->note_failure(error))
        report(kind, message, stacks);
    leave();
}

Stack Block::capture_stack() const {
    return capture_stack_of(manycell_running.thread.rank, __builtin_frame_address(0));
}

Stack Block::capture_stack_of(u32 rank, void *frame) const {
    const u32 stack = get_stack(rank);
    Stack addresses;
    // A frame starts with the frame pointer of its caller, and then has the return address.
    for (void **words = static_cast<void **>(frame);
         stacks_.is_on_stack(words, stack) && words[1] && addresses.size() < DEEPEST_STACK;
         words = static_cast<void **>(words[0]))
        addresses.push_back(words[1]);
    return addresses;
}

bool Block::is_own_local(const void *address) const {
    return stacks_.is_on_stack(address, get_stack(manycell_running.thread.rank));
}

std::string Block::describe_thread() const { return describe_thread(manycell_running.thread.rank); }

std::string Block::describe_thread(u32 rank) const {
    return manycell::describe_thread(grid_->launch, history.block_number, rank);
}

std::string describe_thread(const Launch &launch, u64 block_number, u32 rank) {
    const Index thread = split_number(rank, launch.block_size);
    const Index block = split_number(block_number, launch.grid_size);
    return format("thread (%u,%u,%u) of block (%u,%u,%u)", thread.x, thread.y, thread.z, block.x,
                  block.y, block.z);
}

void manycell_yield() { running_block->yield(); }

void manycell_exit_thread() {
    manycell_running.has_returned_early[manycell_running.thread.rank] = true;
    running_block->end_thread();
}

} // namespace manycell
