#include "memory.h"

#include <linux/memfd.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "block.h"
#include "nearest.h"
#include "settings.h"
#include "signals.h"

// Under AddressSanitizer the host's own accesses to managed and pinned memory are checked too.
extern "C" __attribute__((weak, visibility("default"))) void
__asan_poison_memory_region(const void *, size_t);
extern "C" __attribute__((weak, visibility("default"))) void
__asan_unpoison_memory_region(const void *, size_t);

namespace manycell {
namespace {

constexpr u64 ALIGNMENT = 512;
constexpr u64 WIDEST_GAP = 1 << 16;
constexpr u64 MAPPING_STEP = 1 << 21;
constexpr u64 FILL_STEP = 8 << 20;
constexpr u64 LARGE_SIZE = 32 * FILL_STEP;
constexpr u64 MOST_MEMORY = u64(8) << 30;
// The largest GPUs have less. A request for more fails as it would there.
constexpr u64 MORE_THAN_ANY_GPU = u64(300) << 30;
// While overruns are looked for, this much freed memory is not used again.
constexpr u64 MOST_HELD_BACK = u64(1) << 30;

u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }

// An allocation is followed by a gap, so that an overrun does not land in the next one.
u64 measure_with_gap(u64 size) {
    // A page can be guarded for one allocation only if it has no other.
    const u64 alignment = get_settings().finds_missing_waits ? PAGE_BYTES : ALIGNMENT;
    return round_up(size + std::min(size, WIDEST_GAP), alignment) + alignment;
}

struct Arena {
    char *start;
    char *mapped_end;
    u64 used = 0;
    std::map<char *, Region> regions;
    // The size of each unused range, by its start.
    std::map<char *, u64> holes;
    std::deque<char *> held_back;
    u64 held_back_size = 0;
    // Kernels allocate too, side by side.
    std::mutex mutex;

    Arena() {
        void *range = mmap(nullptr, 2 * ARENA_HALF, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (range == MAP_FAILED)
            manycell_lack("room for its 32 GiB of addresses; raise `ulimit -v`");
        start = mapped_end = static_cast<char *>(range);
        holes[start] = ARENA_HALF;
        if (!take_range(measure_with_gap(ARGUMENT_MEMORY_SIZE)))
            manycell_lack("memory");
        regions[start] = {start, ARGUMENT_MEMORY_SIZE, MemoryKind::PINNED};
        watch_for_bad_addresses(u64(start));
    }

    char *take_range(u64 size) {
        auto hole = std::find_if(holes.begin(), holes.end(),
                                 [&](const auto &each) { return each.second >= size; });
        if (hole == holes.end() || !map_up_to(hole->first + size))
            return nullptr;
        const auto [taken, hole_size] = *hole;
        holes.erase(hole);
        if (hole_size > size)
            holes[taken + size] = hole_size - size;
        return taken;
    }

    bool map_up_to(char *end) {
        if (end <= mapped_end)
            return true;
        const u64 more = round_up(end - mapped_end, MAPPING_STEP);
        if (mprotect(mapped_end, more, PROT_READ | PROT_WRITE) != 0)
            return false;
        mapped_end += more;
        return true;
    }

    void give_back(char *range) {
        u64 size = measure_with_gap(regions.at(range).size);
        regions.erase(range);
        const auto next = holes.find(range + size);
        if (next != holes.end()) {
            size += next->second;
            holes.erase(next);
        }
        const auto after = holes.lower_bound(range);
        if (after != holes.begin() && std::prev(after)->first + std::prev(after)->second == range)
            std::prev(after)->second += size;
        else
            holes[range] = size;
    }

    void hold_back(Region &region) {
        region.is_freed = true;
        region.freed_at = capture_stack();
        held_back.push_back(region.start);
        held_back_size += measure_with_gap(region.size);
        while (held_back_size > MOST_HELD_BACK && held_back.size() > 1) {
            held_back_size -= measure_with_gap(regions.at(held_back.front()).size);
            give_back(held_back.front());
            held_back.pop_front();
        }
    }

    static Stack capture_stack() {
        if (!get_settings().checks_each_access())
            return {};
        return running_block ? running_block->capture_stack() : capture_host_stack();
    }
};

Arena &get_arena() {
    static Arena &arena = *new Arena;
    return arena;
}

std::map<const char *, Region> &get_outside_regions() {
    static auto &regions = *new std::map<const char *, Region>;
    return regions;
}

void *find_programs_address(const Region &region) {
    return region.kind == MemoryKind::DEVICE ? region.start + ARENA_HALF : region.start;
}

// Return the whole steps of a large region, whose pages are mapped by themselves.
std::pair<char *, u64> find_large_part(const Region &region) {
    char *start = reinterpret_cast<char *>(round_up(u64(region.start), PAGE_BYTES));
    return {start,
            region.size < LARGE_SIZE ? 0 : (region.size - PAGE_BYTES) / FILL_STEP * FILL_STEP};
}

int make_fill_file() {
    const int file = int(syscall(SYS_memfd_create, "manycell-fill", MFD_CLOEXEC));
    const std::vector<u8> bytes(FILL_STEP, get_settings().fill);
    if (write(file, bytes.data(), FILL_STEP) != FILL_STEP)
        manycell_lack("memory");
    return file;
}

// A pool may take nearly all memory and use little of it, so a large region gets its fill as
// private copies of one file's pages.
void fill_region(const Region &region) {
    const auto [large_start, large_size] = find_large_part(region);
    if (large_size == 0) {
        memset(region.start, get_settings().fill, region.size);
        return;
    }
    static const int file = make_fill_file();
    for (char *step = large_start; step < large_start + large_size; step += FILL_STEP)
        if (mmap(step, FILL_STEP, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
                 file, 0) == MAP_FAILED)
            manycell_lack("memory");
    char *rest = large_start + large_size;
    memset(region.start, get_settings().fill, large_start - region.start);
    memset(rest, get_settings().fill, region.start + region.size - rest);
}

void return_pages_to_system(const Region &region) {
    const auto [large_start, large_size] = find_large_part(region);
    if (large_size)
        madvise(large_start, large_size, MADV_DONTNEED);
}

} // namespace

bool Place::has_room_for(u64 size) const {
    return region && !region->is_freed && size <= region->size &&
           u64(real - region->start) <= region->size - size;
}

u64 get_arena_start() { return u64(get_arena().start); }

bool is_in_arena(const void *address) { return u64(address) - get_arena_start() < 2 * ARENA_HALF; }

bool is_device_pointer(const void *address) {
    return u64(address) - get_arena_start() - ARENA_HALF < ARENA_HALF;
}

char *find_real_address(const void *address) {
    const Arena &arena = get_arena();
    return arena.start + (u64(address) - u64(arena.start)) % ARENA_HALF;
}

char *get_argument_memory() { return get_arena().start; }

bool is_argument_memory(const void *address) {
    return u64(address) - get_arena_start() < ARGUMENT_MEMORY_SIZE;
}

u64 get_total_memory() {
    static const u64 total = std::min(MOST_MEMORY, sysconf(_SC_PHYS_PAGES) / 2 * PAGE_BYTES);
    return total;
}

u64 get_used_memory() { return get_arena().used; }

void *allocate(u64 size, MemoryKind kind) {
    Arena &arena = get_arena();
    const std::lock_guard lock(arena.mutex);
    if (size >= MORE_THAN_ANY_GPU)
        return nullptr;
    char *start = nullptr;
    if (arena.used + size <= get_total_memory())
        start = arena.take_range(measure_with_gap(size));
    if (!start)
        manycell_lack(format("the memory for %lu MiB more; its device has %lu MiB", size >> 20,
                             get_total_memory() >> 20)
                          .c_str());
    if (__asan_poison_memory_region) {
        __asan_poison_memory_region(start, measure_with_gap(size));
        __asan_unpoison_memory_region(start, size);
    }
    arena.used += size;
    Region &region = arena.regions[start];
    region = {start, size, kind};
    fill_region(region);
    region.allocated_at = Arena::capture_stack();
    return find_programs_address(region);
}

bool release(void *address) {
    Arena &arena = get_arena();
    const std::lock_guard lock(arena.mutex);
    const auto found = arena.regions.find(find_real_address(address));
    if (found == arena.regions.end() || address == get_argument_memory())
        return false;
    Region &region = found->second;
    if (region.is_freed || find_programs_address(region) != address)
        return false;
    arena.used -= region.size;
    if (get_settings().finds_races)
        races::forget({region.start, region.start + region.size});
    return_pages_to_system(region);
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(region.start, measure_with_gap(region.size));
    if (get_settings().finds_overruns)
        arena.hold_back(region);
    else
        arena.give_back(region.start);
    return true;
}

void release_all() {
    std::vector<void *> addresses;
    for (const auto &[start, region] : get_arena().regions)
        addresses.push_back(find_programs_address(region));
    for (void *address : addresses)
        release(address);
}

void add_outside_region(const void *address, const Region &region) {
    get_outside_regions()[static_cast<const char *>(address)] = region;
}

void remove_outside_region(const void *address) {
    get_outside_regions().erase(static_cast<const char *>(address));
}

Place locate(const void *address) {
    if (is_in_arena(address)) {
        char *real = find_real_address(address);
        const auto &regions = get_arena().regions;
        const auto nearest = find_nearest(regions, real);
        return {real, nearest == regions.end() ? nullptr : &nearest->second};
    }
    const char *byte = static_cast<const char *>(address);
    const auto &regions = get_outside_regions();
    const auto after = regions.upper_bound(byte);
    if (after != regions.begin()) {
        const auto &[start, region] = *std::prev(after);
        if (u64(byte - start) < region.size)
            return {region.start + (byte - start), &region};
    }
    return {const_cast<char *>(byte), nullptr};
}

std::optional<MemoryKind> find_memory_kind(const void *address) {
    const std::lock_guard lock(get_arena().mutex);
    const Region *region = locate(address).region;
    return region ? std::optional(region->kind) : std::nullopt;
}

std::vector<Span> list_host_visible_spans() {
    std::vector<Span> spans;
    for (const auto &[start, region] : get_arena().regions)
        if (region.kind != MemoryKind::DEVICE)
            spans.push_back({region.start, region.start + region.size});
    for (const auto &[start, region] : get_outside_regions())
        if (region.kind == MemoryKind::MANAGED)
            spans.push_back({region.start, region.start + region.size});
    return spans;
}

} // namespace manycell
