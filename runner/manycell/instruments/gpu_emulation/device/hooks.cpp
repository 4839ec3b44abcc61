// The functions that are inlined into device code last, after it has been optimised.
//
// Until then the optimiser takes a special register for a constant, and sees each access as it is.
#include "registers.h"

using namespace manycell;

#define HOOK extern "C" __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(condition, 1)

namespace {

__attribute__((always_inline)) bool can_skip_runtime(u64 address, u32 access, u32 alignment) {
    if (access & VOLATILE)
        return false;
    if ((access & ATOMIC) && ++manycell_running.atomic_count % ATOMICS_PER_TURN == 0)
        return false;
    return address % alignment == 0;
}

__attribute__((always_inline)) bool is_inside(void *address, u64 size, void *object, u64 total) {
    return size <= total && u64(address) - u64(object) <= total - size;
}

__attribute__((always_inline)) void *ask_runtime(void *address, u64 size, u32 access,
                                                 u32 alignment, void *object) {
    // If two such calls were merged, a report could name the line of the other.
    [[clang::nomerge]] return manycell_check_access(address, size, access, alignment, object);
}

} // namespace

HOOK void *manycell_reach(void *address, u64 size, u32 access, u32 alignment) {
    const Running &running = manycell_running;
    if (LIKELY(can_skip_runtime(u64(address), access, alignment))) {
        const u64 offset = u64(address) - running.arena_start;
        if (LIKELY(offset < running.arena_size))
            return reinterpret_cast<void *>(running.arena_start + offset % ARENA_HALF);
        if (LIKELY(u64(address) - running.shared_start < running.shared_size))
            return reinterpret_cast<void *>(u64(address) + running.shared_shift);
    }
    return ask_runtime(address, size, access, alignment, nullptr);
}

HOOK void *manycell_reach_shared(void *address, u64 size, u32 access, u32 alignment, void *object,
                                 u64 object_size) {
    if (LIKELY(can_skip_runtime(u64(address), access, alignment) &&
               is_inside(address, size, object, object_size) &&
               !manycell_running.checks_each_access))
        return reinterpret_cast<void *>(u64(address) + manycell_running.shared_shift);
    return ask_runtime(address, size, access, alignment, object);
}

HOOK void *manycell_reach_variable(void *address, u64 size, u32 access, u32 alignment,
                                   void *object, u64 object_size) {
    if (LIKELY(can_skip_runtime(u64(address), access, alignment) &&
               is_inside(address, size, object, object_size) &&
               !manycell_running.checks_each_access))
        return address;
    return ask_runtime(address, size, access, alignment, object);
}

HOOK void *manycell_reach_local(void *address, u64 size, u32, u32, void *object, u64 object_size) {
    if (LIKELY(size == 0 || is_inside(address, size, object, object_size)))
        return address;
    [[clang::nomerge]] manycell_report_local_overrun(s64(u64(address) - u64(object)), size,
                                                     object_size);
}

HOOK s64 manycell_hide(s64 index) { return index; }

HOOK void manycell_note_early_return() {
    manycell_running.has_returned_early[manycell_running.thread.rank] = true;
}

// translation/accesses.py fills in the `site` of each call of these two.

HOOK u32 manycell_sync_threads(u32 site, bool vote) {
    [[clang::nomerge]] return manycell_wait_at_barrier({0, 0, site, vote});
}

HOOK u32 manycell_find_active_lanes(u32 site) {
    return u32(manycell_meet_warp(WarpOperation::ACTIVE_MASK, 0, 0, site));
}

#define REGISTER(name, value)                                                                      \
    HOOK u32 nvvm_read_ptx_sreg_##name() {                                                         \
        [[maybe_unused]] const Running &running = manycell_running;                                \
        return u32(value);                                                                         \
    }
SPECIAL_REGISTERS(REGISTER)
