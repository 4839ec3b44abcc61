// What translated device code and the runtime know of each other.
#pragma once

namespace manycell {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long;

constexpr u32 WARP_SIZE = 32;

// All memory that CUDA allocates lies in the first half of one range of addresses, the arena. A
// device pointer is the same place in the second half, which is not mapped. So the host cannot use
// one, and device code first turns it into its twin.
constexpr u64 ARENA_HALF = u64(1) << 34;

// A thread that waits in a loop of atomic operations must let the others run.
constexpr u32 ATOMICS_PER_TURN = 64;

struct Index {
    u32 x, y, z;
};

struct ThreadIndex {
    Index index;
    u32 rank;
};

// The CUDA thread that a thread of the host is running.
struct Running {
    ThreadIndex thread;
    Index block, block_size, grid_size;
    u32 dynamic_shared_size;
    u32 atomic_count;
    // The ranges that device code reaches without asking the runtime. While the runtime checks each
    // access, their sizes are 0.
    u64 arena_start, arena_size;
    u64 shared_start, shared_size;
    // What leads from a __shared__ variable, which is only a placeholder, to this block's copy.
    u64 shared_shift;
    u64 reserved_shared;
    bool checks_each_access;
    // By rank: whether a thread has left a function by `return` since its last barrier.
    bool *has_returned_early;
    // The counter on which a cooperative launch synchronises its grid.
    u64 grid_workspace;
};

// The bits of an access's description. translation/accesses.py has the same numbers.
enum Access : u32 {
    READS = 1,
    WRITES = 2,
    ATOMIC = 4,
    VOLATILE = 8,
    COMPARES = 16,
    // Either makes an access one that other threads are meant to see.
    STRONG = ATOMIC | VOLATILE,
};

enum class WarpOperation : u32 { SYNC, SHUFFLE, BALLOT, MATCH, ACTIVE_MASK };

// The tables that translation/tables.py writes for each source file.
enum class Space : u64 { GLOBAL, CONSTANT, SHARED, MANAGED, LOCAL };

struct Variable {
    const char *name;
    char *address;
    u64 size;
    Space space;
};

// The unused bytes after each variable of the source.
constexpr u64 VARIABLE_GAP = 256;

struct Kernel {
    const char *name;
    void (*entry)(const char *parameters);
    const u64 *parameter_sizes;
    u64 parameter_count;
    // The limit from __launch_bounds__, or 0.
    u64 most_threads;
    // The __shared__ variables that it can reach, as positions among the unit's variables.
    const u64 *shared_variables;
    u64 shared_variable_count;
};

constexpr u64 PARAMETER_ALIGNMENT = 64;

// From sm_80 on, cooperative groups have some shared memory of their own, which starts with zeros.
// It follows the most dynamic shared memory that a kernel can have.
constexpr u64 RESERVED_SHARED_OFFSET = 227 << 10, RESERVED_SHARED_SIZE = 1 << 10;

struct Unit {
    const char *name;
    u64 architecture;
    const Kernel *kernels;
    u64 kernel_count;
    const Variable *variables;
    u64 variable_count;
    // The section that has the __shared__ variables of the whole binary.
    char *shared_start, *shared_end;
    char *dynamic_shared;
};

// What a thread waits for at a barrier.
struct BarrierWait {
    u32 number;
    // How many threads take part, or 0 for all of the block.
    u32 thread_count;
    // The place in the source, if all threads must wait at the same one. Otherwise 0.
    u32 site;
    bool vote;
};

#pragma GCC visibility push(default)
extern "C" {

extern __thread Running manycell_running __attribute__((tls_model("initial-exec")));

void manycell_register_unit(const Unit *unit);
// Check an access, and return the address at which its memory really is. `object` is the variable
// that the address was computed from, if that is known.
void *manycell_check_access(void *address, u64 size, u32 access, u32 alignment, void *object);
// Tell of a local variable that is reached through pointers, with `gap` unused bytes on each side.
void manycell_add_local(char *start, u64 size, u64 gap);
[[noreturn]] void manycell_report_local_overrun(s64 offset, u64 size, u64 object_size);

// Return the number of threads that voted true.
u32 manycell_wait_at_barrier(BarrierWait wait);
void manycell_arrive_at_barrier(u32 number, u32 thread_count);
// `argument` is the lane to read for SHUFFLE, and the place in the source for ACTIVE_MASK.
u64 manycell_meet_warp(WarpOperation operation, u32 mask, u64 value, u32 argument);
void manycell_yield();
void manycell_fence();
Space manycell_find_space(const void *address);
u64 manycell_read_clock();
[[noreturn]] void manycell_exit_thread();
[[noreturn]] void manycell_trap();
// End the process, since it needs something that the emulator lacks.
[[noreturn]] void manycell_lack(const char *name);

}
#pragma GCC visibility pop

} // namespace manycell
