// The memory that kernels can reach: allocations in the arena, and some ranges outside it.
#pragma once

#include <optional>

#include "footprint.h"
#include "reports.h"

namespace manycell {

constexpr u64 PAGE_BYTES = 4096;

enum class MemoryKind { DEVICE, MANAGED, PINNED };

struct Region {
    // The address at which the bytes really are.
    char *start;
    u64 size;
    MemoryKind kind;
    // The variable, if it is one.
    const Variable *variable = nullptr;
    bool is_freed = false;
    // These are kept only while the runtime checks each access.
    Stack allocated_at = {}, freed_at = {};
};

// What an address refers to.
struct Place {
    // The address at which the byte really is.
    char *real;
    // The region that it is in. In the arena that is else the nearest one, if there is any.
    const Region *region;

    bool has_room_for(u64 size) const;
};

u64 get_arena_start();
bool is_in_arena(const void *address);
bool is_device_pointer(const void *address);
// Return where the byte at an address in the arena really is.
char *find_real_address(const void *address);

// Return the memory for the arguments of the running kernel.
char *get_argument_memory();
constexpr u64 ARGUMENT_MEMORY_SIZE = 1 << 20;
bool is_argument_memory(const void *address);

u64 get_total_memory();
u64 get_used_memory();

// Return the address that a program gets for new memory, or null if there is too little.
void *allocate(u64 size, MemoryKind kind);
// Return false unless the address is one that `allocate` has returned and that is still in use.
bool release(void *address);
void release_all();

// Let kernels reach memory outside the arena, under an address that need not be the real one.
void add_outside_region(const void *address, const Region &region);
void remove_outside_region(const void *address);

Place locate(const void *address);
// Return nothing for the host's own memory. Blocks may call this while others allocate.
std::optional<MemoryKind> find_memory_kind(const void *address);

// Return the managed memory, and the pinned memory that CUDA has allocated.
std::vector<Span> list_host_visible_spans();

} // namespace manycell
